import { afterAll, expect, test } from 'vitest';
import { lookups, problemIn } from '../../test/support/lookups.ts';
import { memoryRegistry } from '../../test/support/memory-registry.ts';
import { digest, pod, workloadOf } from '../../test/support/objects.ts';
import { promotedPlaces } from './upstream-images.ts';

const [origin, mirror] = await Promise.all([memoryRegistry(), memoryRegistry()]);
afterAll(() => Promise.all([origin.close(), mirror.close()]));

function fill(registry) {
  const [amd, arm] = ['amd64', 'arm64'].map((architecture) => registry.push(undefined, 'ran', architecture));
  return { amd, arm, index: registry.pushIndex('2', [amd, arm]), other: registry.push('moved', 'never ran') };
}
const { amd, arm, index, other } = fill(origin);
fill(mirror);
const uncopied = origin.push('3');

const nodes = ['amd64', 'arm64'].map((architecture) => ({
  metadata: { name: architecture },
  status: { nodeInfo: { architecture, operatingSystem: 'linux' } },
}));
const inOrigin = (content: string) => `${origin.name}@${content}`;
const sourceOf = (id: string, image: string) => ({ id, image, feeds: () => true });

/** The upstream has one pod for each ID, the first on amd64 and the second on arm64. */
async function promote(image: string, ids: string[], { id = 'app', workload = {}, status = {}, seen = {} } = {}) {
  const pods = ids.map((imageID, at) =>
    pod(`api-${at}`, image, { imageID, status, spec: { nodeName: nodes[at].metadata.name } }),
  );
  const observation = {
    sources: [sourceOf(id.replace('prod/', 'staging/'), image)],
    workloads: [workloadOf('api', image, pods, workload)],
    cluster: { read: { list: async () => nodes } },
    ...seen,
  };
  const lookup = lookups().lookup();
  const upstream = { observation, lookup, title: 'namespace staging', check: 'landfall check -n staging' };
  return (await promotedPlaces([sourceOf(id, `${mirror.name}:1`)], { lookup }, upstream))[0].image;
}

test.for([
  ['the index', '2', [inOrigin(index), inOrigin(index)], index],
  ["each platform's manifest", '2', [inOrigin(amd.digest), inOrigin(arm.digest)], index],
  ['a bare config', '2', [amd.config], index],
  ['the index, whose tag has moved on', 'moved', [inOrigin(index)], index],
  ['a manifest, whose tag has moved on', 'moved', [inOrigin(amd.digest)], amd.digest],
  ['another digest than the one that they were pinned to', `2@${index}`, [inOrigin(digest('d'))], index],
])('pods that report %s are promoted by a digest that can be pulled', async ([, tag, ids, expected]) => {
  expect(await promote(`${origin.name}:${tag}`, ids)).toBe(`${mirror.name}:${tag.split('@')[0]}@${expected}`);
});

test('a place is found though its deployer puts it into another namespace on each side', async () => {
  const id = 'helmrelease/api:prod/deployment/api:app';
  expect(await promote(`${origin.name}:2`, [inOrigin(index)], { id })).toBe(`${mirror.name}:2@${index}`);
});

const problem = { reason: 'RollingOut', cause: 'It goes on.', fix: 'Wait.' };

test.for([
  ['different content', '2', [inOrigin(index), inOrigin(other.digest)], {}, 'MixedDigests'],
  ['a config whose tag has moved on', 'moved', [amd.config], {}, 'DigestUnknown'],
  ['a digest that the registry has dropped', '2', [inOrigin(digest('d'))], {}, 'DigestUnknown'],
  ['no digest', '2', [''], {}, 'DigestUnknown'],
  ['no pod', '2', [], {}, 'AwaitingUpstream'],
  ['a pod that is not Ready', '2', [inOrigin(index)], { status: { ready: false } }, 'AwaitingUpstream'],
  ['a rollout under way', '2', [inOrigin(index)], { workload: { unfinished: { problem } } }, 'AwaitingUpstream'],
  ['a sync under way', '2', [inOrigin(index)], { seen: { lag: { problem } } }, 'AwaitingUpstream'],
  ['no such container', '2', [inOrigin(index)], { seen: { sources: [] } }, 'ImageNotInTarget'],
  ['a digest that the mirror lacks', '3', [inOrigin(uncopied.digest)], {}, 'DigestNotFound'],
])('an upstream with %s is refused', async ([, tag, ids, options, reason]) => {
  const refused = await problemIn(promote(`${origin.name}:${tag}`, ids, options));
  expect(refused).toMatchObject({ reason, cause: expect.stringContaining('namespace staging') });
});
