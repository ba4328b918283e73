import { expect, test } from 'vitest';
import { applications } from '../clients/argocd/application.ts';
import { fluxKustomizations, helmReleases, sourceKinds } from '../clients/flux/kinds.ts';
import { deployments } from '../clients/kube/builtin.ts';
import { originsOf } from '../model/api/follow.ts';
import { rolloutSpecSchema } from '../model/api/rollout-spec.ts';
import { builtInKinds, subjectOf } from './kinds.ts';
import { planFollowing } from './plan.ts';

const follow = 'landfall.dev/follow';
const usual = { app: 'r.example/shop/api:1.4.0', proxy: 'envoyproxy/envoy:v1.30.0' };
const served = [helmReleases, fluxKustomizations, ...sourceKinds].map(({ plural }) => ({ name: plural }));

const policy = (name, spec, namespace = 'shop') => ({ metadata: { name, namespace }, spec });
const rollout = (target, image = 'r.example/shop/api') => ({
  metadata: { name: 'mine', namespace: 'shop' },
  spec: { target, images: [{ name: 'api', image }] },
});

/** Plans for Deployment api. `objects` are the others in the cluster. */
async function plan(annotations, { images = usual, metadata = {}, template = {}, ...world } = {}) {
  const { policies = [], rollouts = [], objects = [], defaults, present } = world;
  const containers = Object.entries(images).map(([name, image]) => ({ name, image }));
  const object = deployments.trim({
    metadata: { name: 'api', namespace: 'shop', uid: 'api', labels: { team: 'shop' }, annotations, ...metadata },
    spec: { template: { metadata: template, spec: { containers } } },
  });
  const get = async ({ kind }, { name, namespace }) =>
    objects.find((one) => one.kind === kind && one.metadata.name === name && one.metadata.namespace === namespace);
  const inNamespace = (all) => (namespace) => all.filter((one) => one.metadata.namespace === namespace);
  const context = {
    cluster: { read: { get }, api: { recent: { get: async () => served } } },
    services: { config: { defaults } },
    kinds: [...builtInKinds, applications, helmReleases, fluxKustomizations],
    policiesIn: inNamespace(policies),
    otherRolloutsIn: inNamespace(rollouts),
  };
  const result = await planFollowing(context, subjectOf(deployments, object), present);
  const { spec, findings, annotations: own } = result.rollout ?? {};
  if (spec) rolloutSpecSchema.parse(spec);
  const moves = spec?.images.map(({ name, select, at }) => {
    const isRefused = findings.refused.some((entry) => entry.name === name);
    return [name, isRefused ? 'refused' : (select?.bump ?? select?.semver ?? 'digest'), ...(at?.containers ?? [])].join(
      ' ',
    );
  });
  return { ...result, spec, moves: moves?.sort() ?? [], origins: originsOf({ metadata: { annotations: own } }) };
}

const shop = policy('shop', { images: ['r.example/shop/*'], follow: 'minor' });

