import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { until } from '../../../sandbox/exec.ts';
import { mebibyte } from '../../base/memory.ts';
import { AnswerMemory, type Claim, OutOfRoom } from './memory.ts';

/** Takes all that it can get, and gives how many MiB that is. */
function fill(claim: Claim): number {
  for (let taken = 0; ; taken++) {
    try {
      claim.grow(mebibyte);
    } catch (error) {
      expect(error).toBeInstanceOf(OutOfRoom);
      return taken;
    }
  }
}

test("a tenant's large answers leave room for another's, and small ones always fit", () => {
  const memory = new AnswerMemory();
  const greedy = memory.claim('greedy');
  const first = fill(greedy);
  expect(fill(memory.claim('greedy'))).toBe(0);
  const other = memory.claim('shop');
  expect(fill(other)).toBeGreaterThanOrEqual(Math.floor(first / 3));
  expect(() => memory.claim('greedy').grow(100_000)).not.toThrow();
  for (const claim of [greedy, other]) claim.release();
  expect(fill(memory.claim('greedy'))).toBeGreaterThanOrEqual(first - 1);
});

test('a listing counts for as long as anything refers to it', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const memory = new AnswerMemory();
  const [claim, inUse] = [memory.claim('shop'), [['1.0.0']]];
  fill(claim);
  claim.releaseAfter(inUse[0]);
  const hasRoom = () => {
    collect();
    return fill(memory.claim('shop')) > 0;
  };
  expect(hasRoom()).toBe(false);
  inUse.pop();
  await until('the listing to be collected', hasRoom);
});
