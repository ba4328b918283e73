import { expect, test } from 'vitest';
import { keelKeys } from '../../../test/support/keel.ts';
import { container, deployment } from '../../../test/support/manifests.ts';
import { rolloutSpecSchema } from '../../model/api/rollout-spec.ts';
import { checkSelection } from '../../model/select/rank.ts';
import { withPolling } from './controller/generator.ts';
import { isKeelFor, unseenKeel } from './controller/running-keel.ts';
import { keelOptions } from './environment.ts';
import { keelImporters } from './importer.ts';
import { problemsOf } from './translate.ts';
import { readWorkload } from './workload.ts';

const digest = `sha256:${'a'.repeat(64)}`;
const pod = {
  containers: [container('app', 'r.test/api:1.0.0'), container('proxy', 'r.test/proxy:1.0')],
  initContainers: [{ name: 'init', image: 'r.test/api:1.0.0' }],
  volumes: [{ name: 'model', image: { reference: 'r.test/model:1.0' } }],
};

function annotated(annotations, labels = {}, options = { pod }, image = 'r.test/api:1.0.0') {
  return deployment('api', image, {
    metadata: { annotations: keelKeys(annotations), labels: keelKeys(labels) },
    ...options,
  });
}

function summary(workload) {
  const declaration = readWorkload(workload);
  const { settings, images } = declaration;
  return {
    ...{ ...settings, ...settings?.policy, schedule: settings?.schedule?.text },
    names: images.map(({ name }) => name).join(' '),
    secret: images[0]?.pullSecret,
    problems: problemsOf(declaration).map(({ reason, cause }) => `${reason} ${cause}`),
  };
}

const minor = { policy: 'minor' };

// biome-ignore format: a table
test.each([
  [minor, {}, { kind: 'minor', schedule: undefined, votes: 0, names: 'app proxy' }, []],
  [{}, { ...minor, trigger: 'poll' }, { kind: 'minor', schedule: '@every 1m' }, []],
  [minor, { policy: 'major' }, { kind: 'minor' }, ['as an annotation wins with "minor"']],
  [minor, minor, { kind: 'minor' }, []],
  [{ policy: 'never', trigger: 'poll' }, minor, { names: '' }, []],
  [{ policy: 'force', 'match-tag': true }, {}, { matchTag: true }, []],
  [{ policy: 'force', 'match-tag': true, matchTag: false }, {}, { matchTag: false }, ['wins with "false"']],
  [{ policy: 'force' }, { matchTag: true }, { matchTag: false }, ['matchTag has no effect as a label']],
  [{ matchPreRelease: false }, minor, { matchPreRelease: true }, ['no effect as an annotation']],
  [{ ...minor, matchPreRelease: 'True' }, {}, { matchPreRelease: false }, ['counts as false']],
  [{ ...minor, matchTag: true }, {}, {}, ['without the policy force']],
  [{ ...minor, trigger: 'Poll' }, {}, { schedule: undefined }, ['only webhooks']],
  [{ ...minor, pollSchedule: '@hourly' }, {}, { schedule: undefined }, ['without keel.sh/trigger']],
  [{ ...minor, trigger: 'poll', pollSchedule: '5m' }, {}, { schedule: '@every 1m' }, ['no schedule']],
  [{ ...minor, initContainers: true }, { imagevolumes: true }, { names: 'app proxy init volume/model' }, []],
  [minor, { initContainers: true }, { names: 'app proxy' }, ['no effect as a label']],
  [{ ...minor, monitorContainers: 'ox' }, { monitorContainers: 'app' }, { names: 'proxy' }, ['wins with "ox"']],
  [{ ...minor, monitorContainers: '(' }, {}, {}, ['InvalidSetting keel.sh/monitorContainers']],
  [{ ...minor, monitorContainers: 'web' }, {}, {}, ['matches none of app and proxy']],
  [{ ...minor, imagePullSecret: 'a' }, { imagepullsecret: 'b' }, { secret: 'b' }, ['wins with "b"']],
  [{ ...minor, approvals: 1, approvalDeadline: 2 }, { approvals: 3 }, { votes: 3, deadlineHours: 2 }, ['wins with "3"']],
  [{ ...minor, approvals: 'two' }, {}, {}, ['InvalidSetting keel.sh/approvals is "two"']],
  [{ ...minor, approvals: -1 }, {}, {}, ['InvalidSetting keel.sh/approvals']],
  [{ ...minor, approvals: 1, approvalDeadline: '2h' }, {}, { deadlineHours: 24 }, ['for 24 hours']],
  [{ ...minor, notify: 'ops', releaseNotes: 'x' }, {}, {}, ['no chat bots', 'releaseNotes has no effect']],
  [{ ...minor, aprovals: 2, digest: 'x', 'update-time': 'x' }, {}, { votes: 0 }, ['Did you mean approvals?']],
  [{ polcy: 'minor' }, {}, { names: '' }, ['without keel.sh/policy', 'Did you mean policy?']],
])('the annotations %j and the labels %j', (annotations, labels, wanted, problems) => {
  const problemsWanted = problems.map((text) => expect.stringContaining(text));
  expect(summary(annotated(annotations, labels))).toMatchObject({ ...wanted, problems: problemsWanted });
});

