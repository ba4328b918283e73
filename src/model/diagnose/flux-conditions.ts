import type { Problem } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import { type FluxDeployer, type FluxLink, type FluxSource, failedRelease, fluxTitle } from '../api/flux.ts';
import { type Condition, conditionOf, isTrue } from '../api/objects.ts';
import * as tools from '../commands/tools.ts';
import type { ObjectName } from '../edit/wanted.ts';
import type { Abort, Obstacle } from './workload.ts';

/** What the conditions of one of Flux's objects mean for a rollout. */

type FluxObject = FluxDeployer | FluxSource;

const condition = ({ status }: FluxObject, type: string): Condition | undefined =>
  conditionOf(status?.conditions, type);

const quoted = ({ reason, message }: Condition): string => `${reason}: ${sentence(message ?? 'no message')}`;

export function notSynced(weight: Obstacle['weight'], cause: string, object: FluxObject): Obstacle {
  return { weight, problem: { reason: 'NotSynced', cause, fix: tools.fluxEvents(object) } };
}

/** Its conditions are about the spec that it has now. */
export function hasSeenSpec(object: FluxObject): boolean {
  return condition(object, 'Ready')?.observedGeneration === object.metadata.generation;
}

export function suspension(object: FluxObject): Obstacle | undefined {
  if (!object.spec.suspend) return undefined;
  const cause = `${fluxTitle(object)} is suspended, so no change passes through it.`;
  return { weight: 'held', problem: { reason: 'NotSynced', cause, fix: tools.fluxResume(object) } };
}

/** Those that would hold a write up: from the target's own deployer out to the first source. */
export function suspensionsOn(chain: readonly FluxLink[]): Problem[] {
  const near = chain.slice(0, chain.findIndex(({ source }) => source) + 1 || undefined);
  const objects = near.flatMap(({ deployer, source }) => [deployer, source ?? []].flat());
  return objects.flatMap((object) => suspension(object)?.problem ?? []);
}

/** Another try would fail in the same way. */
export function hasGivenUp(object: FluxObject): boolean {
  return isTrue(object.status?.conditions, 'Stalled') || condition(object, 'Ready')?.reason === 'BuildFailed';
}

/** A rollback replaces the message of `Ready`, and the failure that led to it stays in another condition. */
export function releaseFailure(release: FluxObject): Condition | undefined {
  if (isTrue(release.status?.conditions, 'Ready')) return undefined;
  return ['Released', 'TestSuccess'].map((type) => condition(release, type)).find((one) => one?.status === 'False');
}

/** Another request ended Helm's wait, which Flux counts as a failed release. */
const wasInterrupted = (object: FluxObject): boolean => condition(object, 'Ready')?.reason === 'HealthCheckCanceled';

/** Why it is not Ready, in its own words. */
export function failureOf(object: FluxObject): string | undefined {
  const ready = condition(object, 'Ready');
  if (ready?.status !== 'False') return undefined;
  const remediated = condition(object, 'Remediated');
  const failure = remediated?.reason === ready.reason || wasInterrupted(object) ? releaseFailure(object) : undefined;
  if (!failure) return `${fluxTitle(object)} reports ${quoted(ready)}`;
  const remedy = ready.reason?.startsWith('Uninstall') ? 'uninstalled the release' : 'rolled the release back';
  const then = remediated?.status === 'True' ? `Flux then ${remedy}.` : `Then ${quoted(ready)}`;
  return `${fluxTitle(object)} reports ${quoted(failure)} ${then}`;
}

/** What it is doing, where it is at work. */
export function workOf(object: FluxObject): string | undefined {
  if (condition(object, 'Ready')?.status !== 'Unknown') return undefined;
  const { message = 'reconciliation in progress' } = condition(object, 'Reconciling') ?? {};
  return `${fluxTitle(object)} is at work: ${sentence(message)}`;
}

/** It has begun a reconciliation. One that waits to try again has not. */
export function isBusy(object: FluxObject): boolean {
  return (
    workOf(object) !== undefined ||
    (condition(object, 'Reconciling')?.reason === 'Progressing' && !awaitsDependency(object))
  );
}

export const awaitsDependency = (object: FluxObject): boolean =>
  condition(object, 'Ready')?.reason === 'DependencyNotReady';

/** An earlier failure stays in the conditions until this ends. */
export const isUpgrading = (release: FluxDeployer): boolean =>
  /Running '(upgrade|install)'/.test(workOf(release) ?? '');

