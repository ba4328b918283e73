import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shell } from './shell.ts';
import { oneLine } from './text.ts';

const wordsSeenBy = (command: string) =>
  execFileSync('bash', ['-c', command], { encoding: 'utf8' }).split('\0').slice(0, -1);

test('plain words stay plain, a list gives several, and nothing gives none', () => {
  expect(shell`kubectl -n ${'shop'} delete pod ${['a', 'b']} ${undefined} --grace-period=${0} ${[]}`).toBe(
    'kubectl -n shop delete pod a b --grace-period=0',
  );
});

test('a name cannot pass for an option', () => {
  expect(shell`create ${'--all'} ${['--dry-run']} --user=${'-a'}`).toBe('create ./--all --dry-run --user=-a');
});

test('any text reaches the program as one word, even from a message that was put on one line', () => {
  const awkward = fc.constantFrom(...'$(`\'"\\ ;&|<>*?!#~={}\n\t\r\u001b\u00a0\u202e', 'a', 'é', '$(touch ran)', '  ');
  const word = fc.oneof(fc.string({ unit: awkward }), fc.string({ unit: 'grapheme' }));
  const words = fc.sample(word, { seed: 15, numRuns: 2000 }).filter((text) => !text.includes('\0'));
  const command = shell`printf '%s\\0' ${words}`;
  expect(command).not.toMatch(/\p{C}/u);
  expect(wordsSeenBy(oneLine(command, Number.POSITIVE_INFINITY))).toEqual(words);
});