test("a person's digest stays, as in Keel, and Landfall's own does not end the following", () => {
  const pinned = annotated(minor, {}, {}, `r.test/api:1.0.0@${digest}`);
  expect(summary(pinned).problems).toEqual([expect.stringContaining('pinned to a digest')]);
  const imageManagers = [{ list: 'containers', name: 'app', manager: 'landfall' }];
  expect(readWorkload({ ...pinned, imageManagers }).images[0].tag).toBe('1.0.0');
});

test('a policy on the pod template, and a volume that shares a name and a repository, are reported', () => {
  const misplaced = annotated({});
  misplaced.spec.template.metadata.labels = keelKeys(minor);
  expect(summary(misplaced).problems).toEqual([expect.stringContaining('on the pod template')]);
  const volumes = [{ name: 'app', image: { reference: 'r.test/api:0.1' } }];
  expect(summary(annotated(minor, {}, { pod: { volumes } })).problems).toEqual([
    expect.stringContaining('both named app'),
  ]);
});

function imported(object) {
  const { objects, dropped } = keelImporters.find(({ kind }) => kind === object.kind).convert(object, [object]);
  for (const { spec } of objects)
    for (const { select } of rolloutSpecSchema.parse(spec).images) select && checkSelection(select);
  return { spec: objects[0]?.spec, dropped: dropped.map(({ field }) => field) };
}

const polled = { trigger: 'poll' };

// biome-ignore format: a table
test.each([
  [{ ...minor, ...polled }, '1.0.0', { interval: '1m', images: [{ image: 'r.test/api', select: { bump: 'minor' }, pin: false }] }, []],
  [{ policy: 'all', ...polled }, '1.0.0', { images: [{ select: { semver: '*-0', flavour: 'none' } }] }, []],
  [{ policy: 'force', matchTag: true, ...polled }, 'dev', { images: [{ image: 'r.test/api:dev', adopt: true }] }, []],
  [{ policy: 'force', ...polled }, 'dev', { images: [{ image: 'r.test/api:dev' }] }, ['policy of app']],
  [{ policy: 'glob:v1.*', ...polled }, 'v1.0', { images: [{ select: { order: 'alphabetical', allow: '^v1\\..*$' } }] }, []],
  [{ policy: 'regexp:-(?P<compare>\\d+)', ...polled }, 'a-1', { images: [{ select: { extract: '$compare' } }] }, []],
  [minor, '1.0.0', {}, ['trigger']],
  [{ ...minor, ...polled, pollSchedule: '0 */5 * * * *' }, '1.0.0', { interval: '5m' }, ['pollSchedule']],
  [{ ...minor, ...polled, approvals: 1 }, '1.0.0', { gates: { approval: 'Manual' }, suspend: undefined, images: [{ adopt: true }] }, []],
  [{ ...minor, ...polled, approvals: 2, notify: 'ops' }, '1.0.0', { suspend: true }, ['a setting', 'approvals']],
  [{ ...minor, ...polled }, 'stable', undefined, ['image app']],
  [{ policy: 'minr' }, '1.0.0', undefined, ['all']],
  [{}, '1.0.0', undefined, []],
])('importing %j on %s', (keys, tag, spec, dropped) => {
  expect(imported(annotated(keys, {}, {}, `r.test/api:${tag}`))).toMatchObject({ spec, dropped });
});