/** A Kustomization notes a revision as applied only once it is healthy, which may never be. */
export function hasApplied(kustomization: FluxDeployer, revision: string | undefined): boolean {
  const { lastAppliedRevision, lastAttemptedRevision } = kustomization.status ?? {};
  const isPastApply =
    /^(HealthCheck|Prune)/.test(condition(kustomization, 'Ready')?.reason ?? '') ||
    /health checks/i.test(workOf(kustomization) ?? '');
  if (isPastApply) return lastAttemptedRevision === revision;
  return lastAppliedRevision === revision && isTrue(kustomization.status?.conditions, 'Ready');
}

/** As of an Argo Rollout, whose generation is a string. Every wait for it runs out. */
const cannotReadStatus = (message = ''): boolean => message.includes('observedGeneration accessor error');

/** The objects that Helm waited for in vain, in the words of Flux's own wait and of Helm 4's. */
function unreadyObjects(message: string): ObjectName[] {
  const found = message.matchAll(/(\w+)\/(?:([\w.-]*)\/)?([\w.-]+) (?:status:|not ready)/g);
  return [...found].map(([, kind = '', namespace, name = '']) => ({ kind, namespace, name }));
}

/**
 * A hook or a test is a check of the revision. A wait that ran out counts against the workloads that Helm names.
 * Where it names none, their pods must tell. Any other failure is no fault of an image.
 */
function blameFor(
  { type, message = '' }: Condition,
  objects: readonly ObjectName[],
): Pick<Abort, 'isByDeadline' | 'isUnattributed' | 'isBlameless'> {
  if (/(calling|admission|conversion) webhook/.test(message) || cannotReadStatus(message)) return { isBlameless: true };
  if (type === 'TestSuccess' || /\bhooks? failed|failed (pre|post)-/i.test(message)) return {};
  const unready = unreadyObjects(message);
  const isNamed = unready.some((one) =>
    objects.some(({ kind, namespace, name }) => one.kind === kind && one.namespace === namespace && one.name === name),
  );
  const isByDeadline = unready.length > 0 || /waiting for|deadline/i.test(message);
  // Helm never sees that an Argo Rollout is done, so its timeout says nothing of one.
  const isRollout = objects[0]?.kind === 'Rollout';
  const isBlameless = !isByDeadline || isRollout || (unready.length > 0 && !isNamed);
  return { isByDeadline, isUnattributed: !isBlameless && unready.length === 0, isBlameless };
}

/**
 * What keeps a Helm release from being finished. Its pods prove nothing while Flux may yet roll it back, and one
 * that Flux has given up is as a canary's abort. `objects` are a workload, and then the object that makes it.
 */
export function releaseObstacle(release: FluxDeployer, objects: readonly ObjectName[] = []): Obstacle | undefined {
  const [failure, work] = [releaseFailure(release), workOf(release)];
  const fix = cannotReadStatus(failure?.message)
    ? `Helm cannot wait for that kind. Set upgrade.disableWait: true in ${fluxTitle(release)}.`
    : tools.fluxEvents(release);
  const working = (cause: string): Obstacle | undefined =>
    release.spec.suspend
      ? undefined
      : { weight: 'slow', hasNoDeadline: true, problem: { reason: 'RollingOut', cause, fix } };
  if (!failure || isUpgrading(release)) return work ? working(work) : undefined;
  const cause = failureOf(release) ?? `${fluxTitle(release)} reports ${quoted(failure)}`;
  if (!hasGivenUp(release) || !hasSeenSpec(release)) {
    const next = release.spec.suspend ? 'It is suspended.' : 'It has not given up.';
    return { weight: 'stuck', isOfRelease: true, problem: { reason: 'RolloutStuck', cause: `${cause} ${next}`, fix } };
  }
  const retry = tools.fluxReconcile(release, '--reset');
  const abort = {
    retry,
    podsOf: objects[0]?.name ?? '',
    since: failedRelease(release)?.lastDeployed,
    ...blameFor(failure, objects),
  };
  const told = abort.isUnattributed ? `${cause} Helm does not say what it waited for.` : cause;
  const problem = { reason: 'RolloutStuck', cause: told, fix: wasInterrupted(release) ? retry : fix } as const;
  return { weight: 'fatal', isOfRelease: true, abort, problem };
}
