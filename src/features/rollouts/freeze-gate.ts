import { uniqueBy } from '../../base/collections.ts';
import { ifAvailable } from '../../base/problem.ts';
import { imageRollouts, managedApps } from '../../clients/kube/landfall-kinds.ts';
import type { Reader } from '../../clients/kube/reader.ts';
import type { Restriction } from '../../model/api/control-status.ts';
import type { Labels } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { isInForce, isPause, selectorOf } from '../../model/gates/freeze.ts';
import { restrictionsOf } from '../../rollout/controls/restrictions.ts';
import { coveringFreezes, namespacesOf } from '../../rollout/gates/covering-freezes.ts';
import { freezeGate, isNamedAsHotfix } from '../../rollout/gates/freeze.ts';
import { type Footprint, placesOf } from '../../rollout/gates/freeze-places.ts';
import type { Pass } from '../../rollout/ports.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { Freezes } from './freezes.ts';
import type { RestrictingGate } from './restricting-gate.ts';

const knownFreezes = (rollout: ImageRollout | undefined): Restriction[] =>
  rollout ? restrictionsOf(rollout).filter((restriction) => !isPause(restriction)) : [];

async function rolloutOf({ request: { namespace, owner } }: Pass, read: Reader): Promise<ImageRollout | undefined> {
  return owner?.kind === imageRollouts.kind ? read.get(imageRollouts, { namespace, name: owner.name }) : undefined;
}

async function ownLabels(pass: Pass, read: Reader): Promise<Labels | undefined> {
  const { namespace, owner } = pass.request;
  const own = await (owner?.kind === managedApps.kind
    ? read.get(managedApps, { namespace, name: owner.name })
    : rolloutOf(pass, read));
  return own?.metadata.labels;
}

function gateOf(freezes: Freezes, { home, cache }: Runtime): RestrictingGate {
  // With no listener, as a pass that followed its own resource would be woken by each status that it stores.
  const read = cache.reader();
  /** A freeze that a rollout was seen to be under stays until a read shows otherwise, or its time is up. */
  const withUnreadable = (found: Restriction[], known: Restriction[]): Restriction[] =>
    uniqueBy([...found, ...known.filter(({ namespace }) => freezes.isDenied(namespace))], ({ uid }) => uid);
  const covering = async (pass: Pass, footprint: Footprint, isFresh: boolean): Promise<Restriction[]> => {
    const { cluster, now } = pass.ports;
    const places = placesOf(footprint, await ownLabels(pass, read));
    const namespaces = namespacesOf(places);
    await freezes.reachInto(namespaces);
    const watched = freezes.watched(namespaces, cluster);
    const near = isFresh ? await freezes.fresh(namespaces) : watched;
    const found = await coveringFreezes(near, { places, home, now: now() });
    const denial = freezes.denialIn(namespaces);
    if (!denial) return found;
    pass.warn({
      ...denial,
      cause: `The controller may not read the freezes of some namespaces, so no new one of those holds. ${denial.cause}`,
    });
    return withUnreadable(found, knownFreezes(await rolloutOf(pass, read)));
  };
  const stands = ({ namespace, uid }: Restriction): boolean =>
    freezes.watchedIn(namespace).some(({ metadata, spec }) => metadata.uid === uid && isInForce(spec, Date.now()));
  return {
    ...freezeGate({ covering, isHotfix: isNamedAsHotfix }),
    holdsAnyWriter: true,
    removals: freezes.removals,
    stands,

    async restrictions(rollout, cluster, { places, isComplete }) {
      const known = knownFreezes(rollout);
      const knownIn = known.map(({ namespace }) => namespace);
      // A new leader has yet to look into the namespaces that it does not serve.
      await ifAvailable(freezes.reachInto(knownIn));
      const namespaces = [...namespacesOf(places), ...knownIn];
      const near = freezes.watched(namespaces, cluster);
      const subject = { places, home, now: Date.now() };
      const judged = await coveringFreezes(near, subject).catch(() => undefined);
      const plain = near.filter((freeze) => !selectorOf(freeze));
      const found = judged ?? (await coveringFreezes(plain, subject));
      // The target cannot be read, which the pass reports. Until it can, a freeze is taken to cover it as it did.
      const kept = isComplete && judged ? [] : known.filter(stands);
      return withUnreadable([...found, ...kept], known);
    },
  };
}

/** Holds the rollouts and managed apps that a `RolloutFreeze` covers. */
export async function addFreezeGate(runtime: Runtime): Promise<void> {
  const freezes = new Freezes(runtime);
  await freezes.start();
  runtime.gates.push(gateOf(freezes, runtime));
}
