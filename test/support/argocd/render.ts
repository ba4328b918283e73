import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { exec } from '../../../sandbox/exec.ts';
import { pathWithTools } from '../../../sandbox/tools/install.ts';
import { isRecord } from '../../../src/base/json.ts';
import { plugin } from './files.ts';

/** The stand-in's repo server. It shares no code with Landfall's rendering, which it is there to contradict. */

const run = (cwd: string, command: string, args: string[], env = {}) =>
  exec(command, args, { cwd, env: { PATH: pathWithTools(), HOME: cwd, GIT_CONFIG_NOSYSTEM: '1', ...env } });

async function checkOut(scratch: string, { repoURL, chart, targetRevision }, logins) {
  const root = mkdtempSync(join(scratch, 'source-'));
  const login = logins.find(({ url, username }) => username && repoURL.startsWith(url));
  if (chart) {
    const flags = login ? ['--username', login.username, '--password', login.password] : [];
    const place = repoURL.includes('://') ? ['--repo', repoURL, chart] : ['--plain-http', `oci://${repoURL}/${chart}`];
    await run(root, 'helm', ['pull', '--untar', '--version', targetRevision, ...flags, ...place]);
    return { root, revision: `${parse(readFileSync(join(root, chart, 'Chart.yaml'), 'utf8')).version}` };
  }
  const url = login ? repoURL.replace('://', `://${login.username}:${login.password}@`) : repoURL;
  const submodules = '[ ! -f .gitmodules ] || git -c remote.origin.url="$0" submodule -q update --init --recursive';
  const script = `git init -q --template= && git fetch -q "$0" "$1" && git checkout -q FETCH_HEAD && (${submodules}) && cat .git/HEAD`;
  return { root, revision: (await run(root, 'sh', ['-c', script, url, targetRevision || 'HEAD'])).trim() };
}

function merged(base, patch) {
  if (!isRecord(patch)) return patch;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(patch).map(([key, item]) => [key, merged(base?.[key], item)])),
  };
}

function helmTemplate({ metadata, spec }, helm, folder: string, root: string, { refs, capabilities }) {
  const { valueFiles = [], parameters = [], valuesObject, values = '' } = helm;
  const inline = join(root, '.inline-values');
  writeFileSync(inline, valuesObject ? JSON.stringify(valuesObject) : values);
  const files = valueFiles
    .map((file) => file.replace(/^\//, `${root}/`).replace(/^\$([\w-]+)/, (_all, ref) => refs[ref]))
    .filter((file) => !helm.ignoreMissingValueFiles || existsSync(file.startsWith('/') ? file : join(folder, file)));
  return run(folder, 'helm', [
    ...['template', helm.releaseName ?? metadata.name, '.', '--namespace', spec.destination.namespace],
    ...capabilities,
    ...[...files, inline].flatMap((file) => ['--values', file]),
    ...parameters.flatMap(({ name, value = '', forceString, forcestring }) => [
      forceString || forcestring ? '--set-string' : '--set',
      `${name}=${value.replaceAll(',', '\\,')}`,
    ]),
  ]);
}

async function generate(app, declared, root: string, shared) {
  if (declared.ref && !declared.path && !declared.chart) return { type: '', text: '' };
  const folder = join(root, declared.chart ?? declared.path ?? '.');
  const has = (name: string) => existsSync(join(folder, name));
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  const source = ['.argocd-source.yaml', `.argocd-source-${app.metadata.name}.yaml`]
    .filter(has)
    .map((name) => parse(read(name)))
    .reduce(merged, declared);
  const types = ['kustomize', 'helm', 'directory', 'plugin'].filter((type) => source[type]);
  if (types.length > 1) throw new Error(`multiple application sources defined: ${types}`);
  if (source.plugin) {
    const env = Object.fromEntries((source.plugin.env ?? []).map(({ name, value }) => [`ARGOCD_ENV_${name}`, value]));
    return { type: 'Plugin', text: await run(folder, 'sh', ['-c', plugin.script], env) };
  }
  if (source.helm || (!source.kustomize && has('Chart.yaml')))
    return { type: 'Helm', text: await helmTemplate(app, source.helm ?? {}, folder, root, shared) };
  if (source.kustomize || has('kustomization.yaml')) {
    const { images = [], namePrefix } = source.kustomize ?? {};
    if (namePrefix) await run(folder, 'kustomize', ['edit', 'set', 'nameprefix', '--', namePrefix]);
    if (images.length > 0) await run(folder, 'kustomize', ['edit', 'set', 'image', ...images]);
    return { type: 'Kustomize', text: await run(folder, 'kustomize', ['build', '.']) };
  }
  const manifests = readdirSync(folder).filter((name) => /\.(ya?ml|json)$/.test(name));
  return { type: 'Directory', text: manifests.map(read).join('\n---\n') };
}

/** Helm's flags for the cluster's version and APIs. */
export async function capabilityFlags(sandbox) {
  const [version, apis] = await Promise.all([
    sandbox.kubectl(['get', '--raw', '/version']),
    sandbox.kubectl(['api-versions']),
  ]);
  return ['--kube-version', JSON.parse(version).gitVersion, '--api-versions', apis.trim().split('\n').join(',')];
}

/** Gives the objects of all the sources, and each source's revision and type. */
export async function renderApplication(app, scratch: string, logins, capabilities = []) {
  const sources = app.spec.sources ?? [app.spec.sourceHydrator?.drySource ?? app.spec.source];
  const checkouts = await Promise.all(sources.map((source) => checkOut(scratch, source, logins)));
  const refs = Object.fromEntries(sources.map(({ ref }, index) => [ref, checkouts[index].root]));
  const outputs = await Promise.all(
    sources.map((source, index) => generate(app, source, checkouts[index].root, { refs, capabilities })),
  );
  return {
    objects: outputs
      .flatMap(({ text }) => parseAllDocuments(text).map((one) => one.toJS()))
      .filter((object) => object?.kind),
    revisions: checkouts.map(({ revision }) => revision),
    types: outputs.map(({ type }) => type),
  };
}
