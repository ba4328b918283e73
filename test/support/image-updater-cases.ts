import { chartFiles, inFolder, kustomizeFiles, manifestFiles, plugin } from './argocd/files.ts';
import { deployment } from './manifests.ts';

/** Applications that both Image Updater and Landfall are given, and what each writes for them. */

/** Of a repository's three versions under a strategy, the first runs at the start, and the last is the one to choose. */
export const strategies = {
  semver: { range: ':1.x', tags: ['1.2.0', '1.9.0', '1.10.0'], decoy: '2.0.0' },
  'newest-build': { range: '', tags: ['f00d111', 'c0ffee2', 'abc1234'], decoy: 'fff0000' },
  // Helm would read these as numbers.
  alphabetical: { range: '', tags: ['20240101', '20240201', '20241101'], decoy: '20231231' },
  digest: { range: ':dev', tags: ['dev', 'dev', 'dev'], decoy: 'next' },
};

const idle = { replicas: 0 };
const joined = (key: string, name = 'repository') => `{{ .Values.${key}.${name} }}:{{ .Values.${key}.tag }}`;
const chart = (name: string, values, image = joined('image'), more = {}) =>
  chartFiles(name, values, { [name]: image }, { ...idle, ...more });
const usual = (name: string, { repository, version }, more = {}) =>
  chart(name, { image: { repository, tag: version }, ...more }, joined('image'), {
    metadata: { annotations: { tier: '{{ .Values.tier }}' } },
  });
const kustomized = (name: string, { reference }) => kustomizeFiles(name, [deployment(name, reference, idle)]);
const listed = (name: string, { repository, version }) =>
  chart(
    name,
    { images: [{ repository, tag: version }] },
    '{{ (first .Values.images).repository }}:{{ (first .Values.images).tag }}',
  );

const git = (target?: string) => ({ 'write-back-method': 'git', ...(target && { 'write-back-target': target }) });
const names = (key: string) => ({ 'api.helm.image-name': `${key}.repository`, 'api.helm.image-tag': `${key}.tag` });
const forced = { 'api.force-update': 'true' };
const tier = { name: 'tier', value: 'gold' };
const byPlugin = { plugin: { name: plugin.name } };

/** What is written: blocks of the first `source`, the `override` file, and any other file by its name, as data. */
const parameters = (force: string, pairs, others = []) => ({
  helm: { parameters: [...others, ...Object.entries(pairs).map(([name, value]) => ({ name, value, [force]: true }))] },
});
const inSpec = (pairs, others = []) => ({ source: parameters('forceString', pairs, others) });
const inFile = (pairs, others = []) => ({ override: parameters('forcestring', pairs, others) });
const pair = (key: string, { repository, version }, name = 'repository') => ({
  [`${key}.${name}`]: repository,
  [`${key}.tag`]: version,
});
const entry = (name: string, fields) => ({ 'kustomization.yaml': { resources: [`${name}.yaml`], images: [fields] } });
const theirEntry = ({ repository, tag, digest }, name: string) =>
  entry(name, { name: repository, ...(digest ? { digest } : { newTag: tag }) });
const ourEntry = ({ repository, tag, digest }, name: string) => entry(name, { name: repository, newTag: tag, digest });
const nothing = () => ({});

/**
 * `theirs` is what Image Updater 0.16.0 was seen to write, and `ours` is Landfall's where that is another. Both render
 * the new image and change nothing else, unless `theirsFails`. `ours` is then right alone.
 */
