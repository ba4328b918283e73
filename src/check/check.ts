import { emptyGroup, kindsOf, selectObjects } from '../adapters/targets/group/members.ts';
import { openTarget } from '../adapters/targets/kinds.ts';
import { requireObject } from '../adapters/targets/missing.ts';
import { ifAny, unique, uniqueBy } from '../base/collections.ts';
import { stableJson } from '../base/json.ts';
import { ifAvailable, orRefusal, Refusal, refusedWith } from '../base/problem.ts';
import { isFluxDeployer } from '../clients/flux/chain.ts';
import { namespaces, pods } from '../clients/kube/builtin.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { argoRollouts } from '../clients/kube/progressive-kinds.ts';
import { qualifiedName } from '../clients/kube/resource.ts';
import { labelledDeployers } from '../model/api/flux.ts';
import type { KubeObject } from '../model/api/objects.ts';
import { selects } from '../model/api/selector.ts';
import type { TargetRef, TargetSpec } from '../model/api/target.ts';
import * as kubectl from '../model/commands/kubectl.ts';
import { verdicts } from '../model/diagnose/verdict.ts';
import type { Workload } from '../model/diagnose/workload.ts';
import { jobKind } from '../observe/workloads.ts';
import type { Observation, Target } from '../ports/target.ts';
import { audit, type CheckItem, type CheckRequest } from './audit.ts';
import { isExcludedImage, isIncluded } from './exclusions.ts';
import { annotationFindings, type SettingFinding, settingFindings } from './follow-settings.ts';
import { ignoredImageFields } from './ignored-fields.ts';
import { type Entry, takeInventory, workloadOfPods } from './inventory.ts';

export interface CheckReport {
  /** Worst first. */
  items: CheckItem[];
  /** What could not be seen, and what keeps a deployer from bringing more. */
  notes: string[];
  /** Absent where every annotation and policy can be used. */
  settings?: SettingFinding[];
}

function worstFirst(items: CheckItem[]): CheckItem[] {
  const place = ({ namespace, kind, name }: CheckItem): string => `${namespace} ${kind} ${name}`;
  return items.sort(
    (a, b) =>
      verdicts.indexOf(a.verdict) - verdicts.indexOf(b.verdict) ||
      (place(a) < place(b) ? -1 : Number(place(a) > place(b))),
  );
}

async function auditWorstFirst(
  request: CheckRequest,
  workloads: Workload[],
  more: CheckItem[] = [],
): Promise<CheckItem[]> {
  return worstFirst([...more, ...(await audit(request, workloads))]);
}

/** An Argo Rollout with the labels makes a member of the Deployment that it refers to. */
async function withRolloutLabels({ cluster, exclusions }: CheckRequest, entry: Entry): Promise<Entry> {
  const { workload, object } = entry;
  if (!exclusions?.selector || workload.kind !== argoRollouts.kind) return entry;
  const labels = (await ifAvailable(cluster.read.get(argoRollouts, workload)))?.metadata.labels;
  return selects(exclusions.selector, labels)
    ? { workload, object: { metadata: { ...object.metadata, labels } } }
    : entry;
}

/** Loaded only where something has Flux's labels. */
async function askFlux({ cluster, exclusions = {} }: CheckRequest, entries: readonly Entry[]): Promise<CheckReport> {
  const labelled = entries.filter(({ object }) => labelledDeployers(object).length > 0);
  if (labelled.length === 0) return { items: [], notes: [] };
  const { items, notes } = await (await import('./flux.ts')).fluxFindings(cluster, labelled);
  return { items: items.filter(({ image }) => !isExcludedImage(image, exclusions)), notes };
}

async function askFluxAbout(
  request: CheckRequest,
  { resource }: Target,
  found: KubeObject | undefined,
  observation: Observation,
): Promise<CheckReport & { workloads: Workload[] }> {
  const { workloads, lag } = observation;
  if (resource && isFluxDeployer(resource))
    return { ...(await import('./flux.ts')).releaseFindings(observation), notes: lag ? [lag.problem.cause] : [] };
  const entries =
    resource && found ? workloads.map((workload) => ({ workload, object: { ...found, kind: resource.kind } })) : [];
  return { ...(await askFlux(request, entries)), workloads };
}

/** A mistyped namespace must not pass for a clean one. */
export async function requireNamespace({ api }: Cluster, name: string): Promise<void> {
  const absent = await ifAvailable(api.get(namespaces, { name }).then((found) => !found));
  if (!absent) return;
  const cause = `There is no namespace ${name}.`;
  throw new Refusal({ reason: 'TargetNotFound', cause, fix: kubectl.listNamespaces() });
}