test.for([
  ['nothing', {}, [], []],
  ['an annotation', { [follow]: 'minor' }, [], ['api minor', 'envoy minor']],
  ['one as it is typed', { [follow]: ' Patch\n' }, [], ['api patch', 'envoy patch']],
  ['one container', { [`${follow}.app`]: '>=1.4, <2' }, [], ['api >=1.4, <2']],
  ['all but one', { [follow]: 'digest', [`${follow}.proxy`]: 'never' }, [], ['api digest']],
  ['none but one', { [follow]: 'never', [`${follow}.app`]: 'major' }, [shop], ['api major']],
  ['a policy', {}, [shop], ['api minor']],
  ['never against a policy', { [follow]: 'never' }, [shop], []],
  ["an annotation within the policy's images", { [follow]: 'patch' }, [shop], ['api patch']],
  ['a container beyond them', { [`${follow}.proxy`]: 'patch' }, [shop], ['api minor', 'envoy patch']],
  [
    'a policy for other images',
    { [follow]: 'patch' },
    [policy('a', { images: ['x/*'] })],
    ['api patch', 'envoy patch'],
  ],
  ['a policy for other labels', {}, [policy('a', { selector: { matchLabels: { team: 'x' } }, follow: 'minor' })], []],
  ['a policy of another namespace', {}, [policy('a', { follow: 'minor' }, 'other')], []],
  ['a policy with only defaults', {}, [policy('a', { template: { interval: '5m' } })], []],
  ["Docker Hub's names", {}, [policy('a', { images: ['docker.io/envoyproxy/*'], follow: 'patch' })], ['envoy patch']],
  ['policies that agree', {}, [shop, policy('b', { follow: 'minor' })], ['api minor', 'envoy minor']],
  ['policies that differ', {}, [shop, policy('b', { follow: 'major' })], ['api refused', 'envoy major']],
  [
    'a policy that says never',
    {},
    [policy('a', { follow: 'major' }), policy('b', { images: ['*envoy'], follow: 'never' })],
    ['api major'],
  ],
  ['a bad value', { [follow]: 'true' }, [shop], ['api refused']],
  ['an empty value', { [follow]: '' }, [shop], ['api refused']],
  ['a bad value for one container', { [`${follow}.proxy`]: 'nevr' }, [shop], ['api minor', 'envoy refused']],
  ['a misspelt container', { [follow]: 'minor', [`${follow}.proxi`]: 'never' }, [], ['api refused', 'envoy refused']],
  ['a part of its name', { [`${follow}.istio-proxy`]: 'never' }, [shop], ['api refused', 'envoy refused']],
  [
    'a pattern that is no glob',
    {},
    [shop, policy('a', { images: ['r.example/shop/.*'], follow: 'never' })],
    ['api refused', 'envoy refused'],
  ],
  [
    'a bad window',
    {},
    [policy('a', { ...shop.spec, template: { gates: { windows: [{ schedule: 'x', duration: '1h' }] } } })],
    ['api refused'],
  ],
  ['a misspelt key', { 'landfall.dev/folow': 'never' }, [shop], ['api refused', 'envoy refused']],
  ['another domain', { 'landfall.io/follow': 'never' }, [shop], ['api refused', 'envoy refused']],
  [
    'other annotations of ours',
    { 'landfall.dev/ignore': 'true', 'landfall.dev/applied-revision': 'a' },
    [shop],
    ['api minor'],
  ],
  ['a bad value in a policy', {}, [policy('a', { images: ['*/api'], follow: 'newest' })], ['api refused']],
  [
    'a tag in a pattern',
    {},
    [policy('a', { images: ['r.example/shop/api:1.*'], follow: 'minor' })],
    ['api refused', 'envoy refused'],
  ],
])('%s', async ([, annotations, policies, moves]) => {
  const result = await plan(annotations, { policies });
  expect(result.moves).toEqual(moves);
  expect(result.problems.length > 0).toBe(moves.some((move) => move.includes('refused')));
});

test('an annotation in the wrong place is named, unless the object has it too', async () => {
  const template = { annotations: { [follow]: 'never' } };
  const misplaced = await plan({}, { template, policies: [shop] });
  expect([misplaced.moves[0], misplaced.problems[0].cause]).toEqual([
    'api refused',
    expect.stringContaining('on its template'),
  ]);
  const labelled = await plan({}, { metadata: { labels: { [follow]: 'minor' } } });
  expect(labelled.problems[0].fix).toBe(`kubectl -n shop annotate deployment api --overwrite ${follow}=minor`);
  expect((await plan({ [follow]: 'never' }, { template })).problems).toEqual([]);
  for (const metadata of [template, { labels: template.annotations }])
    expect((await plan({ [follow]: 'minor' }, { template: metadata })).moves).toEqual(['api refused', 'envoy refused']);
  const absent = await plan({ [`${follow}.linkerd`]: 'never' }, { policies: [shop] });
  expect([absent.moves, absent.problems[0].reason]).toEqual([['api minor'], 'SettingIgnored']);
});

