import { openTarget } from '../adapters/targets/kinds.ts';
import { requireObject } from '../adapters/targets/missing.ts';
import { ifAvailable, Refusal } from '../base/problem.ts';
import { namespaces, pods } from '../clients/kube/builtin.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { qualifiedName } from '../clients/kube/resource.ts';
import type { TargetRef } from '../model/api/rollout-spec.ts';
import { verdicts } from '../model/diagnose/verdict.ts';
import type { Workload } from '../model/diagnose/workload.ts';
import { jobKind } from '../observe/workloads.ts';
import { audit, type CheckItem, type CheckRequest } from './audit.ts';
import { isIncluded } from './exclusions.ts';
import { ignoredImageFields } from './ignored-fields.ts';
import { takeInventory, workloadOfPods } from './inventory.ts';

export interface CheckReport {
  /** Worst first. */
  items: CheckItem[];
  /** What could not be seen. */
  notes: string[];
}

async function auditWorstFirst(
  request: CheckRequest,
  workloads: Workload[],
  more: CheckItem[] = [],
): Promise<CheckItem[]> {
  const place = ({ namespace, kind, name }: CheckItem): string => `${namespace} ${kind} ${name}`;
  return [...more, ...(await audit(request, workloads))].sort(
    (a, b) =>
      verdicts.indexOf(a.verdict) - verdicts.indexOf(b.verdict) ||
      (place(a) < place(b) ? -1 : Number(place(a) > place(b))),
  );
}

/** A mistyped namespace must not pass for a clean one. */
export async function requireNamespace({ api }: Cluster, name: string): Promise<void> {
  const absent = await ifAvailable(api.get(namespaces, { name }).then((found) => !found));
  if (!absent) return;
  const cause = `There is no namespace ${name}.`;
  throw new Refusal({ reason: 'TargetNotFound', cause, fix: 'kubectl get namespaces' });
}

/** One namespace, or all of them. */
export async function checkAll(request: CheckRequest, namespace: string | undefined): Promise<CheckReport> {
  const [{ entries, unlisted }, unheeded] = await Promise.all([
    takeInventory(request.cluster, namespace),
    ignoredImageFields(request, namespace),
  ]);
  if (entries.length === 0 && namespace) await requireNamespace(request.cluster, namespace);
  const workloads = entries
    .filter((entry) => isIncluded(entry, request.exclusions ?? {}))
    .map(({ workload }) => workload);
  const notes =
    unlisted.length > 0
      ? [`No right to list ${unlisted.map(qualifiedName).join(', ')}: their pods are checked without their templates.`]
      : [];
  return { items: await auditWorstFirst(request, workloads, unheeded.items), notes: [...notes, ...unheeded.notes] };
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
  const { unobservable, sources, workloads } = observation;
  if (!unobservable) {
    const { items, notes } = await ignoredImageFields(request, namespace, target);
    return { items: await auditWorstFirst({ ...request, cluster: observation.cluster }, workloads, items), notes };
  }
  const unseen = { ...named, kind: target.kind, role: 'container', verdict: 'Unconfirmed', ...unobservable } as const;
  const places = sources.length > 0 ? sources : [{ id: '', image: '' }];
  return { items: places.map(({ id, image }) => ({ ...unseen, container: id, image, pods: [] })), notes: [] };
}
