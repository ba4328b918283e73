import { beforeAll, expect, test, vi } from 'vitest';
import { ensureTools, pathWithTools } from '../../sandbox/tools/install.ts';
import { linksAmong, possibleLinksOf } from '../../src/compat/flux/automation/links.ts';
import { markedImages } from '../../src/compat/flux/automation/marked-images.ts';
import { indexMarkers } from '../../src/compat/flux/automation/marker-index.ts';
import { MarkerTraces } from '../../src/compat/flux/automation/marker-traces.ts';
import { renderWithTraces } from '../../src/compat/flux/automation/rendering.ts';
import { absentContainers } from '../../src/compat/flux/automation/traced-render.ts';
import { doubtfulLinks } from '../../src/compat/flux/automation/unlinked.ts';
import { renderFindings } from '../../src/compat/flux/automation/unreached.ts';
import { labelsOf } from '../../src/model/api/flux.ts';
import { renderEnvironment } from '../../src/render/environments/render.ts';
import { scopeOf } from '../../src/render/environments/scope.ts';
import { chartFiles } from '../support/argocd/files.ts';
import { digest, folderOf, oldDigest } from '../support/files.ts';
import { marked } from '../support/flux/marked.ts';
import { helmRelease, kustomization } from '../support/flux/objects.ts';
import { deployment } from '../support/manifests.ts';

/** Where markers lead, by real kustomize and helm. Git has 1.0, and the policies have chosen 2.0 and 3.0. */

beforeAll(async () => {
  await ensureTools(['kustomize', 'helm']);
  vi.stubEnv('PATH', pathWithTools());
  return vi.unstubAllEnvs;
}, 300_000);

const api = 'r.example/api';
const selected = new Map([
  ['api', { name: api, tag: '2.0.0' }],
  ['canary', { name: api, tag: '3.0.0' }],
  ['pinned', { name: api, tag: '2.0.0', digest }],
]);

/** The cluster as Flux leaves it with these files. */
async function consumersOf(tree, route, deployer, render) {
  const { images } = await renderEnvironment(
    tree,
    { path: '.', route },
    await scopeOf(tree, { images: [] }, undefined, {}),
  );
  return images.flatMap(({ object: { kind, ...named }, container, image, deployedBy: [writer] }) => {
    const labels = writer.kind === 'HelmRelease' ? labelsOf({ kind: writer.kind, metadata: writer }) : {};
    const sources = [{ id: container, image, isAt: ({ containers }) => containers.includes(container) }];
    const object = { metadata: { ...named, uid: named.name, labels } };
    const own = writer.kind === 'HelmRelease' ? { kind: writer.kind, metadata: writer, spec: {} } : deployer;
    return container ? { resource: { kind }, object, sources, deployer, writer: own, render } : [];
  });
}

async function followMarkers(files, { deleted = '' } = {}) {
  using folder = folderOf(files);
  const deployer = kustomization('apps', 'flux', './apps', { targetNamespace: 'shop' });
  const route = { kustomizations: [{ object: deployer, readsRepository: true }], references: [] };
  const traces = new MarkerTraces(
    markedImages(await indexMarkers(folder.tree(), '.'), { namespace: 'flux', selected }),
  );
  const render = await renderWithTraces(folder.tree(), traces, route, {});
  const consumers = (await consumersOf(folder.tree(), route, deployer, render)).filter(
    ({ object }) => object.metadata.name !== deleted,
  );
  const absent = absentContainers(render, consumers);
  const deployed = traces.images.map((image) => ({
    image,
    namespaces: [''],
    sync: { deployer },
    traces,
    consumers,
    absent,
  }));
  const possible = possibleLinksOf(deployed);
  const links = linksAmong(possible, () => false);
  const findings = [...renderFindings(deployed, possible).values()];
  return {
    links: links.map(({ consumer, wanted }) => `${consumer.object.metadata.name} ${wanted}`).sort(),
    lagging: links.filter(({ hasValue }) => !hasValue),
    doubts: [...doubtfulLinks(possible, links).keys()].map(({ image }) => image.policy),
    findings: findings.map(({ problem, isRefusal }) => `${isRefusal ? 'False' : 'Unknown'}: ${problem.cause}`),
  };
}

const overlay = (settings, ...objects) => ({
  'apps/kustomization.yaml': marked({ resources: ['../base'], ...settings }),
  'base/kustomization.yaml': 'resources: [all.yaml]\n',
  'base/all.yaml': marked(...objects),
});

const release = (values, images, more = {}) => ({
  'apps/release.yaml': marked(helmRelease('shop', 'shop', { values })),
  ...chartFiles('charts/api', {}, images),
  ...more,
});

