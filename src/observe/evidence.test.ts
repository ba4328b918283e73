import { afterAll, expect, test } from 'vitest';
import { memoryRegistry } from '../../test/support/memory-registry.ts';
import { digest, pod } from '../../test/support/objects.ts';
import { lookupFor } from '../clients/lookups.ts';
import { createServices } from '../clients/services.ts';
import { slotsOf } from '../model/diagnose/workload.ts';
import { parseReference } from '../model/image/reference.ts';
import { whatRuns } from './evidence.ts';

const registry = await memoryRegistry();
afterAll(registry.close);
const { name } = registry;
const [amd, arm, oldAmd, oldArm] = [
  ['new', 'amd64'],
  ['new', 'arm64'],
  ['old', 'amd64'],
  ['old', 'arm64'],
].map(([version, architecture]) => registry.push(undefined, version, architecture));
const index = registry.pushIndex('2', [amd, arm]);
const [sameOnAmd, oldIndex] = [
  registry.pushIndex(undefined, [amd, oldArm]),
  registry.pushIndex(undefined, [oldAmd, oldArm]),
];
const pinned = `${name}:2@${index}`;

test.each([
  { when: 'it reports the index', id: `${name}@${index}`, match: 'same' },
  { when: "it reports its platform's manifest", id: `${name}@${amd.digest}`, match: 'same' },
  { when: "it reports another platform's manifest", id: `${name}@${arm.digest}`, match: 'different' },
  { when: 'it reports the bare config', id: amd.config, match: 'same' },
  { when: "it reports another platform's config", id: arm.config, match: 'unknown' },
  { when: 'it reports a bare ID that nobody knows', id: digest('c'), match: 'unknown' },
  { when: 'CRI-O reports bare hex', id: amd.config.slice(7), match: 'same' },
  { when: 'cri-dockerd adds a scheme', id: `docker-pullable://${name}@${index}`, match: 'same' },
  { when: 'it reports another repository', id: `mirror.invalid/api@${index}`, match: 'same' },
  { when: 'an older index has the same build', id: `${name}@${sameOnAmd}`, match: 'same' },
  { when: 'that index has another build on arm64', id: `${name}@${sameOnAmd}`, on: 'arm64', match: 'different' },
  { when: 'that index runs on a node that may not be read', id: `${name}@${sameOnAmd}`, on: null, match: 'unknown' },
  { when: 'it reports an older image', id: `${name}@${oldIndex}`, on: null, match: 'different' },
  { when: 'the registry has dropped what it runs', id: `${name}@${digest('d')}`, match: 'different' },
  {
    when: 'it was started from the pin, and reports a dropped index',
    image: pinned,
    id: `${name}@${digest('d')}`,
    match: 'same',
  },
  {
    when: 'it was given the pin in place, and has not restarted',
    image: pinned,
    generation: 2,
    id: `${name}@${oldIndex}`,
    match: 'different',
  },
  {
    when: 'it was given the pin in place, and reports a dropped index',
    image: pinned,
    generation: 2,
    id: `${name}@${digest('d')}`,
    match: 'unknown',
  },
  {
    when: 'it waits, and its status is of the container before',
    image: pinned,
    id: `${name}@${index}`,
    status: { state: { waiting: {} } },
    match: 'notStarted',
  },
])(
  'a container is $match when $when',
  async ({ image = `${name}:2`, id, on = 'amd64', generation = 1, status, match }) => {
    const running = pod('api-1', image, { imageID: id, status, metadata: { generation } });
    const node = on
      ? { metadata: {}, status: { nodeInfo: { operatingSystem: 'linux', architecture: on } } }
      : undefined;
    const lookup = lookupFor(createServices({ actor: 'controller' }), { maxAgeMs: 60_000 });
    const at = { workload: {}, pod: running, slot: slotsOf(running.spec)[0], node };
    expect((await whatRuns(lookup, { repository: parseReference(name), digest: index }, at)).match).toBe(match);
  },
);
