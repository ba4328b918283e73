import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { exec } from '../../sandbox/exec.ts';
import { ensureTools, pathWithTools } from '../../sandbox/tools/install.ts';
import { createServices } from '../../src/clients/services.ts';
import { editedAmong } from '../../src/compat/flux/automation/edited-markers.ts';
import { linksAmong, possibleLinksOf } from '../../src/compat/flux/automation/links.ts';
import { choicesFor, markedImages } from '../../src/compat/flux/automation/marked-images.ts';
import { indexMarkers } from '../../src/compat/flux/automation/marker-index.ts';
import { MarkerTraces } from '../../src/compat/flux/automation/marker-traces.ts';
import { withMissingRenders } from '../../src/compat/flux/automation/missing-renders.ts';
import { renderMarkers } from '../../src/compat/flux/automation/render-markers.ts';
import { absentContainers } from '../../src/compat/flux/automation/traced-render.ts';
import { doubtfulLinks } from '../../src/compat/flux/automation/unlinked.ts';
import { renderFindings } from '../../src/compat/flux/automation/unreached.ts';
import { labelsOf } from '../../src/model/api/flux.ts';
import { renderEnvironment } from '../../src/render/environments/render.ts';
import { scopeOf } from '../../src/render/environments/scope.ts';
import { planFiles } from '../../src/render/plan.ts';
import { chartFiles } from '../support/argocd/files.ts';
import { digest, folderOf, oldDigest } from '../support/files.ts';
import { marked } from '../support/flux/marked.ts';
import { fluxObject, helmRelease, kustomization } from '../support/flux/objects.ts';
import { deployment, workload } from '../support/manifests.ts';
import { serve } from '../support/servers.ts';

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
async function consumersOf(tree, route, deployer, render, context) {
  const { images } = await renderEnvironment(
    tree,
    { path: '.', route },
    { ...(await scopeOf(tree, { images: [] }, undefined, context)), isWorthFetching: () => true },
  );
  return images.flatMap(({ object: { kind, ...named }, container, image, deployedBy: [writer] }) => {
    const labels = writer.kind === 'HelmRelease' ? labelsOf({ kind: writer.kind, metadata: writer }) : {};
    const sources = [{ id: container, image, isAt: ({ containers }) => containers.includes(container) }];
    const object = { metadata: { ...named, uid: named.name, labels } };
    const own = writer.kind === 'HelmRelease' ? { kind: writer.kind, metadata: writer, spec: {} } : deployer;
    return container && kind === 'Deployment' && writer.name !== 'remote'
      ? { resource: { kind }, object, sources, deployer, writer: own, render }
      : [];
  });
}