test('containers share an entry only where they follow alike, and no entry names a version', async () => {
  const images = { a: 'redis:6', b: 'docker.io/library/redis:7', c: 'r.example/x/redis:7' };
  const redis = 'docker.io-library-redis';
  expect((await plan({ [follow]: 'minor' }, { images })).moves).toEqual([`${redis} minor`, 'r.example-x-redis minor']);
  const apart = await plan({ [follow]: 'digest', [`${follow}.c`]: 'never' }, { images });
  expect(apart.moves).toEqual([`${redis} digest a`, `${redis}-b digest b`]);
  const written = { ...images, a: `redis:6@sha256:${'a'.repeat(64)}` };
  expect((await plan({ [follow]: 'digest', [`${follow}.c`]: 'never' }, { images: written })).spec).toEqual(apart.spec);
});

test('templates are laid over the defaults field by field, and a disagreement is refused', async () => {
  const defaults = {
    interval: '5m',
    verify: { timeout: '3m', onFailure: 'Hold' },
    gates: { windows: [{ schedule: '0 9 * * *', duration: '8h' }] },
  };
  const policies = [
    policy('a', { template: { verify: { onFailure: 'RollBack' }, gates: { windows: [] } } }),
    policy('b', { template: { verify: { onFailure: 'RollBack' }, gates: { minAge: '1h' } } }),
  ];
  const { spec, origins } = await plan({ [`${follow}.app`]: 'minor' }, { defaults, policies });
  expect(spec).toMatchObject({
    interval: '5m',
    verify: { timeout: '3m', onFailure: 'RollBack' },
    gates: { windows: [], minAge: '1h' },
  });
  expect(origins).toMatchObject({
    interval: "the administrator's defaults",
    'gates.windows': 'RolloutPolicy a',
    'gates.minAge': 'RolloutPolicy b',
  });
  const other = policy('c', { template: { gates: { minAge: '2h' } } });
  const refused = await plan({ [`${follow}.app`]: 'minor' }, { policies: [...policies, other] });
  expect([refused.moves, refused.problems[0].cause]).toEqual([
    ['api refused'],
    expect.stringContaining('set gates.minAge to different'),
  ]);
});

test('a later stage takes the rollout of the same name, and chooses no tag', async () => {
  const { spec } = await plan(
    {},
    { policies: [policy('a', { ...shop.spec, template: { from: [{ namespace: 'staging' }] } })] },
  );
  expect(spec).toMatchObject({
    independent: false,
    from: [{ namespace: 'staging', name: 'api-deployment' }],
    images: [{ select: undefined }],
  });
});

test.for([
  [{ kind: 'deploy', name: 'api' }, true],
  [{ selector: { matchLabels: { team: 'shop' } } }, true],
  [{ kind: 'StatefulSet', selector: { matchLabels: { team: 'shop' } } }, false],
  [{ kind: 'CronJob', name: 'api' }, false],
])('a written rollout for %j wins: %s', async ([target, wins]) => {
  const world = { policies: [shop], rollouts: [rollout(target)] };
  expect(await plan({}, world)).toMatchObject({ moves: wins ? [] : ['api minor'], problems: [] });
  expect((await plan({ [follow]: 'patch' }, world)).problems.map(({ reason }) => reason)).toEqual(
    wins ? ['SettingIgnored'] : [],
  );
});

test('what an operator owns is left to its resource', async () => {
  const metadata = {
    ownerReferences: [{ apiVersion: 'x.example/v1', kind: 'Database', name: 'db', controller: true }],
  };
  expect(await plan({}, { metadata, policies: [shop] })).toMatchObject({ moves: [], problems: [] });
  expect(await plan({ [follow]: 'minor' }, { metadata })).toMatchObject({
    moves: [],
    problems: [{ reason: 'OwnedByOperator' }],
  });
});

