import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { ensureTools, toolPath } from '../../sandbox/tools/install.ts';
import { createServices } from '../../src/clients/services.ts';
import { api, chartOf, deploymentText, folderOf, inFolder, problemFrom } from '../support/files.ts';
import { Origin } from '../support/git.ts';
import { rolloutTo } from '../support/git-writer.ts';

beforeAll(() => ensureTools(['git']), 300_000);

function keepOnPath(folder: string, ...programs: string[]) {
  const bin = join(folder, 'bin');
  mkdirSync(bin);
  for (const program of programs) symlinkSync(toolPath(program), join(bin, program));
  vi.stubEnv('PATH', bin);
  onTestFinished(() => void vi.unstubAllEnvs());
}

const naming = (program: string, reason: string) => ({
  reason,
  cause: expect.stringContaining(`${program} is not on PATH`),
  fix: expect.stringMatching(new RegExp(`^Install ${program} \\(.*\\), and put it on PATH\\.$`)),
});

const signedBy = (signing) => ({ signing });

test.for([
  ['git', 'a push', {}],
  ['ssh', 'an SSH URL', { url: 'ssh://git@127.0.0.1/shop.git' }],
  ['ssh-keygen', 'an SSH signature', signedBy({ privateKey: '-----BEGIN OPENSSH PRIVATE KEY-----' })],
  ['gpg', 'an OpenPGP key', signedBy({ privateKey: '-----BEGIN PGP PRIVATE KEY BLOCK-----' })],
  ['gpg', "a key's ID", signedBy({ format: 'openpgp', key: 'ABCD' })],
])('without %s, %s is refused by that name', async ([program, , destination]) => {
  using origin = new Origin({ 'api.txt': 'api:1' });
  keepOnPath(origin.folder, ...(program === 'git' ? [] : ['git']));
  for (const actor of ['controller', 'person']) {
    const rollout = rolloutTo({ url: origin.path, ...destination }, { services: createServices({ actor }) });
    expect(await problemFrom(rollout.write('api:2'))).toEqual(naming(program, 'ProgramMissing'));
  }
  expect(origin.read('api.txt')).toBe('api:1');
});

const images = [`${api}:2`];
const target = { kind: 'Deployment', name: 'api', namespace: 'staging' };
const base = {
  'base/app.yaml': deploymentText('api', `${api}:1`),
  'base/kustomization.yaml': { resources: ['app.yaml'] },
};
const overlays = {
  ...base,
  'staging/kustomization.yaml': { namespace: 'staging', resources: ['../base'] },
  'prod/kustomization.yaml': { namespace: 'prod', resources: ['../base'], images: [{ name: api, newTag: '1' }] },
};
const twin = { namespace: 'staging', resources: ['../base'] };
const twins = { ...base, 'blue/kustomization.yaml': twin, 'green/kustomization.yaml': twin };
const application = (values) => ({
  ...inFolder('shop', chartOf({ repository: api, build: '0' }, '{{ .Values.repository }}:{{ .Values.build }}')),
  'app.yaml': {
    ...{ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: { name: 'api' } },
    spec: { source: { repoURL: 'https://git.example.com/shop.git', path: 'shop', helm: { valuesObject: values } } },
  },
});

test.for([
  ['kustomize', 'whether another overlay moves', overlays, { path: 'base', target }],
  ['kustomize', 'which overlay is deployed', twins, { target }],
  ['helm', "whether an Application's chart has the image", application({ build: '1' }), { path: 'app.yaml' }],
])('without %s, there is no verdict on %s', async ([program, , files, request]) => {
  using folder = folderOf(files);
  keepOnPath(folder.root);
  expect(await problemFrom(folder.plan({ images, ...request }))).toEqual(naming(program, 'RenderUnavailable'));
});

test.for([
  ['kustomize', 'an overlay', overlays, 'prod', 'RenderUnavailable'],
  ['kustomize', "a base's manifest", overlays, 'base/app.yaml', 'ProgramMissing'],
  [
    'helm',
    "an Application's values",
    application({ image: { repository: api, tag: '1' } }),
    'app.yaml',
    'RenderUnavailable',
  ],
])('without %s, the edit of %s has a warning that says so', async ([program, , files, path, reason]) => {
  using folder = folderOf(files);
  keepOnPath(folder.root);
  const { edits, provedBy, warnings } = await folder.plan({ images, path });
  expect([edits.length, provedBy]).toEqual([1, undefined]);
  expect(warnings).toContainEqual(naming(program, reason));
});

test('plain manifests need no program', async () => {
  using folder = folderOf({ 'app.yaml': base['base/app.yaml'] });
  keepOnPath(folder.root);
  expect(await folder.plan({ images })).toMatchObject({ edits: [{ to: `${api}:2` }], warnings: [] });
  expect((await problemFrom(folder.plan({ images: ['other:2'] }))).reason).toBe('ImageNotInTarget');
});
