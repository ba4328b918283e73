import type { Restriction } from '../../model/api/control-status.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import type { KubeObject, Labels } from '../../model/api/objects.ts';
import { freezeRestriction, isInForce, reaches, selectsAny } from '../../model/gates/freeze.ts';
import type { Ports, RolloutRequest } from '../ports.ts';

/** The objects that a rollout writes to. They were read for the pass already, so this costs no request. */
async function targetObjects(
  { namespace, spec }: RolloutRequest,
  { cluster, services, target }: Ports,
): Promise<KubeObject[]> {
  const { name } = spec.target;
  if (name === undefined) {
    const { kindsOf, selectObjects } = await import('../../adapters/targets/group/members.ts');
    const members = await selectObjects(cluster, await kindsOf({ cluster, services, spec }), namespace, spec);
    return members.map(({ object }) => object);
  }
  const object = target.resource && (await cluster.read.get(target.resource, { namespace, name: target.name ?? name }));
  return object ? [object] : [];
}

/** What a freeze's selector reads: each object's labels with the rollout's own. Where they differ, either counts. */
export async function labelsOf(request: RolloutRequest, ports: Ports, own: Labels = {}): Promise<Labels[]> {
  const objects = await targetObjects(request, ports);
  if (objects.length === 0) return [own];
  return objects.flatMap(({ metadata: { labels } }) => [
    { ...labels, ...own },
    { ...own, ...labels },
  ]);
}

export interface Subject {
  namespace: string;
  /** The controller's namespace. */
  home: string;
  now: number;
  /** Asked only where a freeze has a selector. */
  labels(): Promise<Labels[]>;
}

export async function coveringFreezes(freezes: readonly RolloutFreeze[], subject: Subject): Promise<Restriction[]> {
  const { namespace, home, now } = subject;
  const near = freezes.filter((freeze) => isInForce(freeze.spec, now) && reaches(freeze, namespace, home));
  const labels = near.some(({ spec }) => spec.selector) ? await subject.labels() : [];
  return near.filter((freeze) => selectsAny(freeze, labels)).map(freezeRestriction);
}
