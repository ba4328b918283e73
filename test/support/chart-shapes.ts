import { api, chartOf, deploymentText, digest, inFolder, oldDigest, web } from './files.ts';

export const usual = '{{ .Values.image.repository }}:{{ .Values.image.tag }}';
const withDigest = `${usual}{{ with .Values.image.digest }}@{{ . }}{{ end }}`;
export const image = { repository: api, tag: '1.0.0' };
export const pinned = `${api}:1.10@${digest}`;
export const labelled = (expression: string) => ({
  'app.yaml': deploymentText('api', `"${expression}"`, { labels: 'version: {{ .Values.image.tag | quote }}' }),
});
export const two = (first: string, second: string) => ({
  'api.yaml': deploymentText('api', `"${first}"`),
  'web.yaml': deploymentText('web', `"${second}"`),
});
const helper = `{{- define "common.image" -}}
{{- $registry := default .root.registry ((.global).imageRegistry) -}}
{{- if .root.digest }}{{ printf "%s/%s@%s" $registry .root.repository .root.digest }}
{{- else }}{{ printf "%s/%s:%s" $registry .root.repository (.root.tag | toString) }}{{ end -}}
{{- end -}}`;
const withHelper = chartOf(
  {
    global: { imageRegistry: '' },
    image: { registry: 'registry.example.com', repository: 'shop/api', tag: '1.0.0', digest: '' },
  },
  {
    '_images.tpl': helper,
    'app.yaml': deploymentText(
      'api',
      '{{ include "common.image" (dict "root" .Values.image "global" .Values.global) }}',
    ),
  },
);
const umbrella = (values, inner, dependency = {}) => ({
  ...chartOf(values, {}, { dependencies: [{ name: 'backend', version: '1.0.0', ...dependency }] }),
  ...inFolder('charts/backend', inner),
});
const backend = (values, expression: string) => chartOf(values, expression, { name: 'backend' });
export const shared = chartOf(
  { tag: '1.0.0', api, web },
  two('{{ .Values.api }}:{{ .Values.tag }}', '{{ .Values.web }}:{{ .Values.tag }}'),
);

