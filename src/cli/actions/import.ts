import { isRecord } from '../../base/json.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { groupOf } from '../../clients/kube/resource.ts';
import { features } from '../../controller/features.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { readDocuments } from '../session.ts';
import { plain, printJson } from '../views/print.ts';
import { printYaml } from '../views/yaml.ts';

type Document = KubeObject & Record<string, unknown>;

function isObject(document: unknown): document is Document {
  return isRecord(document) && typeof document.kind === 'string' && isRecord(document.metadata);
}

export async function importResources([paths]: [string[]], { output }: { output?: string }): Promise<number> {
  const documents = (await Promise.all(paths.map(readDocuments))).flat();
  if (!documents.every(isObject))
    throw invalidArgument('A document is not a Kubernetes object.', 'Give each one a kind and metadata.');
  const importers = (await Promise.all(features.map((feature) => feature.importers?.() ?? []))).flat();
  const results = documents.map((document) => {
    const group = groupOf({ apiVersion: String(document.apiVersion) });
    const importer = importers.find((candidate) => candidate.kind === document.kind && candidate.group === group);
    const passedOver = { objects: [], dropped: [{ field: 'all', why: 'this kind is not imported' }] };
    const { objects, dropped } = importer?.convert(document, documents) ?? passedOver;
    const from = `${document.kind} ${document.metadata.name}`;
    return { importer, objects, dropped: dropped.map((entry) => ({ from, ...entry })) };
  });
  if (!results.some(({ importer }) => importer)) {
    const cause =
      documents.length > 0 ? `Landfall does not import ${documents[0]?.kind}.` : 'There is nothing to import.';
    const kinds = importers.map(({ kind }) => kind);
    throw new Refusal({ reason: 'UnknownKind', cause, fix: `Give it one of ${listed(kinds, 10)}.` });
  }
  const [items, dropped] = [results.flatMap(({ objects }) => objects), results.flatMap((result) => result.dropped)];
  for (const { from, field, why } of dropped)
    process.stderr.write(`${plain(`Not carried from ${from}: ${field}: ${why}`)}\n`);
  if (output === 'json') printJson({ apiVersion: 'v1', kind: 'List', items, dropped });
  else printYaml(items);
  return 0;
}