test("importing keeps force-live, and a digest of Landfall's own", () => {
  const workload = annotated({ ...minor, ...polled }, {}, {}, `r.test/api:1.0.0@${digest}`);
  workload.metadata.annotations['landfall.dev/force-live'] = 'true';
  const imageManagers = [{ list: 'containers', name: 'app', manager: 'landfall' }];
  const { forceLive, images } = imported({ ...workload, imageManagers }).spec;
  expect([forceLive, images[0].adopt, images[0].pin]).toEqual([true, true, undefined]);
});

test.each([
  [polled, '@daily'],
  [{ ...polled, pollSchedule: '@every 1m' }, '@every 1m'],
  [{}, undefined],
])('with POLL_DEFAULTSCHEDULE, %j is polled %s', (keys, text) => {
  const options = keelOptions({}, { POLL_DEFAULTSCHEDULE: '@daily' });
  expect(withPolling(readWorkload(annotated({ ...minor, ...keys })), options).settings.schedule?.text).toBe(text);
});

test('importing a HelmRelease, and a patch that is no whole workload', () => {
  const keel = {
    ...minor,
    ...polled,
    images: [{ repository: 'image.repository', tag: 'image.tag' }, { repository: 'job.image' }],
  };
  const values = { image: { repository: 'r.test/api', tag: '1.0.0' }, keel };
  expect(imported({ kind: 'HelmRelease', metadata: { name: 'api' }, spec: { values } })).toMatchObject({
    spec: {
      target: { kind: 'HelmRelease' },
      images: [{ at: { helm: { repository: 'image.repository', tag: 'image.tag' } } }],
    },
    dropped: ['a setting'],
  });
  expect(imported({ kind: 'HelmRelease', metadata: { name: 'api' } })).toEqual({ dropped: [] });
  expect(imported({ ...annotated(minor), spec: undefined })).toEqual({ dropped: ['all'] });
});

test.each([
  [{ image: 'ghcr.io/keel-hq/keel:0.21.0' }, true],
  [{ image: 'mirror.test/keelhq/keel-arm' }, true],
  [{ image: 'mirror.test/tools/keel', ports: [{ containerPort: 9300 }] }, true],
  [{ image: 'r.test/spinnaker/keel', ports: [{ containerPort: 7010 }] }, false],
  [{ image: 'keelhq/keel', env: [{ name: 'RESTRICTED_NAMESPACE', value: 'other' }] }, false],
  [{ image: 'keelhq/keel', env: [{ name: 'RESTRICTED_NAMESPACE', value: 'shop' }] }, true],
])('%j is a Keel for shop: %s', (given, isKeel) => {
  expect(isKeelFor(given, 'shop')).toBe(isKeel);
});

test('only a recent write from after the swap shows a Keel that is out of sight', () => {
  const annotations = {
    'kubernetes.io/change-cause': 'keel automated update, version 1 -> 2 [2024-01-01T12:00:00+02:00]',
  };
  const at = (since: string, now: string) =>
    unseenKeel(
      { metadata: { name: 'api', annotations } },
      `2024-01-01T${since}:00Z`,
      Date.parse(`2024-01-01T${now}:00Z`),
    );
  expect(at('09:00', '10:30').problem.reason).toBe('KeelRunning');
  expect([at('10:01', '10:30'), at('09:00', '11:00')]).toEqual([undefined, undefined]);
});

test.each([
  [{ BASIC_AUTH_USER: 'admin' }, 'BASIC_AUTH_PASSWORD is empty'],
  [{ AUTHENTICATED_WEBHOOKS: 'true' }, 'there is no login'],
  [{ AUTHENTICATED_WEBHOOKS: 'yes' }, 'AUTHENTICATED_WEBHOOKS is "yes"'],
  [{ POLL_DEFAULTSCHEDULE: '5m' }, 'POLL_DEFAULTSCHEDULE is "5m"'],
  [{ AUTH_MODE: 'external-proxy' }, 'AUTH_MODE'],
])('the controller does not start with %j', (env, why) => {
  expect(() => keelOptions({}, env)).toThrow(why);
});