const plain = (name: string, image = `${api}:1.0.0`) => deployment(name, image);
const markedApi = deployment('api', `${api}:1.0.0<flux:api>`);
const tag = (policy = 'api') => `1.0.0<flux:${policy}:tag>`;
const twoTracks = { canary: `${api}:{{ .Values.canary }}`, stable: `${api}:{{ .Values.stable }}` };

// biome-ignore format: a table
test.each([
  ["an overlay's mirror", overlay({ images: [{ name: api, newName: 'm.example/copy' }] }, markedApi), ['api m.example/copy:2.0.0']],
  ['a renamed workload, and not one whose name begins alike', overlay({ nameSuffix: '-prod' }, markedApi, plain('api-worker')), [`api-prod ${api}:2.0.0`]],
  ['the target of a patch, whatever the patch is called', { ...overlay({ patches: [{ path: 'patch.yaml', target: { name: 'api' } }] }, plain('api'), plain('web')), 'apps/patch.yaml': marked({ ...markedApi, metadata: { name: 'any' } }) }, [`api ${api}:2.0.0`]],
  ['each repository that shares a tag', release({ tag: tag() }, { api: `${api}:{{ .Values.tag }}`, worker: `${api}-worker:{{ .Values.tag }}` }), [`api ${api}:2.0.0`, `worker ${api}-worker:2.0.0`]],
  ['a tag that the chart adds to', release({ tag: tag() }, { api: `${api}:v{{ .Values.tag }}-slim` }), [`api ${api}:v2.0.0-slim`]],
  ['its own container, where two policies are on one tag', release({ canary: tag('canary'), stable: tag() }, twoTracks), [`canary ${api}:3.0.0`, `stable ${api}:2.0.0`]],
  ['nothing that only has the same tag', release({ canary: tag('canary'), stable: '1.0.0' }, twoTracks), [`canary ${api}:3.0.0`]],
  ['a digest that takes the place of the tag', release({ tag: tag('pinned'), digest: `${oldDigest}<flux:pinned:digest>` }, { api: `${api}@{{ .Values.digest }}` }), [`api ${api}@${digest}`]],
  ['a whole image with its digest', overlay({}, deployment('api', `${api}:1.0.0<flux:pinned>`)), [`api ${api}:2.0.0@${digest}`]],
  ['nothing from a label', overlay({}, deployment('api', `${api}:1.0.0`, { metadata: { labels: { version: tag() } } })), []],
])('a marker leads to %s', async (_what, files, links) => {
  expect(await followMarkers(files)).toEqual({ links, lagging: [], doubts: [], findings: [] });
});

// biome-ignore format: a table
test.each([
  ['a misspelt entry beside a right one', overlay({ images: [{ name: api, newTag: tag() }, { name: `${api}-workers`, newTag: tag() }] }, plain('api'), plain('worker', `${api}-worker:1.0.0`)), /^Unknown: The marker at apps.kustomization.yaml:7 sets no image/],
  ['an overlay that sets the same tag', overlay({ images: [{ name: api, newTag: '1.0.0' }] }, markedApi), /^Unknown: .* Deployment shop.api gets its own from another place/],
  ['a chart that does not read it', release({ tag: tag() }, { api: `${api}:1.0.0` }), /^False: .* its chart puts that in no image/],
  ['a digest with no marker', overlay({ images: [{ name: api, newTag: tag(), digest: oldDigest }] }, plain('api')), /an unmarked digest decides/],
])('a marker is in vain under %s', async (_what, files, finding) => {
  expect((await followMarkers(files)).findings).toEqual([expect.stringMatching(finding)]);
});

test("a value for a part that is switched off is no fault of the chart's", async () => {
  const files = release({ canary: tag('canary'), stable: tag() }, { stable: twoTracks.stable });
  expect(await followMarkers(files)).toMatchObject({ links: [`stable ${api}:2.0.0`], findings: [] });
});

test('a workload that has gone from the cluster is missed', async () => {
  const files = overlay({ images: [{ name: api, newTag: tag() }] }, plain('api'), plain('worker'));
  expect((await followMarkers(files, { deleted: 'worker' })).findings).toEqual([
    expect.stringContaining('Deployment shop/worker, which is not in the cluster'),
  ]);
});

test('without a render of the chart, each of two policies on one tag is checked against both containers', async () => {
  const needsVersion = { 'charts/api/templates/version.yaml': '{{ $_ := semver .Values.stable }}' };
  const { links, doubts } = await followMarkers(
    release({ canary: tag('canary'), stable: tag() }, twoTracks, needsVersion),
  );
  expect([links, doubts]).toEqual([
    [`canary ${api}:3.0.0`, `stable ${api}:3.0.0`],
    ['api', 'api'],
  ]);
});
