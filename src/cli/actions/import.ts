import { groupBy, unique } from '../../base/collections.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { groupOf } from '../../clients/kube/resource.ts';
import { importableFormats } from '../../controller/features.ts';
import type { Feature, ImportedTogether, Importer } from '../../runtime/feature.ts';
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

/** With `explains`, an object that gives nothing is named too. */
function convert(
  importers: readonly Importer[],
  document: Document,
  all: readonly Document[],
  explains: boolean,
): ImportedTogether {
  const results = importersOf(importers, document).map((importer) => importer.convert(document, all));
  const [objects, dropped] = [results.flatMap((one) => one.objects), results.flatMap((one) => one.dropped)];
  const why = results.length === 0 ? 'this kind is not imported' : results.find((one) => one.passedOver)?.passedOver;
  if (explains && why && objects.length + dropped.length === 0) dropped.push({ field: 'all', why });
  return {
    objects,
    dropped: dropped.map((entry) => ({ from: `${document.kind} ${document.metadata.name}`, ...entry })),
  };
}

function nothingToImport({ named, input, unlisted }: Given, importers: readonly Importer[]): Refusal {
  const { live, folders } = input;
  if (named.length > 0 || (!live && folders.length === 0)) {
    const cause = named.length > 0 ? `Landfall does not import ${named[0]?.kind}.` : 'There is nothing to import.';
    const kinds = unique(importers.map(({ kind }) => kind));
    return new Refusal({
      reason: 'UnknownKind',
      cause,
      fix: `Give it one of ${listed(kinds, 15)}, or a folder that Flux applies.`,
    });
  }
  const place = live
    ? live.namespace
      ? `Namespace ${live.namespace}`
      : 'The cluster'
    : listed(folders.map(({ name }) => name));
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
  const results = [
    ...together,
    ...named.map((document) => convert(importers, document, all, together.length === 0)),
    ...found.map((document) => convert(importers, document, all, false)),
  ];
  const [items, dropped] = [results.flatMap(({ objects }) => objects), results.flatMap((result) => result.dropped)];
  const isKnown =
    named.length > 0 ? named.some((document) => importersOf(importers, document).length > 0) : dropped.length > 0;
  if (items.length === 0 && together.length === 0 && !isKnown) throw nothingToImport(given, importers);
  dropped.push(...unlisted.map((from) => ({ from, field: 'all', why: 'there is no right to list them' })));
  // A fleet has the same setting in many objects.
  for (const group of groupBy(dropped, ({ field, why }) => `${field} ${why}`).values()) {
    const [{ field, why }] = group;
    process.stderr.write(`${plain(`Not carried from ${listed(group.map(({ from }) => from))}: ${field}: ${why}`)}\n`);
  }
  if (flags.output === 'json') printJson({ apiVersion: 'v1', kind: 'List', items, dropped });
  else printYaml(items);
  return 0;
}
