import { unique } from '../../base/collections.ts';
import type { Restriction } from '../../model/api/control-status.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import { freezeRestriction, isInForce, reaches, selectorOf, selectsAny } from '../../model/gates/freeze.ts';
import type { FreezePlace } from './freeze-places.ts';

export interface Subject {
  places: readonly FreezePlace[];
  /** The controller's namespace. */
  home: string;
  now: number;
}

export const namespacesOf = (places: readonly FreezePlace[]): string[] =>
  unique(places.map(({ namespace }) => namespace));

/** The namespace and the labels must be of one place, so that a tenant's freeze holds only what moves their own. */
async function covers(freeze: RolloutFreeze, { places, home }: Subject): Promise<boolean> {
  for (const place of places) {
    if (!reaches(freeze, place.namespace, home)) continue;
    if (!selectorOf(freeze) || selectsAny(freeze, await place.labels())) return true;
  }
  return false;
}

function withoutWhoAndWhy({
  metadata: { namespace, name, uid, creationTimestamp },
  spec,
}: RolloutFreeze): RolloutFreeze {
  const reason = 'Its reason is shown only where workloads run';
  return { metadata: { namespace, name, uid, creationTimestamp }, spec: { ...spec, reason, selector: undefined } };
}

export async function coveringFreezes(freezes: readonly RolloutFreeze[], subject: Subject): Promise<Restriction[]> {
  const found: Restriction[] = [];
  const observed = { ...subject, places: subject.places.filter(({ isOnlyRendered }) => !isOnlyRendered) };
  for (const freeze of freezes.filter(({ spec }) => isInForce(spec, subject.now))) {
    if (await covers(freeze, observed)) found.push(freezeRestriction(freeze));
    else if (await covers(freeze, subject)) found.push(freezeRestriction(withoutWhoAndWhy(freeze)));
  }
  return found;
}
