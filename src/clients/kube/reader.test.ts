import { expect, test } from 'vitest';
import { pods } from './builtin.ts';
import { freshReader } from './reader.ts';

/** Each listing holds ten pods, whose version says which listing it was. */
function server() {
  const asked = [];
  const list = async (_resource, { labelSelector }) => {
    const resourceVersion = String(asked.push(labelSelector));
    await new Promise(setImmediate);
    if (labelSelector === 'app=broken') throw new Error('refused');
    const items = [...'0123456789'].map((app) => ({
      metadata: { namespace: 'shop', name: app, resourceVersion, labels: { app } },
    }));
    return { items: items.filter(({ metadata }) => !labelSelector || labelSelector === `app=${metadata.name}`) };
  };
  const reader = freshReader({ list });
  const read = async (app) =>
    (await reader.list(pods, 'shop', { matchLabels: { app } })).map(
      ({ metadata }) => `${metadata.name} of listing ${metadata.resourceVersion}`,
    );
  return { asked, read };
}

test('many who ask during a listing share the next one, and never get the one that was under way', async () => {
  const { asked, read } = server();
  const answers = await Promise.all([...'0012345678'].map(read));
  expect(answers.slice(0, 3)).toEqual([['0 of listing 1'], ['0 of listing 2'], ['1 of listing 2']]);
  expect(asked.map((selector) => selector || 'all')).toEqual(['app=0', 'all']);
});

test("a few are served apart, and one failure is no other's", async () => {
  const { asked, read } = server();
  const answers = await Promise.allSettled(['broken', '1', '2'].map(read));
  expect(answers.map(({ value }) => value)).toEqual([undefined, ['1 of listing 2'], ['2 of listing 3']]);
  expect([await read('3'), asked.length]).toEqual([['3 of listing 4'], 4]);
});