async function followMarkers(files, { spec = {}, deleted = '', running = {}, references = [], context = {} } = {}) {
  using folder = folderOf(files);
  const deployer = kustomization('apps', 'flux', './apps', { targetNamespace: 'shop', ...spec });
  const route = { kustomizations: [{ object: deployer, readsRepository: true }], references };
  const traces = new MarkerTraces(
    markedImages(await indexMarkers(folder.tree(), '.'), { namespace: 'flux', selected }),
  );
  const choices = choicesFor(traces.images);
  const { render } = await renderMarkers(folder.tree(), { route, traces: traces.changes, choices, context });
  const consumers = (await consumersOf(folder.tree(), route, deployer, render, context)).filter(
    ({ object }) => object.metadata.name !== deleted,
  );
  for (const { object, sources } of consumers) Object.assign(sources[0], running[object.metadata.name]);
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
    deployed,
    needingRender: links.filter(({ needsRender }) => needsRender).map(({ consumer }) => consumer.object.metadata.name),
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

const release = (values, images, more = {}, spec = {}) => ({
  'apps/release.yaml': marked(helmRelease('shop', 'shop', { values, ...spec })),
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
  ['a tag that the chart takes apart', release({ tag: tag() }, { api: `${api}:{{ .Values.tag | trimSuffix \`.0\` }}` }), [`api ${api}:2.0`]],
  ['a container from its base and its overlay', overlay({ images: [{ name: api, newTag: tag() }] }, markedApi), [`api ${api}:2.0.0`, `api ${api}:2.0.0`]],
  ['a container, beside a label and a Job', release({ tag: tag(), podLabels: { version: tag() }, job: tag() }, { api: `${api}:{{ .Values.tag }}` }, { 'charts/api/templates/job.yaml': marked(workload('Job', 'migrate', `${api}:{{ .Values.job }}`)) }), [`api ${api}:2.0.0`]],
  ['a repository with a tag of its own', release({ name: 'r.example/old<flux:api:name>' }, { api: '{{ .Values.name }}:0.5' }), [`api ${api}:0.5`]],
  ["its own cluster's release", release({ tag: tag() }, { api: `${api}:{{ .Values.tag }}` }, { 'apps/remote.yaml': marked(helmRelease('remote', 'shop', { kubeConfig: { secretRef: { name: 'far' } }, values: { tag: tag('canary') } })) }), [`api ${api}:2.0.0`]],
  ['nothing from a label', overlay({}, deployment('api', `${api}:1.0.0`, { metadata: { labels: { version: tag() } } })), []],
])('a marker leads to %s', async (_what, files, links) => {
  expect(await followMarkers(files)).toMatchObject({ links, lagging: [], doubts: [], findings: [] });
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

const withSecret = { valuesFrom: [{ kind: 'Secret', name: 'values' }] };
const byFlux = { managers: ['kustomize-controller'] };
const fromValues = { api: '{{ .Values.name | default `nginx` }}:{{ .Values.tag }}' };

// biome-ignore format: a table
test.each([
  ['a hotfix from a fork', overlay({}, markedApi), { image: 'fork.example/api:1.0.0' }, `${api}:2.0.0`, 1],
  ["a webhook's mirror", overlay({}, markedApi), { image: 'm.example/api:1.0.0', ...byFlux }, 'm.example/api:2.0.0', 0],
  ["a webhook's digest", overlay({}, markedApi), { image: `${api}:1.0.0@${digest}`, ...byFlux }, `${api}:2.0.0`, 0],
  ["a Secret's repository", release({ tag: tag() }, fromValues, {}, withSecret), { image: `${api}:1.0.0` }, `${api}:2.0.0`, 0],
])('where the cluster has %s', async (_what, files, source, wanted, lags) => {
  const { links, lagging, findings } = await followMarkers(files, { running: { api: source } });
  expect([links, lagging.length, findings]).toEqual([[`api ${wanted}`], lags, []]);
});

test('a marked ConfigMap that the render takes from the cluster is followed by its value', async () => {
  const configMap = (version: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'versions', namespace: 'flux' },
    data: { API: version },
  });
  const files = { ...overlay({}, plain('api', `${api}:\${API}`)), 'settings/patch.yaml': marked(configMap(tag())) };
  const spec = { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'versions' }] } };
  const { links } = await followMarkers(files, { spec, references: [{ object: configMap('1.0.0') }] });
  expect(links).toEqual([`api ${api}:2.0.0`]);
});

const sharingTag = { api: `${api}:{{ .Values.tag }}`, worker: `${api}-worker:{{ .Values.tag }}` };
const holdOf = (deployed) =>
  withMissingRenders(deployed, ({ object }) => object.metadata.name === 'worker')[0].unreadable;
const withConsumers = (deployed, change) => deployed.map((one) => ({ ...one, consumers: one.consumers.map(change) }));

test('a marker is held where a render is missing that one of its links needs', async () => {
  const { deployed, needingRender } = await followMarkers(release({ tag: tag() }, sharingTag));
  const unrendered = withConsumers(deployed, (consumer) => ({ ...consumer, render: undefined }));
  expect([needingRender, holdOf(deployed), holdOf(unrendered).reason]).toEqual([
    ['worker'],
    undefined,
    'RenderUnavailable',
  ]);
});

