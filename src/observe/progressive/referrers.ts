import { unique } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { pods } from '../../clients/kube/builtin.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { hasStatus, unlessStatus } from '../../clients/kube/errors.ts';
import { canaryReferences, rolloutReferences } from '../../clients/kube/progressive-kinds.ts';
import type { Reader } from '../../clients/kube/reader.ts';
import { groupOf, type Resource } from '../../clients/kube/resource.ts';
import { controllerOf, type WorkloadObject } from '../../model/api/objects.ts';
import type { Referrer } from '../../model/api/progressive.ts';
import { primaryName } from '../../model/diagnose/flagger.ts';
import { isLive } from '../../model/diagnose/workload.ts';
import { type WorkloadKind, workloadKinds } from '../workloads.ts';
import { rolloutNameOf } from './argo-rollout.ts';

/** A kind that runs pods from another object's template. Nothing on that object points back. */
export interface ReferrerKind {
  resource: Resource<Referrer>;
  /** The kinds that it may refer to. */
  takes: string[];
  /** The names of those that may refer to an object, as what runs beside it shows. For someone who may not list them. */
  suspects(read: Reader, kind: WorkloadKind, object: WorkloadObject): Promise<string[]>;
}

export const rolloutReferrers: ReferrerKind = {
  resource: rolloutReferences,
  takes: ['Deployment'],
  async suspects(read, _kind, { metadata, spec }) {
    const selected = await read.list(pods, metadata.namespace, spec.selector);
    return unique(selected.filter(isLive).flatMap((pod) => rolloutNameOf(pod) ?? []));
  },
};

export const canaryReferrers: ReferrerKind = {
  resource: canaryReferences,
  takes: ['Deployment', 'DaemonSet'],
  async suspects(read, { resource }, { metadata: { name, namespace }, spec }) {
    const primary = await unlessStatus(
      read.get(resource, { namespace, name: primaryName(name) }).then((found) => ({ found })),
      403,
    );
    const owner = primary?.found && controllerOf(primary.found);
    if (primary) return owner?.kind === 'Canary' ? [owner.name] : [];
    // The primary's pods have the suffix on one of the labels.
    for (const [key, value] of Object.entries(spec.selector?.matchLabels ?? {})) {
      const copies = await read.list(pods, namespace, { matchLabels: { [key]: primaryName(value) } });
      if (copies.some(isLive)) return [name];
    }
    return [];
  },
};

/** The workload that a Rollout or a Canary takes its template from, if Landfall can follow it there. */
export function referredBy(
  { takes }: ReferrerKind,
  { spec }: Referrer,
): { kind: WorkloadKind; name: string } | undefined {
  const { apiVersion = 'apps/v1', kind: named = '', name } = spec?.workloadRef ?? spec?.targetRef ?? {};
  const kind = workloadKinds.find(({ resource }) => resource.kind === named);
  return kind && name && takes.includes(named) && groupOf({ apiVersion }) === 'apps' ? { kind, name } : undefined;
}

/** A cluster without the referrer's kind is asked no more than this. */
export async function mayRefer(api: KubeApi, { resource, takes }: ReferrerKind, kind: WorkloadKind): Promise<boolean> {
  return takes.includes(kind.resource.kind) && serves(api, resource);
}

/** The names of those that refer to the object. */
export async function referrersOf(
  read: Reader,
  referrer: ReferrerKind,
  kind: WorkloadKind,
  object: WorkloadObject,
): Promise<string[]> {
  const { resource } = referrer;
  const { name, namespace } = object.metadata;
  const all = await read.list(resource, namespace).catch(async (error: unknown) => {
    if (hasStatus(error, 404)) return [];
    if (!hasStatus(error, 403)) throw error;
    const names = await referrer.suspects(read, kind, object);
    const found = await unlessStatus(
      Promise.all(names.map((one) => read.get(resource, { namespace, name: one }))),
      403,
    );
    if (found) return found.filter((one) => one !== undefined);
    const cause = `${resource.kind} ${names[0]} may run pods from ${kind.resource.kind} ${name}, and cannot be read. ${error.problem.cause}`;
    throw new Refusal({ ...error.problem, cause });
  });
  const refersHere = (one: Referrer): boolean => {
    const referred = referredBy(referrer, one);
    return referred?.kind === kind && referred.name === name;
  };
  return all.filter(refersHere).map(({ metadata }) => metadata.name);
}
