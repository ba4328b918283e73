import { nameOf } from '../model/diagnose/workload.ts';
import type { ObjectName } from '../model/edit/wanted.ts';
import type { Move } from '../ports/target.ts';
import type { FilesPlan, ImageMove } from '../render/contract.ts';

/** How the places of a HelmRelease or a Kustomization are called. */

/** `deployment/api:app`, with the namespace in front where that is not the target's. */
export function placeId(object: ObjectName, place: string, { namespace }: ObjectName): string {
  const elsewhere = !object.namespace || object.namespace === namespace ? '' : `${object.namespace}/`;
  return `${elsewhere}${nameOf(object)}:${place}`;
}

/** Whether the files move an image of an object that the target is seen to have in the cluster. */
export function isPlaceOf(moves: readonly Move[], { object }: Pick<ImageMove, 'object'>, target: ObjectName): boolean {
  return moves.some(({ source }) => source.id.startsWith(placeId(object, '', target)));
}

/**
 * A deployer's files may give the image to more than its workloads: to a Job, or to a kind with no preset. Those are
 * verified as neighbours, or said not to be. Helm waits for its own Jobs, and the release is judged.
 */
export function withUnplacedAsUnasked(plan: FilesPlan, target: ObjectName, moves: readonly Move[]): FilesPlan {
  if (target.kind !== 'HelmRelease' && target.kind !== 'Kustomization') return plan;
  const isCovered = ({ object, deployedBy = [], environment }: ImageMove): boolean =>
    environment !== undefined ||
    object.kind === 'HelmRelease' ||
    (object.kind === 'Job' && deployedBy[0]?.kind === 'HelmRelease') ||
    isPlaceOf(moves, { object }, target);
  return { ...plan, moves: plan.moves.map((move) => (isCovered(move) ? move : { ...move, isUnasked: true })) };
}
