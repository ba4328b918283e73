import fc from 'fast-check';
import { expect, test } from 'vitest';
import { annotatedApp } from '../../../test/support/image-updater.ts';
import { rolloutSpecSchema } from '../../model/api/rollout-spec.ts';
import { translate } from './translate.ts';

const defaults = { interval: '2m', commit: {} };
const of = (settings, ...more) =>
  translate(annotatedApp({ 'image-list': 'web=shop/web', ...settings }, ...more), [], defaults);
const digest = `sha256:${'a'.repeat(64)}`;

test.each([
  [
    'web=ghcr.io/acme/web:~1.4, db=postgres:16.x',
    [
      ['web', 'ghcr.io/acme/web', '~1.4'],
      ['db', 'postgres', '16.x'],
    ],
  ],
  [
    'web=shop/web:>=1.2, <2, postgres',
    [
      ['web', 'shop/web', '>=1.2, <2'],
      ['postgres', 'postgres', undefined],
    ],
  ],
  ['nginx', [['nginx', 'nginx', undefined]]],
  ['acme/web:>=1.2 <2', [['web', 'acme/web', '>=1.2 <2']]],
  ['localhost:5000/app:~1', [['app', 'localhost:5000/app', '~1']]],
  ['a = localhost:5000/app', [['a', 'localhost:5000/app', undefined]]],
  [
    'one/app,\r\n  two/app:^2,\n',
    [
      ['app', 'one/app', undefined],
      ['app-2', 'two/app', '^2'],
    ],
  ],
  ['a=nginx:1.x,b=nginx:1.x', [['a', 'nginx', '1.x']]],
])('reads the image-list %j', (list, images) => {
  const { spec, refused, notes } = of({ 'image-list': list });
  expect(spec.images.map(({ name, image, select }) => [name, image, select.semver])).toEqual(images);
  expect([refused, notes]).toEqual([[], []]);
});

test('a tag strategy pins no digest, and adopts what runs', () => {
  expect(of({}).spec).toEqual({
    ...{ target: { kind: 'Application', name: 'shop' }, independent: true, interval: '2m' },
    images: [{ name: 'web', image: 'shop/web', select: { order: 'semver' }, pin: false, adopt: true, optional: true }],
  });
});

test('the digest strategy follows its tag, and pins', () => {
  const { images } = of({
    'image-list': 'web=shop/web:dev',
    'update-strategy': 'Digest',
    'web.force-update': 'true',
  }).spec;
  expect(images).toEqual([{ name: 'web', image: 'shop/web:dev', adopt: true }]);
});

test.each([
  [{ 'web.update-strategy': 'latest' }, { select: { order: 'newest-build' } }],
  [{ 'web.update-strategy': 'NAME' }, { select: { order: 'alphabetical' } }],
  [{ 'update-strategy': 'alphabetical' }, { select: { order: 'alphabetical' } }],
  [{ 'update-strategy': 'alphabetical', 'web.update-strategy': 'newest-build' }, { select: { order: 'newest-build' } }],
  [{ 'allow-tags': 'RegExp:^v[0-9]{1,3}$' }, { select: { allow: '^v[0-9]{1,3}$' } }],
  [{ 'allow-tags': 'regexp:x', 'web.allow-tags': 'any' }, { select: { allow: undefined } }],
  [{ 'web.tag-match': 'regexp:old', 'allow-tags': 'regexp:all' }, { select: { allow: 'old' } }],
  [{ 'web.tag-match': 'regexp:old', 'web.allow-tags': 'regexp:new' }, { select: { allow: 'new' } }],
  [{ 'ignore-tags': 'x', 'web.ignore-tags': 'latest, *-rc? ' }, { select: { ignore: ['latest', '*-rc?'] } }],
  [{ 'web.platforms': 'linux/arm64' }, { select: { platforms: ['linux/arm64'] } }],
  [{ 'pull-secret': 'pullsecret:argocd/pull' }, { credentials: { secretRef: { name: 'pull' } } }],
  [{ 'web.pull-secret': 'secret:argocd/s#creds' }, { credentials: { secretRef: { name: 's', key: 'creds' } } }],
  [{ 'web.pull-secret': 'ext:/scripts/ecr.sh' }, { credentials: { script: '/scripts/ecr.sh' } }],
  [{ 'web.pull-secret': 'env:HUB' }, { credentials: { env: 'HUB' } }],
  [
    { 'web.helm.image-name': 'a.repo', 'web.helm.image-tag': 'a[0].tag' },
    { at: { helm: { repository: 'a.repo', tag: 'a[0].tag' } } },
  ],
  [{ 'web.helm.image-tag': 'notes.example\\.com/tag' }, { at: { helm: { tag: 'notes.example\\.com/tag' } } }],
  [{ 'web.helm.image-name': 'a.repo' }, { at: { helm: { repository: 'a.repo', tag: 'image.tag' } } }],
  [{ 'web.helm.image-spec': 'image', 'web.helm.image-tag': 'tag' }, { at: { helm: { image: 'image' } } }],
  [{ 'web.kustomize.image-name': 'old/web:1' }, { at: { kustomize: { name: 'old/web' } } }],
  [{ 'image-list': 'shop/web=shop/web', 'shop_web.update-strategy': 'name' }, { select: { order: 'alphabetical' } }],
])('carries %j over', (settings, image) => {
  expect(of(settings)).toMatchObject({ spec: { images: [image] }, refused: [], notes: [] });
});

