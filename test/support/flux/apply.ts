import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { exec } from '../../../sandbox/exec.ts';
import { pathWithTools } from '../../../sandbox/tools/install.ts';
import { pathOf } from '../../../src/clients/kube/resource.ts';

/** How the stand-in builds and applies objects. It shares no code with Landfall's rendering, which it is there to contradict. */

export const run = (cwd: string, command: string, args: string[]) =>
  exec(command, args, { cwd, env: { PATH: pathWithTools(), HOME: cwd, GIT_CONFIG_NOSYSTEM: '1' } });

export const objectsIn = (text: string) =>
  parseAllDocuments(text)
    .map((one) => one.toJS())
    .filter((object) => object?.kind);

function resourcesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) return entry.name.endsWith('.yaml') ? [path] : [];
    return readdirSync(path).includes('kustomization.yaml') ? [path] : resourcesUnder(path);
  });
}

/** Lays the Kustomization's own settings over the folder's, in a copy of the checkout. */
export async function buildKustomization(scratch: string, checkout: string, spec, variables) {
  const root = mkdtempSync(join(scratch, 'build-'));
  await run(root, 'cp', ['-R', `${checkout}/.`, '.']);
  const folder = join(root, spec.path ?? '.');
  const file = join(folder, 'kustomization.yaml');
  const own = readdirSync(folder).includes('kustomization.yaml')
    ? parse(readFileSync(file, 'utf8'))
    : { resources: resourcesUnder(folder).map((path) => relative(folder, path)) };
  const { images = [], patches = [], targetNamespace: namespace = own.namespace } = spec;
  const kept = (own.images ?? []).filter(({ name }) => !images.some((entry) => entry.name === name));
  const laid = { namespace, images: [...kept, ...images], patches: [...(own.patches ?? []), ...patches] };
  writeFileSync(file, JSON.stringify({ ...own, ...laid }));
  const text = await run(folder, 'kustomize', ['build', '--load-restrictor=LoadRestrictionsNone', '.']);
  return objectsIn(spec.postBuild ? text.replace(/\$\{(\w+)\}/g, (_all, name) => variables[name] ?? '') : text);
}

export function labelled({ apiVersion, metadata }, object) {
  const [prefix] = apiVersion.split('/');
  const labels = {
    ...object.metadata.labels,
    [`${prefix}/name`]: metadata.name,
    [`${prefix}/namespace`]: metadata.namespace,
  };
  return { ...object, metadata: { ...object.metadata, labels } };
}

/** Applies on the server, with the deployer's labels. Gives the inventory. */
export async function applyAll(site, deployer, objects, namespace = deployer.metadata.namespace) {
  const query = { fieldManager: `${deployer.apiVersion.split('.')[0]}-controller`, force: 'true' };
  const entries = [];
  for (const object of objects) {
    const resource = await site.resource(`${object.apiVersion}/${object.kind}`);
    const metadata = { namespace, ...labelled(deployer, object).metadata };
    const path = pathOf(resource, metadata.namespace, metadata.name);
    const request = { verb: 'patch', method: 'PATCH', resource, path, contentType: 'application/apply-patch+yaml' };
    const live = await site.api.get(resource, metadata);
    const isLeft = live?.metadata.annotations?.[`${deployer.apiVersion.split('/')[0]}/reconcile`] === 'disabled';
    if (!isLeft) await site.api.json({ ...request, query, body: { ...object, metadata } });
    const [version, group = ''] = object.apiVersion.split('/').reverse();
    entries.push({ id: [metadata.namespace, metadata.name, group, object.kind].join('_'), v: version });
  }
  return { entries };
}