const tracked = { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/api' };
const application = (source, metadata = {}, resources = [{ kind: 'Deployment', name: 'api', namespace: 'shop' }]) => ({
  kind: 'Application',
  metadata: { name: 'shop', namespace: 'argocd', ...metadata },
  spec: {
    destination: { name: 'in-cluster' },
    source: { repoURL: 'https://git.example/fleet', path: 'prod', targetRevision: 'main', ...source },
  },
  status: { resources },
});
const files = { repository: 'https://git.example/fleet', branch: 'main', path: 'prod' };

test.for([
  [application({}), files],
  [application({ targetRevision: 'HEAD' }), { ...files, branch: undefined }],
  [
    application({ helm: { valueFiles: ['prod.yaml'] } }),
    { ...files, helm: { releaseName: 'shop', valuesFiles: ['prod.yaml'] } },
  ],
  [application({ helm: { parameters: [{ name: 'image.tag', value: '1' }] } }), undefined],
  [application({ kustomize: { images: ['a:1'] } }), undefined],
  [application({ chart: 'api' }), undefined],
  [application({ repoURL: 'https://bot:word@git.example/fleet' }), files],
  [{ ...application({}), spec: { ...application({}).spec, destination: { name: 'edge' } } }, undefined],
  [application({ targetRevision: 'a'.repeat(40) }), undefined],
  [application({}, {}, []), undefined],
])('what Argo CD deploys goes to its files, or is refused: %#', async ([app, git]) => {
  const { spec, moves } = await plan(tracked, { policies: [shop], objects: [app] });
  expect([spec.git, moves]).toEqual([git, [git ? 'api minor' : 'api refused']]);
});

test("a chart's instance label alone is no sign of Argo CD", async () => {
  const metadata = { labels: { 'app.kubernetes.io/instance': 'shop' } };
  expect((await plan({}, { metadata, policies: [shop] })).spec.git).toBeUndefined();
  expect((await plan({}, { metadata, policies: [shop], objects: [application({})] })).spec.git).toEqual(files);
});

test('a deployer that follows speaks for its workloads, but for those with an annotation', async () => {
  const annotated = [application({}, { annotations: { [follow]: 'never' } })];
  expect((await plan(tracked, { policies: [shop], objects: annotated })).moves).toEqual([]);
  expect((await plan({ ...tracked, [follow]: 'patch' }, { policies: [shop], objects: annotated })).moves).toEqual([
    'api patch',
  ]);
  const objects = [application({})];
  const policies = [policy('all', { follow: 'patch' }), policy('shop', shop.spec, 'argocd')];
  expect((await plan(tracked, { policies, objects })).moves).toEqual(['envoy patch']);
  const mine = { ...rollout({ kind: 'Application', name: 'shop' }), metadata: { name: 'mine', namespace: 'argocd' } };
  const beside = await plan({ ...tracked, [follow]: 'patch' }, { objects, rollouts: [mine] });
  expect([beside.moves, beside.problems[0].reason]).toEqual([['envoy patch'], 'SettingIgnored']);
});

test("Flux's labels keep a write off the live object, even before Flux lists the object", async () => {
  const metadata = { labels: { 'helm.toolkit.fluxcd.io/name': 'api', 'helm.toolkit.fluxcd.io/namespace': 'shop' } };
  expect((await plan({}, { metadata, policies: [shop] })).spec.git).toEqual({});
  const byHand = { kind: 'HelmRelease', metadata: { name: 'api', namespace: 'shop', uid: 'hr' }, spec: {} };
  const { moves, problems } = await plan({ [`${follow}.app`]: 'minor' }, { metadata, objects: [byHand] });
  expect([moves, problems[0].fix]).toEqual([
    ['api refused'],
    expect.stringContaining('annotate helmreleases.helm.toolkit.fluxcd.io api'),
  ]);
  const forced = policy('a', { ...shop.spec, template: { forceLive: true } });
  expect((await plan({}, { metadata, policies: [forced] })).spec.git).toBeUndefined();
});

test('settings for Git are dropped for a live object, but a review is never passed over', async () => {
  const withGit = (git) => plan({}, { policies: [shop], defaults: { git } });
  expect(await withGit({ secretRef: { name: 'git' } })).toMatchObject({
    moves: ['api minor'],
    spec: { git: undefined },
  });
  expect((await withGit({ pullRequest: {} })).moves).toEqual(['api refused']);
  expect((await withGit({ ...files, pullRequest: {} })).spec.git).toEqual({ ...files, pullRequest: {} });
});

test('a fault that may pass refuses the images, and leaves the spec as it was', async () => {
  const metadata = { labels: { 'app.kubernetes.io/instance': 'shop' } };
  const sound = { [follow]: 'minor', [`${follow}.proxy`]: 'patch' };
  const { spec: present } = await plan(sound, { metadata, objects: [application({})] });
  const unlisted = await plan(sound, { metadata, present, objects: [application({}, {}, [])] });
  expect([unlisted.spec, unlisted.moves]).toEqual([present, ['api refused', 'envoy refused']]);
  const typo = await plan({ ...sound, [`${follow}.proxy`]: 'pach' }, { metadata, present, objects: [application({})] });
  expect([typo.spec, typo.moves]).toEqual([present, ['api minor', 'envoy refused']]);
});

test("a repository's entry keeps its name when one container opts out, and all of itself through a typo", async () => {
  const images = { app: usual.app, worker: usual.app, proxy: usual.proxy };
  const { spec: present } = await plan({ [follow]: 'minor' }, { images });
  const withWorker = (value) => plan({ [follow]: 'minor', [`${follow}.worker`]: value }, { images, present });
  expect((await withWorker('never')).moves).toEqual(['api minor app', 'envoy minor']);
  expect(await withWorker('nevr')).toMatchObject({ spec: present, moves: ['api refused', 'envoy minor'] });
});

test('a marker takes its own image, and the others go on following', async () => {
  const observer = rollout({ kind: 'Deployment', name: 'api' });
  observer.metadata.annotations = { 'landfall.dev/observe-only': 'true' };
  const { moves, problems } = await plan({ [follow]: 'minor' }, { rollouts: [observer] });
  expect(moves).toEqual(['envoy minor']);
  expect(problems).toMatchObject([{ cause: expect.stringContaining('A marker in Git moves r.example/shop/api') }]);
  expect(problems[0].fix).toMatch(/ api --overwrite landfall.dev\/follow.app=never$/);
  const mended = await plan({ [follow]: 'minor', [`${follow}.app`]: 'never' }, { rollouts: [observer] });
  expect(mended).toMatchObject({ moves, problems: [] });
});

test('a new object waits until its Kustomization lists it, at first in silence', async () => {
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'shop' };
  const planWhile = (status: string, ids: string[], more = {}, ageMs = 0) => {
    const creationTimestamp = new Date(Date.now() - ageMs).toISOString();
    const state = {
      conditions: [{ type: 'Ready', status }],
      inventory: { entries: ids.map((id) => ({ id, v: 'v1' })) },
    };
    const sourceRef = { kind: 'GitRepository', name: 'fleet' };
    const objects = [
      { kind: 'Kustomization', metadata: { name: 'apps', namespace: 'shop' }, spec: { sourceRef }, status: state },
    ];
    return plan({ [`${follow}.app`]: 'minor' }, { metadata: { labels, creationTimestamp }, objects, ...more });
  };
  expect(await planWhile('Unknown', [])).toMatchObject({ moves: [], problems: [] });
  expect(await planWhile('Unknown', [], {}, 600_000)).toMatchObject({ moves: [], problems: [{ reason: 'NotSynced' }] });
  const listed = await planWhile('Unknown', ['shop_api_apps_Deployment']);
  const others = [await planWhile('False', []), await planWhile('Unknown', [], { present: listed.spec })];
  expect([listed, ...others].map(({ moves }) => moves)).toEqual([['api minor'], ['api minor'], ['api minor']]);
});

test('an owner whose CRD is new is known by its preset', async () => {
  const owner = { apiVersion: 'apps.openliberty.io/v1', kind: 'OpenLibertyApplication', name: 'api', controller: true };
  const objects = [
    { kind: owner.kind, metadata: { name: 'api', namespace: 'shop', annotations: { [follow]: 'minor' } } },
  ];
  expect((await plan({ [follow]: 'minor' }, { metadata: { ownerReferences: [owner] }, objects })).problems).toEqual([]);
});

test("the fix for an annotation of one of Flux's objects says to change Git", async () => {
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'flux' };
  const { problems } = await plan({ [follow]: 'minro' }, { metadata: { labels } });
  expect(problems[0].fix).toBe(
    `Make the change in Git, or Flux undoes it. kubectl -n shop annotate deployment api --overwrite ${follow}=minor`,
  );
});
