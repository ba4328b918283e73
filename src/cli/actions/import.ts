import { groupBy, unique } from '../../base/collections.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { groupOf } from '../../clients/kube/resource.ts';
import { importableFormats } from '../../controller/features.ts';
import type { Feature, Imported, ImportedTogether, Importer } from '../../runtime/feature.ts';
import type { ClusterOptions } from '../define.ts';
import { plain, printJson } from '../views/print.ts';
import { printYaml } from '../views/yaml.ts';
import { type Document, type Given, readCluster, readPaths } from './import-input.ts';

interface ImportOptions extends ClusterOptions {
  from?: string[];
  output?: string;
}

function chosenFormats(names: readonly string[] | undefined): Feature[] {
  const formats = importableFormats();
  const known = [...formats.keys()].sort();
  const unknown = names?.find((name) => !formats.has(name));
  if (unknown !== undefined)
    throw invalidArgument(
      `--from does not take "${unknown}".${didYouMean(unknown, known)}`,
      `It takes ${listed(known, 10)}.`,
    );
  return [...formats].flatMap(([name, feature]) => (!names || names.includes(name) ? feature : []));
}

function importersOf(importers: readonly Importer[], { apiVersion, kind }: Document): Importer[] {
  return importers.filter((one) => one.kind === kind && one.group === groupOf({ apiVersion: String(apiVersion) }));
}

/** `undefined` for an object that is no other tool's. */
function convert(importers: readonly Importer[], document: Document, all: readonly Document[]): Imported | undefined {
  const results = importersOf(importers, document).flatMap((importer) => {
    const imported = importer.convert(document, all);
    return importer.isCommonKind && imported.passedOver ? [] : imported;
  });
  return results.find(({ passedOver }) => !passedOver) ?? results[0];
}

function attributed({ kind, metadata }: Document, { objects, dropped }: Imported): ImportedTogether {
  return { objects, dropped: dropped.map((entry) => ({ from: `${kind} ${metadata.name}`, ...entry })) };
}

/** An object that was named, and gives nothing, says why. */
function explained(imported: Imported | undefined, isKnownKind: boolean): Imported {
  if (imported && !imported.passedOver) return imported;
  const why =
    imported?.passedOver ?? (isKnownKind ? "it has no settings of another tool's" : 'this kind is not imported');
  return { objects: [], dropped: [{ field: 'all', why }] };
}

function nothingNamed([first]: readonly Document[], importers: readonly Importer[]): Refusal {
  const kinds = unique(importers.map(({ kind }) => kind));
  const fix = `Give it one of ${listed(kinds, 15)}, or a folder that Flux applies.`;
  if (!first) return new Refusal({ reason: 'UnknownKind', cause: 'There is nothing to import.', fix });
  const isKnownKind = importersOf(importers, first).length > 0;
  const cause = isKnownKind
    ? `${first.kind} ${first.metadata.name} has no settings of another tool's.`
    : `Landfall does not import ${first.kind}.`;
  return new Refusal({ reason: 'UnknownKind', cause, fix });
}

function nothingFound({ input: { live, folders }, unlisted }: Given): Refusal {
  const inCluster = live?.namespace ? `Namespace ${live.namespace}` : 'The cluster';
  const place = live ? inCluster : listed(folders.map(({ name }) => name));
  const unseen = unlisted.length > 0 ? ` No right to list ${listed(unlisted)}.` : '';
  const fix = live?.namespace
    ? 'Name the namespace that has them with -n, or pass -A.'
    : 'Check the path or the context, and --from.';
  return new Refusal({
    reason: 'TargetNotFound',
    cause: `${place} has nothing of another tool's to import.${unseen}`,
    fix,
  });
}

export async function importResources([paths]: [string[]], flags: ImportOptions): Promise<number> {
  if (paths.length > 0 && (flags.namespace ?? flags.allNamespaces))
    throw invalidArgument('-n and -A read the cluster, and a path was given too.', 'Drop one of the two.');
  const formats = chosenFormats(flags.from);
  const importers = (await Promise.all(formats.map((feature) => feature.importers?.() ?? []))).flat();
  const given = await (paths.length > 0 ? readPaths(paths, flags) : readCluster(importers, flags));
  const { named, found, input, unlisted } = given;
  const all = [...named, ...found];
  const together = (await Promise.all(formats.map((feature) => feature.importTogether?.(input)))).flatMap(
    (one) => one ?? [],
  );
  const ofNamed = named.map((document) => ({ document, imported: convert(importers, document, all) }));
  const ofFound = found.flatMap((document) => {
    const imported = convert(importers, document, all);
    return imported && !imported.passedOver ? attributed(document, imported) : [];
  });
  if (together.length + ofFound.length === 0 && !ofNamed.some(({ imported }) => imported))
    throw input.live || input.folders.length > 0 ? nothingFound(given) : nothingNamed(named, importers);
  const results = [
    ...together,
    ...ofNamed
      .filter(({ document, imported }) => imported || !together.some((one) => one.hasRead?.(document)))
      .map(({ document, imported }) =>
        attributed(document, explained(imported, importersOf(importers, document).length > 0)),
      ),
    ...ofFound,
  ];
  const [items, dropped] = [results.flatMap(({ objects }) => objects), results.flatMap((result) => result.dropped)];
  dropped.push(...unlisted.map((from) => ({ from, field: 'all', why: 'there is no right to list them' })));
  // A fleet has the same setting in many objects.
  for (const group of groupBy(dropped, ({ field, why }) => `${field} ${why}`).values()) {
    const [{ field, why }] = group;
    process.stderr.write(
      `${plain(`Not carried from ${group.map(({ from }) => from).join(', ')}: ${field}: ${why}`)}\n`,
    );
  }
  if (flags.output === 'json') printJson({ apiVersion: 'v1', kind: 'List', items, dropped });
  else printYaml(items);
  return 0;
}
