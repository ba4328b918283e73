import { preferring } from '../../base/collections.ts';
import { sameJson } from '../../base/json.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import type { Rendered, RolloutTarget, Values } from '../contract.ts';
import { areSiblings } from '../environments/deployed.ts';
import { readersOver } from '../environments/find-readers.ts';
import { deploysDirectly, environmentKey, type Reader } from '../environments/readers.ts';
import { comesThrough, type EditSubject, type Effect, type PlannedEdit } from './effects.ts';

/** Tells what deploys a rollout's target from the other environments that build on the same files. */

export const isLabelledWith = ({ deployers = [] }: RolloutTarget, { environment: { deployer } }: Reader): boolean =>
  deployers.some((one) => deployer !== undefined && isTarget(deployer, one));

/** What a HelmRelease makes has its labels alone, and not those of whatever applies the HelmRelease. */
export function isLabelledWithAnother(target: RolloutTarget, reader: Reader): boolean {
  const kind = reader.environment.deployer?.kind;
  const comparable = (target.deployers ?? []).filter(
    (one) => (one.kind === 'HelmRelease') === (kind === 'HelmRelease'),
  );
  return kind !== undefined && comparable.length > 0 && !isLabelledWith(target, reader);
}

const fitsNamespace = (target: RolloutTarget, { namespace }: Reader): boolean =>
  !namespace || !target.namespace || namespace === target.namespace;

/** An Application's namespace is only a default, and a list's is not that of what its deployers make. */
function reachesNamespace({ reader, before, moves }: Effect, target: RolloutTarget): boolean {
  const shown = before?.images ?? (reader.environment.deployer?.kind === 'Application' ? moves : []);
  return fitsNamespace(target, reader) || shown.some(({ object }) => object.namespace && isTarget(object, target));
}

/** Those that the target's namespace allows for, and of them the ones that its labels name, if they name any. */
export function narrowedFor(target: RolloutTarget | undefined, readers: readonly Reader[]): Reader[] {
  const fitting = readers.filter((reader) => !target || fitsNamespace(target, reader));
  return preferring(fitting, (reader) => target !== undefined && isLabelledWith(target, reader));
}

const targetIn = (rendered: Rendered | undefined, target: RolloutTarget): Values | undefined =>
  rendered?.objects.find((object) => isTarget(nameOf(object), target));

function couldDeploy(effect: Effect, subject: EditSubject, target: RolloutTarget): boolean {
  const { reader, buildsOnSubject, before } = effect;
  const { path, valuesFiles = [], deployer } = reader.environment;
  // A rollout names the values files that it is deployed with.
  if (!buildsOnSubject || valuesFiles.length > 0 || !reachesNamespace(effect, target)) return false;
  const [own, theirs] = [targetIn(subject.rendered, target), targetIn(before, target)];
  if ((own && before && !theirs) || isLabelledWithAnother(target, reader)) return false;
  // Without the namespace that it gives, the subject is no environment yet.
  if (isLabelledWith(target, reader) || (reader.namespace !== undefined && !(own && nameOf(own).namespace)))
    return true;
  // An overlay beside the subject is its peer. One that changes the target makes another environment of it.
  const home = subject.environment?.path ?? '.';
  const isPeer = (folder: string): boolean => folder !== home && areSiblings(folder, home);
  if (deployer) return (reader.changesNothing && nameOf(own).namespace !== undefined) || !reader.takesIn?.some(isPeer);
  return !isPeer(path) && (!own || !theirs || sameJson(own.spec, theirs.spec));
}

/** Those that may be the target's own, as far as its namespace, its labels and the renders tell. */
export function likelyOwn(
  effects: readonly Effect[],
  { subject, scope }: PlannedEdit,
  target: RolloutTarget,
): Effect[] {
  const able = effects.filter((effect) => couldDeploy(effect, subject, target));
  const isKnownToHold = able.some(({ before }) => targetIn(before, target));
  const possible = able.filter(({ before }) => !isKnownToHold || !before || targetIn(before, target));
  const labelled = preferring(possible, ({ reader }) => isLabelledWith(target, reader));
  const path = subject.environment?.path;
  return preferring(labelled, ({ reader }) => path !== undefined && deploysDirectly(scope.index, reader, path));
}

/** The one that deploys the target, then any that apply the same files in the same way. None where that is in doubt. */
function deployingAmong(effects: readonly Effect[], edit: PlannedEdit, target: RolloutTarget): Effect[] {
  const [first, ...more] = likelyOwn(effects, edit, target);
  const isTwin = ({ reader }: Effect): boolean =>
    reader.appliedAs !== undefined && reader.appliedAs === first?.reader.appliedAs;
  if (!first || !more.every(isTwin)) return [];
  return [first, ...effects.filter((effect) => effect !== first && isTwin(effect))];
}

/** Whether it is a deployer inside the edit's subject, through which all that was asked for comes. */
export function isOnWayToTarget({ reader: { environment } }: Effect, { subject, plan }: PlannedEdit): boolean {
  const { deployer, path } = environment;
  const asked = plan.moves.filter(({ isUnasked }) => !isUnasked);
  if (!deployer || asked.length === 0 || !asked.every((move) => comesThrough(move, deployer))) return false;
  return Boolean(subject.reads?.(deployer.file) && subject.reads(path));
}

export interface Deploying {
  /** What may move without a word, as it plainly is the target's own. */
  certain?: Effect;
  /** With that one, those that are taken for the target's own, and for its twins in other clusters. */
  all: Effect[];
}

/** Which of the environments that use an edited image are the target's own. */
export function deployingTarget(effects: readonly Effect[], edit: PlannedEdit, target: RolloutTarget): Deploying {
  const { subject, scope, plan } = edit;
  if (subject.environment?.deployer) return { all: [] };
  const lower = effects.filter(({ role }) => role === 'underSibling');
  const upper = effects.filter((effect) => !lower.includes(effect));
  const fromUpper = deployingAmong(upper, edit, target);
  const deploying = fromUpper.length > 0 ? fromUpper : deployingAmong(lower, edit, target);
  const [first] = deploying;
  if (!first) return { all: [] };
  const isStepToFirst = ({ reader }: Effect): boolean =>
    fitsNamespace(target, reader) &&
    readersOver(scope.index, reader.environment.path).some(
      ({ environment }) => environmentKey(environment) === environmentKey(first.reader.environment),
    );
  const isNamed = ({ reader }: Effect): boolean => isLabelledWith(target, reader);
  const rivals = deploying.slice(1).filter((twin) => isNamed(twin) === isNamed(first));
  const { reader } = first;
  const onlyGathersTarget = reader.changesNothing && plan.moves.some(({ object }) => object.namespace !== undefined);
  const isPlain = reader.environment.deployer !== undefined || reader.namespace !== undefined || onlyGathersTarget;
  return {
    certain: isPlain && rivals.length === 0 ? first : undefined,
    all: [...deploying, ...lower.filter(isStepToFirst)],
  };
}
