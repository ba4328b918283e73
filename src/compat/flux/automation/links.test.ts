import { expect, test } from 'vitest';
import { findMarkers } from '../markers.ts';
import { unverifiedImage } from './earlier-commit.ts';
import { linksOf, possibleLinksOf } from './links.ts';
import { markedImages, markerWarnings } from './marked-images.ts';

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

function consumer(name: string, images: Record<string, string>, release?: string) {
  const labels = release && { 'helm.toolkit.fluxcd.io/name': release };
  const sources = Object.entries(images).map(([id, image]) => ({
    id,
    image,
    isAt: ({ containers }) => containers.includes(id),
  }));
  return {
    resource: { kind: 'Deployment' },
    object: { metadata: { name, uid: name, labels } },
    sources,
    deployer: { metadata: { name: 'apps' } },
  };
}

function linked(texts: string[], consumers, earlier?: string) {
  const deployed = markedImages(indexOf(...texts), policies).map((image) => ({ image, consumers, sync: {} }));
  const links = linksOf(deployed, (_consumer, _source, policy) => policy === earlier);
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

function possibleLinks(text: string, running: string) {
  const consumers = [consumer('api', { app: running, db: 'db:1' }, 'api')];
  return possibleLinksOf(markedImages(indexOf(text), policies).map((image) => ({ image, consumers, sync: {} })));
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
