import { expect, test } from 'vitest';
import { folderOf } from '../../../../test/support/files.ts';
import { findMarkers } from '../markers.ts';
import { unverifiedImage } from './earlier-commit.ts';
import { linksAmong, possibleLinksOf } from './links.ts';
import { markedImages, markerWarnings } from './marked-images.ts';
import { filesReadFrom } from './marker-index.ts';
import { MarkerTraces } from './marker-traces.ts';
import { entryOf } from './observers.ts';

const digest = `sha256:${'a'.repeat(64)}`;
const policies = {
  namespace: 'shop',
  selected: new Map([
    ['api', { name: 'r.example/api', tag: '2' }],
    ['preview', { name: 'r.example/api', tag: 'pr-7' }],
    ['pinned', { name: 'r.example/api', tag: '2', digest }],
    ['empty', undefined],
  ]),
  known: ['api', 'preview', 'pinned', 'empty', 'unselected'],
  automated: new Set(['shop', 'blog']),
};

/** `@api:tag` stands for that marker, in namespace shop. */
const indexOf = (...texts: string[]) =>
  new Map(
    texts.map((text, at) => [`${at}.yaml`, findMarkers(text.replace(/# @(\S+)/g, '# {"$imagepolicy": "shop:$1"}'))]),
  );

const commit = 'c'.repeat(40);

function kustomization(applied = commit) {
  const status = { conditions: [{ type: 'Ready', status: 'True' }], lastAppliedRevision: `main@sha1:${applied}` };
  return { kind: 'Kustomization', metadata: { name: 'apps' }, status };
}

function consumer(name: string, images: Record<string, string>, release?: string, namespace = 'shop') {
  const labels = release && { 'helm.toolkit.fluxcd.io/name': release, 'helm.toolkit.fluxcd.io/namespace': 'releases' };
  const sources = Object.entries(images).map(([id, image]) => ({
    id,
    image,
    isAt: ({ containers }) => containers.includes(id),
  }));
  return {
    resource: { kind: 'Deployment' },
    object: { metadata: { name, namespace, uid: `${namespace}/${name}`, labels } },
    sources,
    deployer: kustomization(),
    writer: kustomization(),
  };
}

/** `namespaces` has those that overlays give each text. */
function possibleAmong(texts: string[], consumers, { namespaces = [], deployer = kustomization() } = {}) {
  const deployed = markedImages(indexOf(...texts), policies).map((image) => ({
    ...{ image, commit, consumers, traces: new MarkerTraces([]), sync: { deployer } },
    namespaces: namespaces[Number.parseInt(image.file, 10)] ?? [''],
  }));
  return possibleLinksOf(deployed);
}

function linked(texts: string[], consumers, earlier?: string, more = {}) {
  const links = linksAmong(possibleAmong(texts, consumers, more), (_consumer, _source, policy) => policy === earlier);
  return links.map(({ consumer, source, wanted }) => `${consumer.object.metadata.name}/${source.id} ${wanted}`);
}

const [v1, v2] = ['r.example/api:1', 'r.example/api:2'];
const workload = `kind: Deployment\nmetadata: {name: api}\ncontainers:\n- name: app\n  image: ${v1} # @api\n`;
const release = (tag: string, policy: string) =>
  `kind: HelmRelease\nmetadata: {name: api}\ntag: "${tag}" # @${policy}:tag\n`;

test.each([
  [
    'its own container alone',
    [workload],
    [consumer('api', { app: v1, side: v1 }), consumer('api-jobs', { app: v1 })],
    [`api/app ${v2}`],
  ],
  ['a workload that an overlay renames', [workload], [consumer('prod-api', { app: v1 })], [`prod-api/app ${v2}`]],
  ['nothing that an overlay pins', [workload], [consumer('api', { app: 'r.example/api:0' })], []],
  [
    'all that a kustomization moves',
    ['kind: Kustomization\nmetadata: {name: x}\nnewTag: "1" # @api:tag\n'],
    [consumer('a', { app: v1 }), consumer('b', { db: 'db:1' })],
    [`a/app ${v2}`],
  ],
  [
    "its own release's workloads",
    [release('1', 'api')],
    [consumer('a', { app: v1 }, 'api'), consumer('b', { app: v1 }, 'web')],
    [`a/app ${v2}`],
  ],
  ["a chart's default tag", [release('', 'api')], [consumer('a', { app: v1 }, 'api')], [`a/app ${v2}`]],
  [
    'a mirror',
    [release('1', 'api')],
    [consumer('a', { app: 'm.example/x/api:1' }, 'api')],
    ['a/app m.example/x/api:2'],
  ],
  [
    "the repository that stands beside a tag, and not the policy's",
    ['images:\n- name: r.example/copy\n  newTag: "1" # @api:tag\n'],
    [consumer('a', { app: 'r.example/copy:1' }), consumer('b', { app: v1 })],
    ['a/app r.example/copy:2'],
  ],
  [
    "the same in a chart's values",
    [`repository: team/copy\n${release('1', 'api')}`],
    [consumer('a', { app: 'r.example/team/copy:1' }, 'api')],
    ['a/app r.example/team/copy:2'],
  ],
  [
    "the overlay's policy, before its base's",
    [release('1', 'preview'), release('1', 'api')],
    [consumer('a', { app: v1 }, 'api')],
    ['a/app r.example/api:pr-7'],
  ],
  [
    'a digest that stands in place of the tag',
    [`a: "1" # @pinned:tag\nb: sha256:${'b'.repeat(64)} # @pinned:digest\n`],
    [consumer('a', { app: `r.example/api@sha256:${'b'.repeat(64)}` })],
    [`a/app r.example/api@${digest}`],
  ],
  [
    'another repository, with a digest',
    ['a: old # @pinned:name\nb: "1" # @pinned:tag\nc: "" # @pinned:digest\n'],
    [consumer('a', { app: 'old:1' })],
    [`a/app ${v2}@${digest}`],
  ],
])('a marker leads to %s', (_what, texts, consumers, links) => {
  expect(linked(texts, consumers)).toEqual(links);
});

test('a container that lags behind Git stays linked', () => {
  expect(linked([workload], [consumer('api', { app: 'r.example/api:0' })], 'api')).toEqual([`api/app ${v2}`]);
});

const overlay = (policy: string, tag = '1') => `kind: Kustomization\nnewTag: "${tag}" # @${policy}:tag\n`;
const inNamespace = (namespace: string, text: string) =>
  text.replace('{name: api}', `{name: api, namespace: ${namespace}}`);
const both = [`dev/app ${v2}`, `prod/app ${v2}`];

// biome-ignore format: a table
test.each([
  ['an overlay for each', [overlay('preview'), overlay('api')], [['dev'], ['prod']], ['dev/app r.example/api:pr-7', `prod/app ${v2}`]],
  ['an overlay for one', [overlay('api')], [['prod']], [`prod/app ${v2}`]],
  ['a base of both', [overlay('api')], [['dev', 'prod']], both],
  ['a base that one leaves in its own namespaces', [overlay('api')], [['dev', '']], both],
  ['a base that one gives a variable', [overlay('api')], [['dev', '$' + '{stage}']], both],
  ['a namespace that a patch changes', [overlay('api')], [['other']], both],
  ['variables for Kustomizations below', ['kind: ConfigMap\ntag: "1" # @api:tag\n'], [['dev']], both],
])('where one Kustomization applies two environments, with %s', (_what, texts, namespaces, links) => {
  const consumers = ['dev', 'prod'].map((name) => consumer(name, { app: v1 }, undefined, name));
  expect(linked(texts, consumers, undefined, { namespaces })).toEqual(links);
});

test("a document's own namespace tells namesakes apart, unless an overlay replaces it", () => {
  const consumers = ['dev', 'prod'].map((name) => consumer('api', { app: v1 }, undefined, name));
  const namespacesOf = (namespaces) =>
    possibleAmong([inNamespace('prod', workload)], consumers, { namespaces }).map(
      ({ consumer }) => consumer.object.metadata.namespace,
    );
  expect([namespacesOf([['']]), namespacesOf([['dev']])]).toEqual([['prod'], ['dev']]);
});

test("a release's namespace is that of its HelmRelease, wherever its workloads are", () => {
  const consumers = [consumer('a', { app: v1 }, 'api'), consumer('b', { app: v1 }, undefined, 'releases')];
  expect(linked([overlay('api')], consumers, undefined, { namespaces: [['releases']] })).toHaveLength(2);
});

test('the outermost namespace counts, for each way to a file', async () => {
  using folder = folderOf({
    'apps/kustomization.yaml': 'resources: [dev, prod, loose]\n',
    'apps/dev/kustomization.yaml': 'namespace: dev\nresources: [../base]\n',
    'apps/prod/kustomization.yaml': 'namespace: prod\nresources: [../base]\n',
    'apps/base/kustomization.yaml': 'namespace: base\nresources: [api.yaml]\n',
    'apps/base/api.yaml': '',
    'apps/loose/web.yaml': '',
  });
  const read = async (target?: string) =>
    Object.fromEntries(
      (await filesReadFrom(folder.tree(), ['apps'], target)).map(({ file, namespaces }) => [file, namespaces]),
    );
  expect(await read()).toMatchObject({
    'apps/dev/kustomization.yaml': ['dev'],
    'apps/base/api.yaml': ['dev', 'prod'],
    'apps/loose/web.yaml': [''],
  });
  expect((await read('shop'))['apps/base/api.yaml']).toEqual(['shop']);
});

test("a container that lags keeps its marker until Flux has applied the commit, though it has another's value", () => {
  const texts = [overlay('preview'), overlay('api', '2')];
  const linkedAt = (applied) =>
    linked(texts, [consumer('a', { app: v1 })], 'api', { deployer: kustomization(applied) });
  expect([linkedAt('b'.repeat(40)), linkedAt(commit)]).toEqual([[`a/app ${v2}`], ['a/app r.example/api:pr-7']]);
});

test('places that are no containers share the entry of their repository', () => {
  const resource = consumer('api', { 'spec.a.image': v1, 'spec.b.image': v1 });
  for (const source of resource.sources) source.isAt = () => undefined;
  const names = possibleAmong([overlay('api')], [resource]).map((link) => entryOf(link).name);
  expect(names).toEqual(['api:r.example/api', 'api:r.example/api']);
});

function possibleLinks(text: string, running: string) {
  const consumers = [consumer('api', { app: running, db: 'db:1' }, 'api')];
  return possibleAmong([text], consumers);
}

test("conflicts are looked for in a container of the marker's repository, whatever its tag", () => {
  for (const text of [workload, release('1', 'api')])
    expect(possibleLinks(text, 'r.example/api:0').map(({ source }) => source.id)).toEqual(['app']);
});

test.each([
  ['has yet to arrive', 'r.example/api:0', v1, 'Progressing', v1],
  ['has yet to arrive, after the rollout has moved on', 'r.example/api:0', v2, 'Blocked', v1],
  ['has arrived, and has no verdict', v1, v1, 'Progressing', v1],
  ['is verified', v1, v1, 'Verified', undefined],
  ['has made way for the held choice', v1, v2, 'Progressing', undefined],
])('what is still verified during a hold, when the last commit %s', (_when, running, image, phase, expected) => {
  const observer = { metadata: {}, spec: { images: [{ name: 'api:app', image }] }, status: { phase } };
  for (const text of [workload, release('1', 'api')])
    expect(unverifiedImage(possibleLinks(text, running)[0], observer)).toBe(expected);
});

test.each([
  ['shop:apy', /0.yaml:1 names ImagePolicy shop\/apy, which does not exist. Did you mean api/],
  ['shop:empty', /has chosen no tag/],
  ['shop:api:digest', /gets an empty digest/],
  ['shopp:api', /only the policies of its own namespace/],
  ['shop', /has no effect/],
  ['shop:unselected', undefined],
  ['blog:api', undefined],
  ['shop:pinned:digest', undefined],
])('what is said of the marker %s', (setter, cause) => {
  const warnings = markerWarnings(indexOf(`image: a # {"$imagepolicy": "${setter}"}\n`), policies);
  expect(warnings.map((warning) => warning.cause)).toEqual(cause ? [expect.stringMatching(cause)] : []);
});
