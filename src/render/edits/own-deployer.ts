import { posix } from 'node:path';
import { sameJson } from '../../base/json.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import type { Rendered, RolloutTarget, Values } from '../contract.ts';
import { deploysDirectly, type Reader } from '../environments/readers.ts';
import type { EditSubject, Effect, PlannedEdit } from './effects.ts';

/** Tells what deploys a rollout's target from the other environments that build on the same files. */

export const isLabelledWith = ({ deployers = [] }: RolloutTarget, { environment: { deployer } }: Reader): boolean =>
  deployers.some((one) => deployer !== undefined && isTarget(deployer, one));

/** What a HelmRelease makes has its labels alone, and not those of whatever applies the HelmRelease. */
function isLabelledWithAnother(target: RolloutTarget, reader: Reader): boolean {
  const kind = reader.environment.deployer?.kind;
  const comparable = (target.deployers ?? []).filter(
    (one) => (one.kind === 'HelmRelease') === (kind === 'HelmRelease'),
  );
  return kind !== undefined && comparable.length > 0 && !isLabelledWith(target, reader);
}

export const areSiblings = (a: string, b: string): boolean =>
  a !== '.' && b !== '.' && posix.dirname(a) === posix.dirname(b);

const fitsNamespace = (target: RolloutTarget, { namespace }: Reader): boolean =>
  !namespace || !target.namespace || namespace === target.namespace;

/** Those that the target's namespace allows for, and of them the ones that its labels name, if they name any. */
export function narrowedFor(target: RolloutTarget | undefined, readers: readonly Reader[]): Reader[] {
  const fitting = readers.filter((reader) => !target || fitsNamespace(target, reader));
  const labelled = fitting.filter((reader) => target && isLabelledWith(target, reader));
  return labelled.length > 0 ? labelled : fitting;
}

function couldDeploy(
  { reader, buildsOnSubject, before }: Effect,
  subject: EditSubject,
  target: RolloutTarget,
): boolean {
  const { path, valuesFiles = [], deployer } = reader.environment;
  // A rollout names the values files that it is deployed with.
  if (!buildsOnSubject || valuesFiles.length > 0 || !fitsNamespace(target, reader)) return false;
  const targetIn = (rendered?: Rendered): Values | undefined =>
    rendered?.objects.find((object) => isTarget(nameOf(object), target));
  const [own, theirs] = [targetIn(subject.rendered), targetIn(before)];
  if (own && before && !theirs) return false;
  if (deployer) return !isLabelledWithAnother(target, reader);
  // Without the namespace that it gives, the subject is no environment yet.
  if (reader.namespace !== undefined && !(own && nameOf(own).namespace)) return true;
  // An overlay beside the subject is its peer. One that changes the target makes another environment of it.
  const isPeer = subject.environment !== undefined && areSiblings(path, subject.environment.path);
  return !isPeer && (!own || !theirs || sameJson(own.spec, theirs.spec));
}

/** The one that deploys the target, then any that apply the same files in the same way. None where that is in doubt. */
export function deployingTarget(
  effects: readonly Effect[],
  { subject, scope }: PlannedEdit,
  target: RolloutTarget,
): Effect[] {
  if (subject.environment?.deployer) return [];
  const possible = effects.filter((effect) => couldDeploy(effect, subject, target));
  const likely = narrowedFor(
    target,
    possible.map(({ reader }) => reader),
  );
  const direct = likely.filter(
    (reader) => subject.environment && deploysDirectly(scope.index, reader, subject.environment.path),
  );
  const [first, ...more] = possible.filter(({ reader }) => (direct.length > 0 ? direct : likely).includes(reader));
  const isTwin = ({ reader }: Effect): boolean =>
    reader.appliedAs !== undefined && reader.appliedAs === first?.reader.appliedAs;
  if (!first || !more.every(isTwin)) return [];
  return [first, ...effects.filter((effect) => effect !== first && isTwin(effect))];
}
