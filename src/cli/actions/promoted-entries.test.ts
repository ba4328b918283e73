import { expect, test } from 'vitest';
import { digest, workloadOf } from '../../../test/support/objects.ts';
import { entryChoices, requireEntry } from './promoted-entries.ts';

/** Each place is `WORKLOAD:CONTAINER TAG DIGEST`: the tag that it has, and the letter of the digest that it should get. */
function entriesFor(...rows: string[]) {
  const places = rows.map((row) => {
    const [id, tag, letter] = row.split(' ');
    const [name, container] = id.split(':');
    const image = `shop/api:${tag}`;
    const workload = workloadOf(name, image, [], { template: { spec: { containers: [{ name: container, image }] } } });
    const source = {
      id,
      image,
      isAt: ({ containers }) => containers?.includes(container),
      feeds: (one) => one === workload,
    };
    return { source, workload, image: `shop/api:2@${digest(letter)}` };
  });
  const sources = places.map(({ source }) => source);
  const choices = entryChoices(places, { sources, workloads: places.map(({ workload }) => workload) });
  return choices
    .map((choice) => requireEntry(choice, sources))
    .map(({ name, at, replaces }) => [name, at?.containers ?? replaces]);
}

test('one digest for all uses of a repository needs no place', () => {
  expect(entriesFor('api:app 1 a', 'worker:app 1 a')).toEqual([['api', undefined]]);
});

test('two digests of one repository are told apart by the containers, or else by the tags that they replace', () => {
  expect(entriesFor('api:app 1 a', 'api:cron 1 b')).toEqual([
    ['api', ['app']],
    ['api-2', ['cron']],
  ]);
  expect(entriesFor('api:app 1.1 a', 'worker:app 1.0 b')).toEqual([
    ['api', 'shop/api:1.1'],
    ['api-2', 'shop/api:1.0'],
  ]);
});

test('an image that would reach a place that is not its own is refused', () => {
  expect(() => entriesFor('api:app 1 a', 'worker:app 1 b')).toThrow('Only api:app should get');
});
