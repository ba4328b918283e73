import { expect, test } from 'vitest';
import { findMarkers } from '../markers.ts';
import { notPropagated, passedOver } from './lagging.ts';
import { markedImages } from './marked-images.ts';
import { claimedByMarkers, doubtfulLinks } from './unlinked.ts';

const inDoubt = (possible, links) => [...doubtfulLinks(possible, links).keys()];
const commit = 'c'.repeat(40);
const policies = { namespace: 'shop', selected: new Map([['api', { name: 'r.example/api', tag: '2' }]]) };

function deployer(kind: string, { ready = 'True', seen = 1, applied = commit, suspend = false } = {}) {
  const conditions = [{ type: 'Ready', status: ready, observedGeneration: seen }];
  const status = { conditions, lastAppliedRevision: `main@sha1:${applied}` };
  return { kind, metadata: { name: 'api', uid: kind, generation: 1 }, spec: { suspend }, status };
}

/** Of one marker, whose value is 2, to a container for each tag. */
function linksTo(
  tags: string[],
  { document = 'HelmRelease', writtenBy = 'helm-controller', values = ['tag'], fluxOptOut = '', ...deployers } = {},
) {
  const text = `kind: ${document}\nmetadata: {name: api}\n${values.map((key) => `${key}: "2" # {"$imagepolicy": "shop:api:tag"}\n`).join('')}`;
  const [image] = markedImages(new Map([['api.yaml', findMarkers(text)]]), policies);
  const { applier = deployer('Kustomization'), release = deployer('HelmRelease') } = deployers;
  const managers = [writtenBy].flat();
  return tags.map((tag, at) => ({
    hasValue: tag === '2',
    ...{ image, commit, sync: { deployer: applier }, wanted: 'r.example/api:2' },
    consumer: {
      resource: { kind: 'Deployment' },
      object: { metadata: { uid: `workload ${at}` } },
      deployer: applier,
      writer: release,
    },
    source: { id: 'app', image: `r.example/api:${tag}`, writtenBy: managers.at(-1), managers, fluxOptOut },
  }));
}

// biome-ignore format: a table
test.each([
  ['Helm has left it as it was', ['2', '1'], {}, true],
  ['a Kustomization has', ['2', '1'], { document: 'Kustomization', release: deployer('Kustomization'), writtenBy: 'kustomize-controller' }, true],
  ['the value has reached no container', ['1', '1'], {}, false],
  ['the chart may ignore a second marked value', ['2', '1'], { values: ['apiTag', 'workerTag'] }, false],
  ['Flux is told to leave it alone', ['2', '1'], { fluxOptOut: 'reconcile: disabled' }, false],
  ['someone has set it back', ['2', '1'], { writtenBy: 'kubectl-set' }, false],
  ['someone has, with Helm', ['2', '1'], { writtenBy: 'helm' }, false],
  ['a canary had the value before the commit', ['2', '1'], { applier: deployer('Kustomization', { applied: 'b'.repeat(40) }) }, false],
  ['Helm has yet to see the value', ['2', '1'], { release: deployer('HelmRelease', { seen: 0 }) }, false],
  ['Helm is at work', ['2', '1'], { release: deployer('HelmRelease', { ready: 'Unknown' }) }, false],
  ['the upgrade has failed half way', ['2', '1'], { release: deployer('HelmRelease', { ready: 'False' }) }, false],
  ['Helm may not have read its ConfigMap yet', ['2', '1'], { document: 'ConfigMap' }, false],
])('whether a container stops counting as marked, when %s', (_when, tags, facts, expected) => {
  const links = linksTo(tags, facts);
  expect(passedOver(links)).toEqual(expected ? [links[1]] : []);
});

test('a marker with no link may lead to a container that Flux is kept from, and to no other', () => {
  const [held, pinned] = [linksTo(['1', '2'], { release: deployer('HelmRelease', { suspend: true }) }), linksTo(['1'])];
  expect(inDoubt([held[0]], [])).toEqual([held[0]]);
  expect([inDoubt(pinned, []), inDoubt(held, [held[1]])]).toEqual([[], []]);
});