/** `runs` is what the Deployment api then has, where that is not the first of `images`. */
export const shapes = [
  { shape: 'repository and tag', files: chartOf({ image }, usual), writes: { 'image.tag': `1.10@${digest}` } },
  {
    shape: 'a helper with a registry, where a digest hides the tag',
    files: withHelper,
    writes: { 'image.tag': '1.10', 'image.digest': digest },
    runs: `${api}@${digest}`,
  },
  {
    shape: 'a registry, with a move to another',
    files: withHelper,
    images: [{ image: 'ghcr.io/other/api:2', replaces: api }],
    writes: { 'image.registry': 'ghcr.io', 'image.repository': 'other/api', 'image.tag': '2' },
  },
  {
    shape: 'one whole string',
    files: chartOf({ artifact: `${api}:1.0.0` }, '{{ .Values.artifact }}'),
    writes: { artifact: pinned },
  },
  {
    shape: 'a whole string behind a global registry',
    files: chartOf(
      { global: { hub: 'registry.example.com' }, image: 'shop/api:1' },
      '{{ .Values.global.hub }}/{{ .Values.image }}',
    ),
    writes: { image: `shop/api:1.10@${digest}` },
  },
  {
    shape: 'appVersion as the default of a value that values.yaml lacks',
    files: chartOf({}, `${api}:{{ .Values.appTag | default .Chart.AppVersion }}`),
    writes: { appTag: `1.10@${digest}` },
  },
  {
    shape: 'the tag as a label, and a digest value with no default',
    files: chartOf({ image }, labelled(withDigest)),
    writes: { 'image.tag': '1.10', 'image.digest': digest },
  },
  {
    shape: 'a digest without its algorithm',
    files: chartOf(
      { image: { ...image, sha: '' } },
      labelled(`${usual}{{ with .Values.image.sha }}@sha256:{{ . }}{{ end }}`),
    ),
    writes: { 'image.tag': '1.10', 'image.sha': digest.slice(7) },
  },
  {
    shape: 'an old digest, and no new one',
    files: chartOf({ image: { ...image, digest: oldDigest } }, withDigest),
    images: [`${api}:1.10`],
    writes: { 'image.tag': '1.10', 'image.digest': '' },
  },
  {
    shape: 'a digest value that no template reads',
    files: chartOf({ image: { ...image, digest: '' } }, usual),
    writes: { 'image.tag': `1.10@${digest}` },
  },
  {
    shape: 'image.tag as a decoy',
    files: chartOf({ image, server: { build: '0.7.1' } }, '{{ .Values.image.repository }}:{{ .Values.server.build }}'),
    writes: { 'server.build': `1.10@${digest}` },
  },
  {
    shape: 'text around the tag',
    files: chartOf({ version: 1.9 }, `${api}:v{{ .Values.version }}-alpine`),
    images: [`${api}:v1.10-alpine`],
    writes: { version: '1.10' },
  },
  {
    shape: 'a subchart under an alias',
    files: umbrella({}, backend({ image }, usual), { alias: 'main' }),
    writes: { 'main.image.tag': `1.10@${digest}` },
  },
  {
    shape: "a global that overrides a subchart's tag",
    files: umbrella(
      { global: { release: '1.1.0' } },
      backend({ image }, '{{ .Values.image.repository }}:{{ .Values.global.release | default .Values.image.tag }}'),
    ),
    writes: { 'global.release': `1.10@${digest}` },
  },
  {
    shape: 'a global for two images, each with a value of its own',
    files: chartOf(
      { global: { tag: '1.0.0' }, api: { tag: '' }, web: { tag: '' } },
      two(
        `${api}:{{ .Values.api.tag | default .Values.global.tag }}`,
        `${web}:{{ .Values.web.tag | default .Values.global.tag }}`,
      ),
    ),
    writes: { 'api.tag': `1.10@${digest}` },
  },
  { shape: 'one tag for two images that agree', files: shared, images: [`${api}:2`, `${web}:2`], writes: { tag: '2' } },
  {
    shape: 'one tag for two images',
    files: shared,
    images: [`${api}:2`],
    writes: { tag: '2' },
    warns: ['AlsoChanges'],
  },
  {
    shape: 'an override for each component that values.yaml does not show',
    files: chartOf(
      { tag: '1.0.0', components: { api: { port: 1 }, web: { port: 2 } } },
      {
        'apps.yaml': `{{ range $name, $own := .Values.components }}\n---\n${deploymentText('{{ $name }}', `${api}:{{ ($own.imageOverride).tag | default (printf "%s-%s" $.Values.tag $name) }}`)}{{ end }}`,
      },
    ),
    images: [`${api}:1.1.0-api`],
    writes: { 'components.api.imageOverride.tag': '1.1.0-api' },
    warns: ['ImageLeftAlone'],
  },
  {
    shape: 'a list, and a worker that is switched off with a bare no',
    files: chartOf(
      `apps:\n  - {name: web, image: "${web}:1"}\n  - {name: api, image: "${api}:1"}\nworker:\n  enabled: no\n  image: ${api}:1\n`,
      {
        'apps.yaml': `{{ range .Values.apps }}\n---\n${deploymentText('{{ .name }}', '{{ .image }}')}{{ end }}`,
        'worker.yaml': `{{ if .Values.worker.enabled }}\n${deploymentText('worker', '{{ .Values.worker.image }}')}{{ end }}`,
      },
    ),
    writes: { 'apps[1].image': pinned },
  },
  {
    shape: 'a schema that refuses markers, and a version check',
    files: {
      ...chartOf(
        { flavour: 'api', build: '1.0.0', pinSha: '' },
        '{{ if semverCompare ">=1" .Values.build }}registry.example.com/shop/{{ .Values.flavour }}:{{ .Values.build }}{{ with .Values.pinSha }}@{{ . }}{{ end }}{{ end }}',
      ),
      'values.schema.json': JSON.stringify({ properties: { flavour: { enum: ['api', 'web'] } } }),
    },
    writes: { build: '1.10', pinSha: digest },
  },
  {
    shape: 'a tag that is required, and empty',
    files: chartOf(
      { image: { repository: api, tag: '' } },
      '{{ .Values.image.repository }}:{{ required `give a tag` .Values.image.tag }}',
    ),
    writes: { 'image.tag': `1.10@${digest}` },
  },
  {
    shape: 'a Job that has the tag in its name',
    files: chartOf(
      { image },
      {
        'app.yaml': deploymentText('api', `"${usual}"`),
        'job.yaml': `apiVersion: batch/v1\nkind: Job\nmetadata: {name: "migrate-{{ .Values.image.tag }}"}\nspec: {template: {spec: {containers: [{name: job, image: "${usual}"}]}}}`,
      },
    ),
    images: [`${api}:1.10`],
    writes: { 'image.tag': '1.10' },
  },
  {
    shape: 'a named tag that is a label, beside a digest value',
    files: chartOf({ image }, labelled(withDigest)),
    images: [{ image: pinned, at: { helm: { tag: 'image.tag' } } }],
    writes: { 'image.tag': '1.10', 'image.digest': digest },
  },
].map((row) => ({ images: [pinned], warns: [], ...row }));
