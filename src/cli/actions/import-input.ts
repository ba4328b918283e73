import { realpathSync, statSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { uniqueBy } from '../../base/collections.ts';
import { isRecord } from '../../base/json.ts';
import { invalidArgument, orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { decodeText } from '../../base/text.ts';
import { requireNamespace } from '../../check/check.ts';
import { checkoutAround, workingCopy } from '../../clients/git/working-copy.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { configMaps } from '../../clients/kube/builtin.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { customKinds } from '../../clients/kube/discovery.ts';
import { groupOf, qualifiedName, type Resource, whole } from '../../clients/kube/resource.ts';
import { createServices } from '../../clients/services.ts';
import { parseDocuments } from '../../model/api/documents.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { manifestsUnder } from '../../model/edit/listing.ts';
import { workloadKinds } from '../../observe/workloads.ts';
import { documentsIn } from '../../render/environments/repository-index.ts';
import type { Importer, ImportInput } from '../../runtime/feature.ts';
import type { ClusterOptions } from '../define.ts';
import { loadConfig, openSession, readInput } from '../session.ts';

/** Reads what `landfall import` was pointed at. */

export type Document = KubeObject & Record<string, unknown>;

export interface Given {
  input: ImportInput;
  /** The objects of the files that were named. */
  named: Document[];
  /** Those of folders and of the cluster, most of which are no other tool's. */
  found: Document[];
  /** Kinds that may not be listed. */
  unlisted: string[];
}

function isObject(document: unknown): document is Document {
  return isRecord(document) && typeof document.kind === 'string' && isRecord(document.metadata);
}

const isFolder = (path: string): boolean =>
  path !== '-' && statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

/** Flux's paths start at the repository's root. Outside a checkout, that is taken to be the working folder. */
function openFolder(name: string): ImportInput['folders'][number] {
  const [folder, here] = [realpathSync(name), realpathSync('.')];
  const root = checkoutAround(folder) ?? (relative(here, folder).startsWith('..') ? folder : here);
  return { name, tree: workingCopy(root), path: relative(root, folder).replaceAll(sep, '/') || '.' };
}

export async function readPaths(paths: readonly string[], flags: ClusterOptions): Promise<Given> {
  const contents = await Promise.all(
    paths.filter((path) => !isFolder(path)).map(async (name) => ({ name, content: await readInput(name) })),
  );
  const named = contents.flatMap(({ name, content }) => parseDocuments(content, name));
  const isKustomization = (document: unknown): boolean => isRecord(document) && document.kind === 'Kustomization';
  if (!named.every((document) => isObject(document) || isKustomization(document)))
    throw invalidArgument('A document is not a Kubernetes object.', 'Give each one a kind and metadata.');
  const folders = paths.filter(isFolder).map(openFolder);
  const found = folders.flatMap(({ tree, path }) =>
    manifestsUnder(tree, path).flatMap((file) => documentsIn(tree, file)),
  );
  const files = contents.map(({ name, content }) => ({ name, text: decodeText(content) }));
  const services = createServices({ actor: 'person', config: await loadConfig(flags.config) });
  const opened = found.flatMap((one) =>
    String(one.kind).endsWith('List') && Array.isArray(one.items) ? one.items : [one],
  );
  return {
    input: { services, files, folders },
    named: named.filter(isObject),
    found: opened.filter(isObject),
    unlisted: [],
  };
}

async function resourceFor(
  api: KubeApi,
  { group, kind }: Pick<Importer, 'group' | 'kind'>,
): Promise<Resource | undefined> {
  const builtIn = [configMaps, ...workloadKinds.map(({ resource }) => resource)];
  const known: Resource | undefined = builtIn.find((resource) => resource.kind === kind && groupOf(resource) === group);
  if (known || !group) return known && whole(known);
  const served = (await customKinds(api, group)).find((one) => one.kind === kind);
  return served && { apiVersion: served.apiVersion, kind, plural: served.name, namespaced: served.namespaced };
}

export async function readCluster(importers: readonly Importer[], flags: ClusterOptions): Promise<Given> {
  const { api, services, scope: namespace } = await openSession(flags);
  const cluster = directCluster(api);
  if (namespace) await requireNamespace(cluster, namespace);
  const given: Given = {
    input: { services, files: [], folders: [], live: { cluster, namespace } },
    named: [],
    found: [],
    unlisted: [],
  };
  for (const importer of uniqueBy(importers, ({ group, kind }) => `${group} ${kind}`)) {
    const resource = await resourceFor(api, importer);
    if (!resource) continue;
    const listing = await orRefusal(api.list(resource, { namespace }));
    if (refusedWith(listing, 'Forbidden')) given.unlisted.push(qualifiedName(resource));
    else if (listing instanceof Refusal) throw listing;
    // The items of a built-in kind's list do not say what they are.
    else
      for (const item of listing.items)
        given.found.push({ ...item, apiVersion: resource.apiVersion, kind: resource.kind });
  }
  return given;
}