export const cases = {
  helm: {
    files: usual,
    settings: names('image'),
    theirs: (image) => inSpec(pair('image', image)),
    ours: ({ version }) => inSpec({ 'image.tag': version }),
  },
  'helm-unnamed': {
    files: usual,
    settings: git(),
    theirs: (image) => inFile(pair('image', image, 'name')),
    ours: ({ version }) => inFile({ 'image.tag': version }),
  },
  'helm-digest-key': {
    files: (name, { repository }) =>
      chart(
        name,
        { image: { repository, tag: '0', digest: '' } },
        `${joined('image')}{{ with .Values.image.digest }}@{{ . }}{{ end }}`,
      ),
    settings: git(),
    strategy: 'digest',
    startsAs: ({ repository }) => `${repository}:0`,
    theirs: (image) => inFile(pair('image', image, 'name')),
    ours: ({ version }) => inFile({ 'image.tag': version }),
  },
  'helm-name-only': {
    files: usual,
    settings: { 'api.helm.image-name': 'image.repository' },
    theirs: (image) => inSpec(pair('image', image)),
    ours: ({ version }) => inSpec({ 'image.tag': version }),
  },
  'helm-spec': {
    files: (name, { reference }) => chart(name, { image: reference }, '{{ .Values.image }}'),
    settings: { ...git(), 'api.helm.image-spec': 'image' },
    theirs: ({ reference }) => inFile({ image: reference }),
  },
  'helm-others': {
    files: usual,
    source: { helm: { parameters: [tier] } },
    settings: { ...git(), ...names('image') },
    theirs: (image) => inFile(pair('image', image), [{ ...tier, forcestring: false }]),
    ours: ({ version }) => ({ override: { helm: { valuesObject: { image: { tag: version } } } } }),
  },
  'helm-unread-others': {
    files: usual,
    source: { helm: { parameters: [{ name: 'unread', value: 'hush' }] } },
    settings: { ...git(), ...names('image') },
    theirs: (image) => inFile(pair('image', image), [{ name: 'unread', value: 'hush', forcestring: false }]),
    ours: ({ version }) => inFile({ 'image.tag': version }),
  },
  'helm-values': {
    files: (name, image) => ({ ...usual(name, image), ...inFolder(name, { 'prod.yaml': { tier: 'gold' } }) }),
    source: { helm: { valueFiles: ['prod.yaml'] } },
    settings: { ...git('helmvalues:prod.yaml'), ...names('image') },
    theirs: ({ repository, version }) => ({ 'prod.yaml': { tier: 'gold', image: { repository, tag: version } } }),
    ours: ({ version }) => ({ 'prod.yaml': { tier: 'gold', image: { tag: version } } }),
  },
  'helm-indexed': {
    files: listed,
    settings: names('images[0]'),
    theirs: (image) => inSpec(pair('images[0]', image)),
  },
  'helm-indexed-values': {
    files: listed,
    settings: { ...git('helmvalues'), ...names('images[0]') },
    // Releases before 1.0 take the brackets for part of a key.
    theirsFails: true,
    ours: ({ repository, version }) => ({ 'values.yaml': { images: [{ repository, tag: version }] } }),
  },
  'helm-capabilities': {
    files: (name, image) => ({
      ...usual(name, image),
      [`${name}/templates/needs.yaml`]:
        '{{ if not (.Capabilities.APIVersions.Has "argoproj.io/v1alpha1") }}{{ fail "needs Argo CD" }}{{ end }}',
    }),
    theirs: (image) => inSpec(pair('image', image, 'name')),
    ours: ({ version }) => inSpec({ 'image.tag': version }),
  },
  'helm-unrendered': {
    files: usual,
    source: (valuesUrl) => ({ helm: { valueFiles: [valuesUrl] } }),
    theirs: (image) => inSpec(pair('image', image, 'name')),
  },
  'helm-forced-variable': {
    files: (name, { repository, version }) =>
      chart(name, { image: { repository, tag: version } }, 'localhost/operator:1', {
        main: { env: [{ name: 'OPERAND', value: joined('image') }] },
      }),
    settings: forced,
    outcome: 'Unconfirmed',
    theirs: (image) => inSpec(pair('image', image, 'name')),
  },
  'helm-forced-repository': {
    files: (name) => chart(name, { image: { name: 'localhost/placeholder', tag: '0' } }, joined('image', 'name')),
    settings: forced,
    startsAs: () => 'localhost/placeholder:0',
    theirs: (image) => inSpec(pair('image', image, 'name')),
  },
  'helm-hydrated': {
    files: usual,
    layout: (source, name) => ({ drySource: source, syncSource: { targetBranch: name, path: name } }),
    settings: git(),
    // Releases before 1.0 know no hydrator.
    theirsFails: true,
    ours: ({ version }) => inFile({ 'image.tag': version }),
  },
  'multi-source': {
    files: (name, image) => ({ ...usual(name, image), ...inFolder(name, { 'prod.yaml': { tier: 'gold' } }) }),
    layout: ({ repoURL, targetRevision, path }) => [
      { repoURL, targetRevision, path, helm: { valueFiles: [`$values/${path}/prod.yaml`] } },
      { repoURL, targetRevision, ref: 'values' },
    ],
    settings: names('image'),
    theirs: (image) => inSpec(pair('image', image)),
    ours: ({ version }) => inSpec({ 'image.tag': version }),
  },
  kustomize: {
    files: kustomized,
    theirs: ({ reference }) => ({ source: { kustomize: { images: [reference] } } }),
  },
  'kustomize-override': {
    files: kustomized,
    source: { kustomize: { images: ['busybox:1.37'] } },
    settings: git(),
    theirs: ({ reference }) => ({ override: { kustomize: { images: ['busybox:1.37', reference] } } }),
  },
  'kustomize-renamed': {
    files: (name) => kustomized(name, { reference: 'placeholder:0' }),
    settings: { ...git(), 'api.kustomize.image-name': 'placeholder' },
    startsAs: () => 'placeholder:0',
    theirs: ({ reference }) => ({ override: { kustomize: { images: [`placeholder=${reference}`] } } }),
  },
  kustomization: {
    strategy: 'digest',
    files: kustomized,
    settings: git('kustomization'),
    theirs: theirEntry,
    ours: ourEntry,
  },
  'kustomization-renamed': {
    files: (name) => kustomized(name, { reference: 'placeholder:0' }),
    settings: { ...git('kustomization'), 'api.kustomize.image-name': 'placeholder' },
    startsAs: () => 'placeholder:0',
    theirs: ({ repository, tag, digest }, name) =>
      entry(name, { name: 'placeholder', newName: repository, ...(digest ? { digest } : { newTag: tag }) }),
    ours: ({ repository, tag, digest }, name) =>
      entry(name, { name: 'placeholder', newName: repository, newTag: tag, digest }),
  },
  'plugin-kustomization': {
    files: kustomized,
    source: byPlugin,
    settings: git('kustomization'),
    theirs: theirEntry,
    ours: ourEntry,
  },
  'plugin-values': {
    files: usual,
    source: byPlugin,
    settings: { ...git('helmvalues'), ...names('image') },
    // Releases before 1.0 skip a plugin, but for a kustomization.
    theirsFails: true,
    ours: ({ repository, version }) => ({ 'values.yaml': { image: { repository, tag: version } } }),
  },
  'plugin-override': {
    files: usual,
    source: byPlugin,
    settings: { ...git(), ...names('image') },
    outcome: 'Blocked',
    theirs: nothing,
  },
  directory: {
    files: (name, { reference }) => manifestFiles(name, [deployment(name, reference, idle)]),
    outcome: 'Blocked',
    theirs: nothing,
  },
};