test.each([
  [{ 'write-back-method': 'git:repocreds' }, {}],
  [{ 'write-back-method': 'git:secret:argocd/push' }, { secretRef: { name: 'push' } }],
  [{ 'write-back-method': 'git:secret:push' }, { secretRef: { name: 'push' } }],
  [{ 'git-repository': 'git@example.com:shop/deploy.git' }, { repository: 'git@example.com:shop/deploy.git' }],
  [{ 'git-branch': 'main' }, { branch: 'main' }],
  [{ 'git-branch': ':next' }, { pushBranch: 'next' }],
  [
    { 'git-branch': 'main:up{{range $i := .Images}}-{{$i.NewTag}}{{end}}' },
    { branch: 'main', pushBranch: 'up{{range $i := .Images}}-{{$i.NewTag}}{{end}}' },
  ],
  [{ 'write-back-target': 'helmvalues' }, { file: 'values.yaml' }],
  [{ 'write-back-target': 'helmvalues:../prod.yaml' }, { file: '../prod.yaml' }],
  [{ 'write-back-target': 'helmvalues:/env/prod.yaml' }, { file: '/env/prod.yaml' }],
  [{ 'write-back-target': 'kustomization' }, { file: '.' }],
  [{ 'write-back-target': 'kustomization:../../base' }, { file: '../../base' }],
  [{ 'write-back-target': 'env/prod.yaml' }, { file: '/env/prod.yaml' }],
])('writes to Git with %j', (settings, git) => {
  const { spec, notes } = of({ 'write-back-method': 'git', ...settings });
  expect([spec.git, notes]).toEqual([git, []]);
});

const byDigest = { 'web.update-strategy': 'digest' };

