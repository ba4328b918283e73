import { durationPattern, minute, parseDuration, second } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import type { Lease } from '../../clients/kube/builtin.ts';
import { keyOf, type WorkloadObject } from '../../model/api/objects.ts';
import type { ImageObject } from './kinds.ts';
import { fluxFinalizer } from './names.ts';

/** Decides whether Flux's own image controllers serve an object. */

export const usualFluxNamespace = 'flux-system';

/** The Deployments and Leases that have the names of Flux's controllers, in any namespace that can be read. */
export interface FluxControllers {
  deployments: WorkloadObject[];
  leases: Lease[];
  /** When they were asked for. */
  at: number;
}

const renewedAt = ({ spec }: Lease): number => Date.parse(spec?.renewTime ?? '') || 0;
const expiresAt = (lease: Lease): number =>
  renewedAt(lease) + (lease.spec?.holderIdentity ? (lease.spec.leaseDurationSeconds ?? 0) : 0) * second;

function runningIn(
  { deployments, leases, at }: FluxControllers,
  counts: (namespace: string) => boolean,
): string | undefined {
  const deployment = deployments.find(
    ({ metadata, spec, status }) => counts(metadata.namespace ?? '') && (spec.replicas !== 0 || status?.replicas),
  );
  if (deployment) return `Deployment ${keyOf(deployment.metadata)}`;
  const lease = leases.find((one) => counts(one.metadata.namespace ?? '') && expiresAt(one) > at);
  return lease && `Lease ${keyOf(lease.metadata)}`;
}

/** Flux writes an object once in each interval. A write from before its Lease ended shows nothing of now. */
function freshWriter(
  { metadata, spec: { interval = '0' } }: ImageObject,
  { leases, at }: FluxControllers,
): string | undefined {
  const windowMs = (durationPattern.test(interval) ? parseDuration(interval) : 0) + minute;
  const write = metadata.managedFields?.find(({ manager, time = '' }) => {
    const own = leases.filter((lease) => lease.metadata.name.startsWith(`${manager}-`));
    return at < Date.parse(time) + windowMs && !own.some((lease) => Date.parse(time) <= expiresAt(lease));
  });
  return write && `a recent write by ${write.manager}`;
}

/**
 * Flux puts its finalizer on an object before it does anything else, and Landfall takes it off when it takes over. For
 * an object without it, only namespaces that no other tenant writes to count: anyone can name a Deployment.
 */
export function standbyReason(object: ImageObject, controllers: FluxControllers, home: string): Problem | undefined {
  const { namespace, finalizers = [] } = object.metadata;
  const isClaimed = finalizers.includes(fluxFinalizer);
  const sign =
    runningIn(controllers, (where) => isClaimed || [usualFluxNamespace, home, namespace].includes(where)) ??
    (isClaimed ? freshWriter(object, controllers) : undefined);
  if (!sign) return undefined;
  return {
    reason: 'FluxInstalled',
    cause: `Flux's own image controllers run (${sign}), so Landfall leaves their objects alone.`,
    fix: 'To have Landfall take over, remove image-reflector-controller and image-automation-controller, and keep their CRDs.',
  };
}
