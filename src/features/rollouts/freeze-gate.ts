import { uniqueBy } from '../../base/collections.ts';
import { imageRollouts, managedApps } from '../../clients/kube/landfall-kinds.ts';
import type { Restriction } from '../../model/api/control-status.ts';
import type { Labels } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { isPause } from '../../model/gates/freeze.ts';
import { restrictionsOf } from '../../rollout/controls/restrictions.ts';
import { coveringFreezes, labelsOf } from '../../rollout/gates/covering-freezes.ts';
import { freezeGate, isNamedAsHotfix } from '../../rollout/gates/freeze.ts';
import type { Pass } from '../../rollout/ports.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { Freezes } from './freezes.ts';
import type { RestrictingGate } from './restricting-gate.ts';

/** A freeze that a rollout was seen to be under stays until a read shows otherwise, or its time is up. */
function withKnown(found: Restriction[], rollout: ImageRollout | undefined): Restriction[] {
  const known = rollout ? restrictionsOf(rollout).filter((restriction) => !isPause(restriction)) : [];
  return uniqueBy([...found, ...known], ({ uid }) => uid);
}

async function rolloutOf({ request: { namespace, owner }, ports }: Pass): Promise<ImageRollout | undefined> {
  if (owner?.kind !== imageRollouts.kind) return undefined;
  return ports.cluster.read.get(imageRollouts, { namespace, name: owner.name });
}

async function labelsInPass(pass: Pass): Promise<Labels[]> {
  const { request, ports } = pass;
  const { namespace, owner } = request;
  const own = await (owner?.kind === managedApps.kind
    ? ports.cluster.read.get(managedApps, { namespace, name: owner.name })
    : rolloutOf(pass));
  return labelsOf(request, ports, own?.metadata.labels);
}

function gateOf(freezes: Freezes, home: string): RestrictingGate {
  const covering = async (pass: Pass, isFresh: boolean): Promise<Restriction[]> => {
    const { request, ports } = pass;
    const { namespace } = request;
    const watched = freezes.watched(namespace, ports.cluster);
    const near = isFresh ? await freezes.fresh(namespace) : watched;
    const found = await coveringFreezes(near, { namespace, home, now: ports.now(), labels: () => labelsInPass(pass) });
    const { denial } = freezes;
    if (!denial) return found;
    pass.warn({ ...denial, cause: `The controller may not read freezes, so no new one holds. ${denial.cause}` });
    return withKnown(found, await rolloutOf(pass));
  };
  return {
    ...freezeGate({ covering, isHotfix: isNamedAsHotfix }),
    removals: freezes.removals,

    async restrictions(rollout, cluster, labels) {
      const { namespace = '' } = rollout.metadata;
      const near = freezes.watched(namespace, cluster);
      const subject = { namespace, home, now: Date.now(), labels };
      try {
        const found = await coveringFreezes(near, subject);
        return freezes.denial ? withKnown(found, rollout) : found;
      } catch {
        // The target cannot be read, which the pass reports. Until it can, selectors are taken to choose as they did.
        const known = withKnown([], rollout).map(({ uid }) => uid);
        const certain = near.flatMap((freeze) =>
          !freeze.spec.selector || known.includes(freeze.metadata.uid ?? '')
            ? { ...freeze, spec: { ...freeze.spec, selector: undefined } }
            : [],
        );
        return coveringFreezes(certain, subject);
      }
    },
  };
}

/** Holds the rollouts and managed apps that a `RolloutFreeze` covers. */
export async function addFreezeGate(runtime: Runtime): Promise<void> {
  const freezes = new Freezes(runtime);
  await freezes.start();
  runtime.gates.push(gateOf(freezes, runtime.home));
}