// biome-ignore format: a table
test.each([
  ['the chart refuses the placeholder', release({ tag: tag() }, sharingTag, { 'charts/api/templates/version.yaml': '{{ $_ := semver .Values.tag }}' }), {}, /refuses or alters/],
  ['the chart shortens it', release({ tag: tag() }, { ...sharingTag, worker: `${api}-worker:{{ .Values.tag | trunc 63 }}` }), {}, /refuses or alters/],
  ['a Secret sets the repository', release({ tag: tag() }, sharingTag, {}, withSecret), { worker: { image: 'm.example/api-worker:1.0.0' } }, /such as a Secret's/],
])('a link that needs the render holds its marker once %s', async (_what, files, running, cause) => {
  expect(holdOf((await followMarkers(files, { running })).deployed).cause).toMatch(cause);
});

test.each([
  ['holds no marker', {}, undefined],
  ['does where a Secret may switch it on', withSecret, 'RenderUnavailable'],
])('a container that the render lacks %s', async (_what, spec, reason) => {
  const files = release({ tag: tag() }, sharingTag, {}, spec);
  const { deployed } = await followMarkers(files, { running: { worker: { id: 'old' } } });
  const renamed = withConsumers(deployed, ({ sources, ...consumer }) => ({
    ...consumer,
    sources: sources.map((source) => ({ ...source, isAt: () => true })),
  }));
  expect(holdOf(renamed)?.reason).toBe(reason);
});

test("a chart's hook is not missed once Helm has deleted it", async () => {
  const annotations = { 'helm.sh/hook': 'pre-upgrade', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
  const hook = marked(deployment('puller', sharingTag.api, { metadata: { annotations } }));
  const files = release({ tag: tag() }, { api: sharingTag.api }, { 'charts/api/templates/hook.yaml': hook });
  expect((await followMarkers(files, { deleted: 'puller' })).findings).toEqual([]);
});

test('under a suspended Kustomization, an earlier repository does not pass for a mirror', async () => {
  const running = { api: { image: 'old.example/api:1.0.0', ...byFlux } };
  expect((await followMarkers(overlay({}, markedApi), { running, spec: { suspend: true } })).links).toEqual([
    `api ${api}:2.0.0`,
  ]);
});

test("a release's workload that the cluster lacks is missed", async () => {
  const files = release({ canary: tag(), stable: tag() }, twoTracks);
  expect((await followMarkers(files, { deleted: 'canary' })).findings).toEqual([
    expect.stringContaining('Deployment shop/canary, which is not'),
  ]);
});

test('a tag that a Secret adds to is in doubt, and no fault', async () => {
  const files = release({ tag: tag() }, { api: `${api}:{{ .Values.tag }}{{ .Values.edition }}` }, {}, withSecret);
  const running = { api: { image: `${api}:1.0.0-ee` } };
  expect(await followMarkers(files, { running })).toMatchObject({ links: [], doubts: ['api'], findings: [] });
});

test("a tag that ends in a Secret's variable is not taken from the render", async () => {
  const files = release(
    { tag: tag(), suffix: '$' + '{SUFFIX:=-slim}' },
    { api: `${api}:{{ .Values.tag }}{{ .Values.suffix }}` },
  );
  const spec = { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'variables' }] } };
  const running = { api: { image: `${api}:1.0.0` } };
  expect((await followMarkers(files, { spec, running })).links).toEqual([`api ${api}:2.0.0`]);
});

test('a chart is rendered in the version that Flux has, or that a marker names', async () => {
  const version = (number: string, suffix: string) => ({
    ...chartFiles(number, {}, { api: `${api}:{{ .Values.tag }}{{ if not .Values.plain }}${suffix}{{ end }}` }),
    [`${number}/Chart.yaml`]: { apiVersion: 'v2', name: 'api', version: number },
  });
  using packages = folderOf({ ...version('1.0.0', '-old'), ...version('1.1.0', '-new'), ...version('2.0.0', '-next') });
  await exec('helm', ['package', '1.0.0', '1.1.0', '2.0.0'], { cwd: packages.root });
  await exec('helm', ['repo', 'index', packages.root]);
  using server = await serve(({ url }, response) => response.end(readFileSync(join(packages.root, url))));
  const linksWith = async (declared: string, deployed?: string, values = { tag: tag() }) => {
    const chart = { spec: { chart: 'api', version: declared, sourceRef: { kind: 'HelmRepository', name: 'vendor' } } };
    const files = {
      ...release(values, {}, {}, { chart }),
      'apps/vendor.yaml': marked(fluxObject('HelmRepository', 'vendor', 'shop', { url: server.url })),
    };
    const context = { services: createServices({ actor: 'controller' }), chartVersionOf: () => deployed };
    return (await followMarkers(files, { context })).links;
  };
  expect([await linksWith('1.x'), await linksWith('1.x', '1.0.0'), await linksWith('2.x', '1.0.0')]).toEqual(
    ['new', 'old', 'next'].map((suffix) => [`api ${api}:2.0.0-${suffix}`]),
  );
  expect(await linksWith(tag())).toEqual([`api ${api}:2.0.0-next`]);
  // The chart's version is no image's tag, though a container has the same.
  expect(await linksWith(tag(), undefined, { tag: '1.0.0', plain: true })).toEqual([]);
});

test('an edit that removes a marked digest is an edit of the marker', async () => {
  const entry = { name: api, newTag: '1.0.0', digest: `${oldDigest}<flux:pinned:digest>` };
  using folder = folderOf(overlay({ images: [entry] }, plain('api')));
  const images = markedImages(await indexMarkers(folder.tree(), '.'), { namespace: 'flux', selected });
  const plan = await planFiles(folder.tree(), { path: 'apps', images: [{ image: `${api}:1.1.0` }] }, {});
  expect(editedAmong(images, plan)?.policy).toBe('pinned');
});