test.each([
  [{ 'image-list': 'web=Shop/Web' }, 'InvalidReference', /image-list .*lowercase/],
  [{ 'image-list': 'web=shop/web:dev' }, 'InvalidSetting', /takes a version range.*web\.update-strategy=digest/],
  [{ 'image-list': 'web=shop/web:~~1' }, 'InvalidSetting', /image-list of Application shop cannot be used/],
  [{ ...byDigest, 'image-list': 'web=shop/web:~1' }, 'InvalidSetting', /follows one tag/],
  [
    { ...byDigest, 'image-list': 'web=shop/web:dev', 'ignore-tags': 'd*' },
    'NoTagMatches',
    /annotation ignore-tags .* rules out dev/,
  ],
  [{ 'web.allow-tags': '^v1' }, 'InvalidSetting', /web\.allow-tags=regexp:\^v1'/],
  [{ 'web.allow-tags': 'regexp:(?!x)' }, 'InvalidSetting', /lookaround/],
  [{ 'web.platforms': 'arm64' }, 'InvalidSetting', /web\.platforms/],
  [{ 'pull-secret': 'pullsecret:other/pull' }, 'Forbidden', /other\/pull, outside namespace argocd/],
  [{ 'pull-secret': 'me:hunter2' }, 'InvalidSetting', /^(?!.*hunter2).*four forms/],
  [{ 'write-back-method': 'gti' }, 'InvalidSetting', /Did you mean git\?/],
  [{ 'write-back-method': 'git:secret:other/push' }, 'Forbidden', /git:secret:argocd\/push/],
  [{ 'write-back-method': 'git', 'git-branch': 'a:b:c' }, 'InvalidSetting', /git-branch/],
  [{ 'write-back-method': 'git', 'git-branch': ':{{.Nope}}' }, 'InvalidSetting', /git-branch.*Nope/],
  [
    { 'write-back-method': 'git', 'write-back-target': 'helmvalue:a.yaml' },
    'InvalidSetting',
    /Did you mean helmvalues/,
  ],
  [
    { 'write-back-method': 'git', 'write-back-target': 'a/kustomization.yaml' },
    'InvalidSetting',
    /=kustomization:\/a$/,
  ],
])('refuses %j, and writes nothing', (settings, reason, words) => {
  const { spec, refused } = of(settings);
  expect(refused).toMatchObject([{ name: 'web', reason }]);
  expect(`${refused[0].cause} ${refused[0].fix}`).toMatch(words);
  expect(spec).toMatchObject({ dryRun: true, images: [{ name: 'web' }] });
});

test.each([
  [{ 'web.update-strategy': 'newest' }, /semver is used/],
  [{ 'web.allow-tag': 'regexp:x' }, /no such setting. Did you mean web\.allow-tags/],
  [{ 'wbe.allow-tags': 'regexp:x' }, /no alias wbe/],
  [{ 'helm.image-tag': 'tag' }, /needs an alias/],
  [{ 'ignore-tags': '[' }, /matches no tag/],
  [{ 'force-update': 'yes' }, /counts as false/],
  [{ 'web.platforms': 'linux/amd64,linux/arm64' }, /each node/],
  [{ 'git-branch': 'main' }, /the method is argocd/],
  [{ 'image-list': `web=shop/web:1.x@${digest}` }, /a digest, which has no effect/],
  [{ 'image-list': 'web=shop/web:1.x', 'update-strategy': 'latest' }, /newest-build strategy does not read/],
])('goes on with %j, and says what has no effect', (settings, cause) => {
  const { spec, refused, notes } = of(settings);
  expect([spec.dryRun, refused]).toEqual([undefined, []]);
  expect(notes).toEqual([{ reason: 'SettingIgnored', cause: expect.stringMatching(cause), fix: expect.any(String) }]);
});

test('digest with no tag names the running one, in a command that keeps the other images', () => {
  const status = { summary: { images: [`shop/web@${digest}`, 'docker.io/shop/web:dev', 'postgres:16'] } };
  const { refused, spec } = of({ ...byDigest, 'image-list': 'db=postgres, web=shop/web' }, {}, { status });
  expect(refused[0].fix).toBe(
    'Add :dev, the tag that is running: kubectl -n argocd annotate applications.argoproj.io shop --overwrite argocd-image-updater.argoproj.io/image-list=db=postgres,web=shop/web:dev',
  );
  expect(spec.images.map(({ name }) => name)).toEqual(['db']);
});

test('values where key names belong are explained', () => {
  const { refused } = of({ 'web.helm.image-name': 'registry.example.com/shop/web', 'web.helm.image-tag': '2.90.0' });
  expect(refused[0].cause).toMatch(
    /image-name .* holds a repository.*image-tag .* holds a version, 2\.90\.0.*name of a value/,
  );
  expect(refused[0].fix).toMatch(/web\.helm\.image-name- .*web\.helm\.image-tag-$/);
});

test('a downgrade needs an annotation of its own', () => {
  const app = annotatedApp({ 'image-list': 'web=shop/web' });
  app.metadata.annotations['landfall.dev/allow-downgrade'] = 'true';
  expect(translate(app, [], defaults).spec.images[0].select.allowDowngrade).toBe(true);
});

test('settings with no image-list make no rollout, and are reported', () => {
  const { spec, notes } = translate(annotatedApp({ 'images-list': 'web=shop/web' }), [], defaults);
  expect([spec, notes[0].cause]).toEqual([undefined, expect.stringContaining('Did you mean image-list?')]);
});

test('any text gives a rollout that the API server takes, and no crash', () => {
  const keys = [
    'image-list',
    'web.allow-tags',
    'ignore-tags',
    'web.platforms',
    'git-branch',
    'write-back-target',
    'pull-secret',
  ];
  const text = fc.string({ unit: fc.constantFrom(...'aw1=:,/@[*{ ', 'web', 'regexp:', 'x'.repeat(300)), maxLength: 8 });
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom(...keys), text), (settings) => {
      const { spec } = of({ 'write-back-method': 'git', ...settings });
      if (spec) rolloutSpecSchema.parse(spec);
    }),
    { seed: 6, numRuns: 150 },
  );
});

test.each([
  [{}, { chart: 'web' }, { helm: { repository: 'image.name', tag: 'image.tag' } }],
  [{ 'web.helm.image-tag': 'tag' }, { chart: 'web' }, undefined],
  [{}, { directory: { recurse: true } }, undefined],
])('with %j, the fallback for the source %j is %j', (settings, source, fallback) => {
  const { spec } = of(settings, {}, { spec: { source: { repoURL: 'a', ...source } } });
  expect(spec.images[0].fallback).toEqual(fallback);
});

const toGit = { 'write-back-method': 'git', 'web.helm.image-tag': 'tag' };

test.each([
  [{}, undefined, ['WriteHasNoEffect']],
  [toGit, { summary: { images: ['shop/web:1'] } }, ['WriteHasNoEffect']],
  [toGit, { summary: { images: ['shop/api:1'] } }, []],
  [{ ...toGit, 'write-back-target': 'helmvalues' }, undefined, []],
  [{ ...toGit, 'write-back-target': 'kustomization' }, undefined, []],
])("a plugin's image with %j and the status %j is refused with %j", (settings, status, reasons) => {
  const { refused } = of(settings, {}, { spec: { source: { repoURL: 'a', plugin: {} } }, status });
  expect(refused.map(({ reason }) => reason)).toEqual(reasons);
});
