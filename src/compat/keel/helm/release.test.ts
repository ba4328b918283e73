import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { deployment } from '../../../../test/support/manifests.ts';
import { parseYaml } from '../../../model/edit/document.ts';
import { workloadKinds } from '../../../observe/workloads.ts';
import { subjectOf } from '../controller/subjects.ts';
import { Workloads } from '../controller/workloads.ts';
import { problemsOf } from '../translate.ts';
import { readBlock } from './block.ts';
import { nextRevision, readRelease, valuesOf } from './release.ts';

const digest = `sha256:${'a'.repeat(64)}`;
const image = { repository: 'r.test/api', tag: '1.0' };
const paths = { repository: 'image.repository', tag: 'image.tag' };
const objects = [deployment('api', 'r.test/api:1.0'), deployment('old', 'r.test/api:1.0.1')];

function releaseWith(config, more = {}, given = objects) {
  const chart = { values: { image, keel: { policy: 'minor', images: [paths] } } };
  const record = {
    name: 'shop',
    namespace: 'shop',
    chart,
    config,
    manifest: given.map((object) => `---\n${stringify(object)}`).join(''),
    ...more,
  };
  const block = readBlock(valuesOf(record));
  return { record, release: block && readRelease(record, block, given) };
}

const hooks = [{ name: 'migrate', events: ['pre-upgrade'], manifest: 'image: r.test/api:1.0' }];

// biome-ignore format: a table
test.each([
  [{}, {}, ['api'], []],
  [{ keel: { enabled: true, pollSchedule: null } }, {}, ['api'], []],
  [{ image: { tag: null } }, {}, ['api', 'old'], []],
  [{ image: { tag: '' } }, {}, [], ['which is no image']],
  [{ keel: { images: [{ ...paths, tag: 'image.version' }] } }, {}, ['api', 'old'], ['image.tag is the value for it']],
  [{ keel: { images: [{ repository: paths.repository }] } }, {}, ['api', 'old'], ['names no value as its tag']],
  [{ image: { tag: '' }, keel: { images: [{ ...paths, tag: 'image.version' }] } }, {}, ['api', 'old'], ['image.tag is the value for it']],
  [{ image: { tag: '' }, keel: { images: [{ repository: paths.repository }] } }, {}, ['api', 'old'], ['image.tag is the value for it']],
  [{ image: { tag: null }, keel: { images: [{ repository: paths.repository }] } }, {}, ['api', 'old'], ['names no value as its tag']],
  [{ bare: 'r.test/api', keel: { images: [{ repository: 'bare' }] } }, {}, ['api', 'old'], ['the chart adds one']],
  [{ image: { repository: 'api' } }, {}, [], ['no workload of release shop']],
  [{ whole: 'r.test/api:1.0.1', keel: { images: [{ repository: 'whole' }] } }, {}, ['old'], []],
  [{ keel: { images: [] } }, {}, [], ['without keel.images']],
  [{ keel: { approvals: '2' } }, {}, [], ['keel.approvals: Invalid input']],
  [{ keel: { trigger: 'Poll' } }, {}, ['api'], ['keel.trigger is "Poll"']],
  [{ keel: { trigger: 'poll', pollSchedule: '5m' } }, {}, ['api'], ['only webhooks']],
  [{ keel: { aprovals: 2, notificationChannels: ['ops'] } }, {}, ['api'], ['Did you mean approvals?', 'no chat bots']],
  [{}, { hooks }, ['api'], ['upgrade hook migrate']],
])('the values %j and %j', (config, more, workloads, problems) => {
  const { release } = releaseWith(config, more);
  expect(release.images.flatMap(({ containers }) => containers.map(({ workload }) => workload))).toEqual(workloads);
  const causes = problemsOf({ ...release, images: release.images.map((one) => ({ ...one, tag: '1.0' })) }).map(({ cause }) => cause);
  expect(causes).toEqual(problems.map((text) => expect.stringContaining(text)));
});

