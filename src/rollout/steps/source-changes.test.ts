import { expect, onTestFinished, test } from 'vitest';
import { lookups } from '../../../test/support/lookups.ts';
import { memoryRegistry } from '../../../test/support/memory-registry.ts';
import { pod, workloadOf } from '../../../test/support/objects.ts';
import { findSourceChanges } from './source-changes.ts';

test.each([
  ['its pin', 'main@OLD', false, 'abc'],
  ['its pods, where the tag has moved on', 'main', true, 'abc'],
  ['a tag that has stayed', '1.0.0', false, 'abc'],
  ['nothing, where only a tag that has moved on names it', 'main', false, undefined],
])('the commit of the old image is known by %s', async (_what, stated, hasPods, commit) => {
  const registry = await memoryRegistry();
  onTestFinished(registry.close);
  const push = (tag: string, revision: string, source: string) =>
    registry.push(tag, revision, 'amd64', {
      config: { Labels: { 'org.opencontainers.image.revision': revision, 'org.opencontainers.image.source': source } },
    });
  const [old, next] = [
    push('1.0.0', 'abc', 'git@git.example.com:shop/api.git'),
    push('main', 'def', 'https://ci:token@git.example.com/shop/api'),
  ];
  const from = `${registry.name}:${stated.replace('OLD', old.digest)}`;
  const pods = hasPods ? [pod('api', from, { imageID: `${registry.name}@${old.digest}` })] : [];
  const { lookup } = lookups();
  const pass = { lookup: () => lookup(), observation: { workloads: [workloadOf('api', from, pods)] } };
  const move = {
    spec: { name: 'api', image: registry.name },
    source: { feeds: () => true },
    from,
    to: `${registry.name}:main@${next.digest}`,
    version: { tag: 'main', digest: next.digest },
  };
  expect(await findSourceChanges(pass, [move])).toEqual([
    { name: 'api', repository: 'https://git.example.com/shop/api', from: commit, to: 'def' },
  ]);
});
