import { type Problem, Refusal } from '../../base/problem.ts';
import { fieldManager } from '../../clients/kube/api.ts';
import { controllerOf } from '../../model/api/objects.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { argoCdClaim } from './argocd.ts';
import { type FieldClaim, type LiveWrite, titleOf } from './claim.ts';
import { fluxClaim } from './flux.ts';
import { imageTriggerClaim } from './image-triggers.ts';

/** These force conflicts when they apply, so a write breaks nothing of theirs. Their own checks judge the rest. */
const forcingManagers = [fieldManager, 'argocd-controller', 'kustomize-controller', 'helm-controller'];

function operatorClaim(write: LiveWrite): FieldClaim | undefined {
  const owner = controllerOf(write.object);
  if (!owner) return undefined;
  const cause = `${titleOf(write)} is owned by ${owner.kind} ${owner.name}, whose operator may put its own image back.`;
  const fix = `Change the owner instead: ${landfall.rollout(write.object.metadata.namespace, nameOf(owner), { images: ['IMAGE'] })}`;
  return { refuses: true, problem: { reason: 'OwnedByOperator', cause, fix } };
}

function managerClaim(write: LiveWrite): FieldClaim | undefined {
  const managers = write.fields.flatMap((field) => field.managers);
  const applier = managers.find(({ manager, applies }) => applies && !forcingManagers.includes(manager))?.manager;
  const release = write.object.metadata.annotations?.['meta.helm.sh/release-name'];
  const isHelm = applier ? applier === 'helm' : managers.some(({ manager }) => manager === 'helm');
  if (!applier && !isHelm) return undefined;
  const who = isHelm ? `Helm release ${release}` : `Field manager "${applier}"`;
  const way = isHelm ? 'helm upgrade' : 'the manifest that it applies';
  const fix = `Change the image through ${way} and follow it with landfall wait, or write to Git (--git-repository).`;
  if (!applier) {
    const cause = `${who} manages ${titleOf(write)}, and its next upgrade will undo the write.`;
    return { refuses: false, problem: { reason: 'WriteWouldBeReverted', cause, fix } };
  }
  const cause = `${who} owns the image of ${titleOf(write)} through server-side apply, so its next apply would fail on a conflict.`;
  return { refuses: true, problem: { reason: 'FieldOwnedElsewhere', cause, fix } };
}

/** Refuses a write that would be undone or would break its owner. Gives back the lesser claims as warnings. */
export async function checkOwners(write: LiveWrite, force = false): Promise<Problem[]> {
  const found = [
    operatorClaim(write),
    await argoCdClaim(write),
    await fluxClaim(write),
    imageTriggerClaim(write),
    managerClaim(write),
  ];
  const claims = found.filter((claim) => claim !== undefined);
  const refusal = claims.find(({ refuses }) => refuses)?.problem;
  if (refusal && !force) throw new Refusal({ ...refusal, fix: `${refusal.fix} (--force-live writes anyway)` });
  return claims.map(({ problem }) => problem);
}