test('with no policy there is nothing, and two values that spell one image are refused', () => {
  expect(releaseWith({ keel: { policy: null } }).release).toBeUndefined();
  const { release } = releaseWith({ worker: { image } }, {}, [objects[0], deployment('worker', 'r.test/api:1.0')]);
  expect(release.images[0].refusal.cause).toContain('worker.image.repository');
});

test.each([
  [{}, { image: { tag: '1.1' } }],
  [{ keel: { images: [{ ...paths, digest: 'image.digest' }] } }, { image: { tag: '1.1', digest } }],
  [{ whole: 'r.test/api:1.0', keel: { images: [{ repository: 'whole' }] } }, { whole: 'r.test/api:1.1' }],
])('the next revision of %j has %j', (config, values) => {
  const { record, release } = releaseWith(config);
  const running = `r.test/api:1.1@${digest}`;
  const next = nextRevision(record, [{ image: release.images[0], running }], 2, 'now');
  expect(next.config).toEqual({ ...config, ...values });
  expect(next.manifest.match(/r\.test\S+/g)).toEqual([running, 'r.test/api:1.0.1']);
});

test("a release of Flux's is followed through the HelmRelease that its workloads name, and no other", async () => {
  const labels = { 'helm.toolkit.fluxcd.io/name': 'shop', 'helm.toolkit.fluxcd.io/namespace': 'flux' };
  const metadata = { namespace: 'shop', labels, annotations: { 'meta.helm.sh/release-name': 'shop' } };
  const live = deployment('api', 'r.test/api:1.0', { metadata });
  const informer = async (resource) => ({
    store: new Map(resource === workloadKinds[0].resource ? [['shop/api', live]] : []),
  });
  const releases = Object.assign(new Map([['shop/shop', releaseWith({}, {}, [live]).release]]), {
    isUnread: () => false,
  });
  const status = { storageNamespace: 'shop', history: [{ name: 'shop', namespace: 'shop' }] };
  const helmReleases = new Map(
    ['flux', 'other'].map((namespace) => [`${namespace}/shop`, { metadata: { namespace, name: 'shop' }, status }]),
  );
  const sources = {
    workloads: await Workloads.open({ cache: { informer } }),
    releases,
    helmReleases,
    rollouts: { of: () => [] },
  };
  const imagesOf = (namespace: string) => subjectOf({ kind: 'HelmRelease', namespace, name: 'shop' }, sources).images;
  expect([imagesOf('flux'), imagesOf('other')]).toMatchObject([[{ tag: '1.0', at: { helm: paths } }], []]);
  releases.get('shop/shop').images[0].image += `@${digest}`;
  expect(imagesOf('flux')[0].tag).toBe(digest);
  const state = JSON.stringify({ images: { 'image.tag': { seen: '', hasChosen: true } } });
  sources.rollouts.of = () => [{ metadata: { annotations: { 'landfall.dev/keel': state } } }];
  expect(imagesOf('flux')[0].tag).toBe('1.0');
  const workload = { kind: 'Deployment', namespace: 'shop', name: 'api' };
  expect(subjectOf(workload, sources)).toMatchObject({ images: [], notes: [] });
  expect(subjectOf(workload, { ...sources, helmReleases: undefined }).notes[0].fix).toContain('--enable flux');
});

test('the next revision changes the image, and no name that spells the same', () => {
  const redis = deployment('redis', 'redis', { main: { name: 'redis' } });
  const { record, release } = releaseWith({ whole: 'redis', keel: { images: [{ repository: 'whole' }] } }, {}, [redis]);
  const running = `redis:latest@${digest}`;
  const { manifest } = nextRevision(record, [{ image: release.images[0], running }], 2, 'now');
  expect(parseYaml(manifest, 'It').filter(Boolean)).toEqual([
    deployment('redis', running, { main: { name: 'redis' } }),
  ]);
});
