import { until } from '../../sandbox/exec.ts';
import { isRecord } from '../../src/base/json.ts';
import { runCli } from './cli.ts';

function union(old, next) {
  if (!isRecord(old) || !isRecord(next)) return next;
  // A field that has become optional must not stay required.
  if (Array.isArray(old.required) && !next.required) return union({ ...old, required: undefined }, next);
  return { ...old, ...Object.fromEntries(Object.entries(next).map(([key, value]) => [key, union(old[key], value)])) };
}

/** A sandbox that stays up may serve several checkouts at once, so a schema only ever gains fields. */
export async function applyCrds(sandbox, crds) {
  const names = crds.map(({ metadata }) => metadata.name);
  const listing = await sandbox.kubectl(['get', 'crd', '--ignore-not-found', '-o', 'json', ...names]);
  const present = listing ? (JSON.parse(listing).items ?? [JSON.parse(listing)]) : [];
  const items = structuredClone(crds);
  for (const { metadata, spec } of items) {
    const old = present.find((crd) => crd.metadata.name === metadata.name)?.spec.versions;
    for (const version of spec.versions)
      version.schema = union(old?.find(({ name }) => name === version.name)?.schema, version.schema);
  }
  // For a List, kubectl fetches the whole OpenAPI document, which a busy API server is slow to build.
  const documents = items.map((crd) => JSON.stringify(crd)).join('\n');
  await sandbox.kubectl(['apply', '--server-side', '--force-conflicts', '-f', '-'], documents);
  await until('the CRDs', () =>
    sandbox.kubectl(['wait', '--for=condition=Established', ...names.map((name) => `crd/${name}`)]),
  );
}

/** What `landfall crds` prints with these flags. */
export async function installCrds(sandbox, ...flags: string[]) {
  await applyCrds(sandbox, (await runCli(['crds', '-o', 'json', ...flags])).json.items);
}