/** One namespace, or all of them. */
export async function checkAll(request: CheckRequest, namespace: string | undefined): Promise<CheckReport> {
  const [{ entries, unlisted }, unheeded, settings] = await Promise.all([
    takeInventory(request.cluster, namespace),
    ignoredImageFields(request, namespace),
    orRefusal(settingFindings(request, namespace)),
  ]);
  if (entries.length === 0 && namespace) await requireNamespace(request.cluster, namespace);
  const labelled = await Promise.all(entries.map((entry) => withRolloutLabels(request, entry)));
  const included = entries.filter((entry, position) =>
    isIncluded(labelled[position] ?? entry, request.exclusions ?? {}),
  );
  const workloads = included.map(({ workload }) => workload);
  const flux = await askFlux(request, included);
  const notes =
    unlisted.length > 0
      ? [`No right to list ${unlisted.map(qualifiedName).join(', ')}: their pods are checked without their templates.`]
      : [];
  const unread = settings instanceof Refusal ? [`Annotations were not checked: ${settings.problem.cause}`] : [];
  return {
    items: await auditWorstFirst(request, workloads, [...unheeded.items, ...flux.items]),
    notes: [...notes, ...unheeded.notes, ...flux.notes, ...unread],
    settings: settings instanceof Refusal ? undefined : ifAny(settings),
  };
}

export async function checkTarget(request: CheckRequest, namespace: string, target: TargetRef): Promise<CheckReport> {
  const { cluster, services } = request;
  const named = { namespace, name: target.name };
  if (/^po(ds?)?$/i.test(target.kind)) {
    const pod = await requireObject(cluster, pods, named);
    return { items: await auditWorstFirst(request, [workloadOfPods({ kind: 'Pod', ...named }, [pod])]), notes: [] };
  }
  if (/^jobs?(\.batch)?$/i.test(target.kind)) {
    const job = await requireObject(cluster, jobKind.resource, named);
    return { items: await auditWorstFirst(request, [await jobKind.read(job, cluster.read)]), notes: [] };
  }
  const opened = await openTarget({ cluster, namespace, services, spec: { target, images: [] }, observeOnly: true });
  const observation = await opened.observe(cluster);
  const { unobservable, sources } = observation;
  const object =
    opened.resource && (await cluster.read.get(opened.resource, { namespace, name: opened.name ?? target.name }));
  const settings = opened.resource && object && ifAny(annotationFindings(opened.resource, object));
  if (!unobservable) {
    const ignored = await ignoredImageFields(request, namespace, target);
    const flux = await askFluxAbout(request, opened, object, observation);
    const there = { ...request, cluster: observation.cluster };
    const items = await auditWorstFirst(there, flux.workloads, [...ignored.items, ...flux.items]);
    const isNew = (note: string): boolean => !items.some(({ cause }) => cause?.includes(note));
    return { items, notes: [...ignored.notes, ...flux.notes.filter(isNew)], settings };
  }
  const unseen = { ...named, kind: target.kind, role: 'container', verdict: 'Unconfirmed', ...unobservable } as const;
  const places = sources.length > 0 ? sources : [{ id: '', image: '' }];
  return { items: places.map(({ id, image }) => ({ ...unseen, container: id, image, pods: [] })), notes: [], settings };
}

/** Each object of one kind that has the labels, as it would be checked by its name. */
export async function checkGroup(
  request: CheckRequest,
  namespace: string | undefined,
  target: TargetSpec,
): Promise<CheckReport> {
  const { cluster, services, exclusions = {} } = request;
  const kinds = await kindsOf({ cluster, services, spec: { target, images: [] } });
  const selected = await selectObjects(cluster, kinds, namespace, { target });
  if (selected.length === 0) throw emptyGroup(kinds, namespace, target);
  const reports: CheckReport[] = [];
  for (const { resource, object } of selected) {
    const { apiVersion, kind } = resource;
    const { name, namespace: own = '' } = object.metadata;
    const workload = { kind, name, namespace: own, template: { spec: { containers: [] } } };
    if (!isIncluded({ workload, object }, exclusions)) continue;
    const report = await orRefusal(checkTarget(request, own, { apiVersion, kind, name }));
    if (isFluxDeployer(resource) && refusedWith(report, 'ImageNotInTarget'))
      reports.push({ items: [], notes: [report.problem.cause] });
    else if (report instanceof Refusal) throw report;
    else reports.push(report);
  }
  const items = uniqueBy(
    reports.flatMap((report) => report.items),
    stableJson,
  );
  const settings = ifAny(reports.flatMap((report) => report.settings ?? []));
  return { items: worstFirst(items), notes: unique(reports.flatMap(({ notes }) => notes)), settings };
}
