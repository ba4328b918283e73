import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { deployment } from '../../../../test/support/manifests.ts';
import { digest, pod, workloadOf } from '../../../../test/support/objects.ts';
import { Refusal } from '../../../base/problem.ts';
import { releaseFindings } from '../../../check/flux.ts';
import { assess } from '../../../model/diagnose/rollout.ts';
import { slotsOf } from '../../../model/diagnose/workload.ts';
import { withPastFailure } from '../../../observe/evidence.ts';
import { awaitsOtherImages, readRelease, withinRelease } from './release.ts';

const [old, wanted] = ['1', '2'].map((tag) => `registry.example.com/api:${tag}`);
const waitedFor = (name: string) => `timeout waiting for: [Deployment/shop/${name} status: 'InProgress']`;

/** A workload of a release that Flux has given up with that message, and that would have given it `attempted`. */
function observed(message: string, name: string, image: string, { ready = true, attempted = wanted, ...more } = {}) {
  const conditions = [
    ...['Ready', 'Released'].map((type) => ({ type, status: 'False', message, observedGeneration: 1 })),
    { type: 'Stalled', status: 'True' },
  ];
  const metadata = { name: 'shop', namespace: 'shop', generation: 1 };
  const release = { kind: 'HelmRelease', metadata, spec: {}, status: { conditions } };
  const workload = workloadOf(name, image, [pod(`${name}-1`, image, { status: { ready } })], more);
  const sources = [{ id: 'app', image, feeds: (one) => one.name === name }];
  const state = { release, hasFailed: true, attempted: [{ object: workload, container: 'app', image: attempted }] };
  return withinRelease({ sources, workloads: [workload] }, workload, state);
}

function isRolledBack(...observations) {
  const containers = observations.map(({ workloads: [workload] }) => ({
    workload,
    slot: slotsOf(workload.template.spec)[0],
    change: { name: 'api', source: 'app', from: old, to: wanted },
    sightings: [],
  }));
  return assess({ containers, unfed: [], surroundings: new Map() }).isOwnFault;
}

test.each([
  [true, 'its pod is not Ready', waitedFor('api'), wanted, false],
  [false, 'its pod is Ready after all', waitedFor('api'), wanted, true],
  [true, 'Helm names nothing, and its pod is not Ready', 'context deadline exceeded', wanted, false],
  [false, 'Helm names nothing, and its pod is Ready', 'context deadline exceeded', wanted, true],
  [false, 'Helm names nothing, and Flux has put the old pod back', 'context deadline exceeded', old, true],
  [false, 'Helm names nothing, and that old pod is not Ready', 'context deadline exceeded', old, false],
  [true, 'a hook has failed, though its pod is Ready', 'post-upgrade hooks failed', wanted, true],
  [
    false,
    'Flux has put it back for an object of the cluster',
    "timeout waiting for: [ClusterIssuer/acme status: 'InProgress']",
    old,
    true,
  ],
  [true, 'Flux has put the old pod back', waitedFor('api'), old, true],
  [false, 'Flux has done so for another workload', waitedFor('postgres'), old, true],
])('that the image is at fault is %s where %s', (expected, _when, message, image, ready) => {
  expect(isRolledBack(observed(message, 'api', image, { ready }))).toBe(expected);
});

test.each([old, wanted])('one workload at fault is enough, in any order, while they have %s', (image) => {
  const both = ['api', 'worker'].map((name) => observed(waitedFor('worker'), name, image, { ready: name === 'api' }));
  expect([isRolledBack(...both), isRolledBack(...both.toReversed())]).toEqual([true, true]);
});

test.each([old, wanted])('a workload with no pods, at %s, is not what Helm waited for', (image) => {
  expect(isRolledBack(observed('context deadline exceeded', 'api', image, { pods: [] }))).toBe(false);
});

test("Helm's timeout says nothing of an Argo Rollout", () => {
  const message = "timeout waiting for: [Rollout/shop/api status: 'InProgress']";
  expect(isRolledBack(observed(message, 'api', old, { kind: 'Rollout' }))).toBe(false);
});

test("a canary's abort counts, though Helm only timed out and the stable pods are Ready", () => {
  const unfinished = { weight: 'fatal', abort: {}, problem: { reason: 'RolloutStuck' } };
  expect(isRolledBack(observed('context deadline exceeded', 'api', wanted, { unfinished }))).toBe(true);
});

test("a canary that outlasts Helm's timeout is not at fault", () => {
  const unfinished = { weight: 'held', isPlanned: true, problem: { reason: 'ManualRollout' } };
  expect(isRolledBack(observed(waitedFor('api'), 'api', wanted, { unfinished, ready: false }))).toBe(false);
});

test('nor is a kind whose status Helm cannot read, and the fix ends that wait', () => {
  const seen = observed(`${waitedFor('api')}: .status.observedGeneration accessor error`, 'api', old);
  expect([isRolledBack(seen), seen.workloads[0].unfinished.problem.fix]).toEqual([
    false,
    expect.stringContaining('disableWait'),
  ]);
});