test('a container stays linked where another marked value may be its own', () => {
  const links = linksTo(['2', '1']);
  const ofSecondValue = links.map((link) => ({ ...link, image: { ...link.image, key: 'second' } }));
  expect(passedOver([...links, ...ofSecondValue])).toEqual([]);
});

test('a release that has the value does not hide one that Flux is kept from', () => {
  const suspended = { ...deployer('HelmRelease', { suspend: true }), metadata: { name: 'api', uid: 'production' } };
  const [[staging], [, production]] = [linksTo(['2']), linksTo(['1', '1'], { release: suspended })];
  expect(inDoubt([staging, production], [staging])).toEqual([production]);
});

const behind = { applier: deployer('Kustomization', { applied: 'b'.repeat(40) }) };

test.each([
  ['Flux has applied it', '1', {}, false, true],
  ['Flux has yet to', '1', behind, false, false],
  ['Flux has, and there is a later commit', '1', behind, true, true],
  ['it has arrived after all', '2', {}, true, false],
  ['someone has set it back', '1', { writtenBy: 'kubectl-set' }, false, false],
])('whether a value is said to reach no container, when %s', (_when, tag, facts, wasFound, expected) => {
  expect(notPropagated(linksTo([tag], facts)[0], wasFound) !== undefined).toBe(expected);
});

test.each([
  ['is pinned', {}, undefined],
  ['was pinned before Flux took its release over', { writtenBy: 'helm' }, undefined],
  ['was pinned under an earlier tool', { writtenBy: ['helm-controller', 'argocd-controller'] }, undefined],
  [
    'may be under an ignore rule',
    { release: { ...deployer('Kustomization'), spec: { ignore: [{ paths: ['/spec'] }] } } },
    'A rule in spec.ignore',
  ],
  ['has a hotfix', { writtenBy: 'kubectl-set' }, 'kubectl-set has set app of Deployment'],
  ['is left alone by Flux', { fluxOptOut: 'reconcile: disabled' }, 'which has reconcile: disabled'],
  ['may belong to a second marked value', { values: ['apiTag', 'workerTag'] }, '2 values of'],
])('the doubt about a container that never had the value, and %s', (_what, facts, cause) => {
  const [linked, other] = linksTo(['2', '1'], facts);
  expect(doubtfulLinks([linked, other], [linked]).get(other)?.cause).toEqual(cause && expect.stringContaining(cause));
});

test('an init container with the value does not account for a second marked value', () => {
  const [api, init, worker] = linksTo(['2', '2', '1'], { values: ['apiTag', 'workerTag'] });
  expect(inDoubt([api, init, worker], [api, init])).toEqual([worker]);
});

test.each([
  ['/spec/template/spec/containers/0/image', 0],
  ['/spec/template', 0],
  ['/spec/template/metadata/annotations', 1],
  ['/spec/template/spec/containers/0/resources', 1],
])('under an ignore rule for %s, %i link ends', (path, ended) => {
  const release = { ...deployer('Kustomization'), spec: { ignore: [{ paths: [path] }] } };
  expect(passedOver(linksTo(['2', '1'], { document: 'Kustomization', release }))).toHaveLength(ended);
});

// biome-ignore format: a table
test.each([
  ['is pinned', ['1'], {}, false],
  ['has the value', ['2'], {}, true],
  ['waits for the commit', ['1'], behind, true],
  ['waits for Helm', ['1'], { release: deployer('HelmRelease', { seen: 0 }) }, true],
  ['may get the value from a ConfigMap at any time', ['1'], { document: 'ConfigMap' }, true],
  ['lacks the value that another got from that ConfigMap', ['2', '1'], { document: 'ConfigMap' }, false],
  ['may get the value from a chart in Git', ['1'], { document: '', applier: deployer('HelmRelease') }, true],
  ['lacks the value that another got from that chart', ['2', '1'], { document: '', applier: deployer('HelmRelease', { applied: '' }) }, false],
])('whether other writers keep off a container that %s', (_what, tags, facts, expected) => {
  const possible = linksTo(tags, facts);
  expect(claimedByMarkers(possible).includes(possible.at(-1))).toBe(expected);
});