test('check blames a failed release on no workload that runs well', () => {
  const database = 'registry.example.com/postgres:16';
  const all = [
    observed(waitedFor('api'), 'api', wanted, { ready: false }),
    observed(waitedFor('api'), 'postgres', database, { attempted: database }),
  ];
  const { workloads } = releaseFindings({
    sources: all.flatMap(({ sources }) => sources),
    workloads: all.flatMap((one) => one.workloads),
  });
  expect(workloads.map(({ unfinished }) => unfinished?.weight)).toEqual(['fatal', undefined]);
});

test('Events that cannot be read just now do not pass for none, which would blame the image', async () => {
  const [workload] = observed(waitedFor('api'), 'api', old).workloads;
  const failingWith = (reason: string, retryAt?: number) => ({
    api: { list: () => Promise.reject(new Refusal({ reason }, { retryAt })) },
  });
  await expect(withPastFailure(failingWith('ClusterUnreachable', 1), workload)).rejects.toBeInstanceOf(Refusal);
  expect(await withPastFailure(failingWith('Forbidden'), workload)).toEqual(workload);
});

test.each([
  ['shop', [wanted]],
  ['bank', undefined],
])('of a Helm record that Flux labelled for namespace %s, a release in shop shows %j', async (owner, images) => {
  const labels = { 'helm.toolkit.fluxcd.io/name': 'api', 'helm.toolkit.fluxcd.io/namespace': owner };
  const manifest = JSON.stringify({ ...deployment('api', wanted), metadata: { name: 'api', labels } });
  const packed = gzipSync(JSON.stringify({ manifest })).toString('base64');
  const cluster = { secrets: { get: async () => ({ type: 'helm.sh/release.v1', data: { release: btoa(packed) } }) } };
  const status = { conditions: [{ type: 'Released', status: 'False' }], history: [{ version: 2, status: 'failed' }] };
  const release = { kind: 'HelmRelease', metadata: { name: 'api', namespace: 'shop' }, spec: {}, status };
  expect((await readRelease(cluster, release)).attempted?.map(({ image }) => image)).toEqual(images);
});

const hotfix = 'registry.example.com/api:3';

test.each([
  [true, 'the image that Flux went back to', old, { live: old, tried: wanted }],
  [true, "the same, without the right to Helm's record", old, { live: old, isRemediated: true }],
  [true, 'the image that stayed, where another registry was tried', old, { live: old, tried: 'ghcr.io/shop/api:2' }],
  [
    true,
    'the pin that Flux went back to',
    `${old}@${digest('a')}`,
    { live: `${old}@${digest('a')}`, tried: old, isRemediated: true },
  ],
  [true, 'a hotfix', hotfix, { live: hotfix, writtenBy: 'kubectl-set' }],
  [false, 'the image that Flux took back', wanted, { live: old, tried: `${wanted}@${digest('a')}` }],
  [false, 'a pin of the tag that it took back', `${wanted}@${digest('a')}`, { live: old, tried: wanted }],
  [false, 'the image that admission has pinned', wanted, { live: `${wanted}@${digest('a')}`, tried: wanted }],
  [false, 'the image that it left in place', `${wanted}@${digest('a')}`, { live: wanted, tried: wanted }],
  [false, "the same, without the right to Helm's record", wanted, { live: wanted }],
])('that a wait passes over a failed release is %s for %s', (expected, _what, awaited, given) => {
  const { live, tried, writtenBy, isRemediated } = given;
  const object = { kind: 'Deployment', namespace: 'shop', name: 'api' };
  const release = { status: { conditions: isRemediated ? [{ type: 'Remediated', status: 'True' }] : [] } };
  const state = { release, hasFailed: true, attempted: tried && [{ object, container: 'app', image: tried }] };
  const sources = [{ id: 'app', image: live, writtenBy }];
  expect(awaitsOtherImages({ sources }, object, state, [awaited])).toBe(expected);
});

test.each([
  ['admission has moved to a mirror', { image: 'mirror.example.com/envoy:1' }, [wanted]],
  ['admission has pinned', { image: `envoy:1@${digest('b')}` }, [wanted]],
  ['has a hotfix that is awaited too', { image: 'envoy:2', writtenBy: 'kubectl-set' }, [wanted, 'envoy:2']],
])('a sidecar that %s does not end the failed release of the awaited image', (_what, sidecar, awaited) => {
  const object = { kind: 'Deployment', namespace: 'shop', name: 'api' };
  const attempted = [
    { object, container: 'app', image: wanted },
    { object, container: 'proxy', image: 'envoy:1' },
  ];
  const sources = [
    { id: 'app', image: wanted },
    { id: 'proxy', ...sidecar },
  ];
  expect(awaitsOtherImages({ sources }, object, { release: {}, hasFailed: true, attempted }, awaited)).toBe(false);
});
