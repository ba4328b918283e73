import {
  commitIn,
  type FluxDeployer,
  type FluxLink,
  type FluxSource,
  fluxTitle,
  reconcileAnnotation,
} from '../api/flux.ts';
import {
  awaitsDependency,
  failureOf,
  hasApplied,
  hasGivenUp,
  hasSeenSpec,
  isBusy,
  notSynced,
  suspension,
  workOf,
} from './flux-conditions.ts';
import { heaviest, type Obstacle } from './workload.ts';

/** Where a commit is on its way from a source, through Kustomizations and a HelmRelease, to a workload. */

export interface DeliveryStep extends FluxLink {
  /** What a request to reconcile is called, for this revision and these settings. */
  request: string;
  /** It reads ConfigMaps or Secrets, whose changes do not show in its generation. */
  needsRequest: boolean;
  /** The write is in the files that it applies, or it comes after the one that applies them. */
  carriesWrite: boolean;
}

export interface FluxDelivery {
  /** The commit that the source has. */
  commit?: string;
  /** What holds the write up, if that commit lacks it. */
  beforeFetch: Obstacle;
  /** The same, if it has it. Absent once all is applied. */
  afterFetch?: Obstacle;
  /** The deployer whose turn it is, if it should be asked to reconcile. */
  toAsk?: DeliveryStep;
}

/** An OCI artifact names the commit that it was made from. Where the source cannot be read, the deployer tells. */
function commitOf({ deployer: { spec, status }, source }: FluxLink): string | undefined {
  const { revision, metadata } = source?.status?.artifact ?? {};
  const fromSource = metadata?.['org.opencontainers.image.revision'] ?? revision;
  const isGit = spec.sourceRef?.kind !== 'OCIRepository';
  const tried = isGit ? status?.lastAttemptedRevision : status?.lastAppliedOriginRevision;
  return commitIn(fromSource ?? tried ?? status?.lastAppliedRevision);
}

export function revisionOf({ deployer: { status }, source }: FluxLink): string | undefined {
  return source?.status?.artifact?.revision ?? status?.lastAttemptedRevision ?? status?.lastAppliedRevision;
}

export function troubleOf(object: FluxDeployer | FluxSource | undefined): Obstacle | undefined {
  const failure = object && failureOf(object);
  return object && (suspension(object) ?? (failure ? notSynced('stuck', failure, object) : undefined));
}

/** Whether its conditions are about the newest revision and settings, and not about a failure that the write may mend. */
function isUpToDate(step: DeliveryStep): boolean {
  const { deployer, request, needsRequest } = step;
  const { lastHandledReconcileAt, lastAttemptedRevision } = deployer.status ?? {};
  if (!hasSeenSpec(deployer) || (needsRequest && lastHandledReconcileAt !== request)) return false;
  return deployer.kind === 'HelmRelease' || lastAttemptedRevision === revisionOf(step);
}

/** Nothing once the step has passed the revision on. */
export function obstacleAt(step: DeliveryStep): Obstacle | undefined {
  const { deployer } = step;
  const [isCurrent, failure, work] = [isUpToDate(step), failureOf(deployer), workOf(deployer)];
  // Flux notes a request as handled only after the health checks. One that could not be made is not waited for.
  const awaitsAnswer = !isCurrent && !work && deployer.metadata.annotations?.[reconcileAnnotation] === step.request;
  const isDone =
    deployer.kind === 'HelmRelease'
      ? isCurrent && !failure && !work
      : hasSeenSpec(deployer) && hasApplied(deployer, revisionOf(step)) && !awaitsAnswer;
  if (isDone) return undefined;
  if (failure && isCurrent && hasGivenUp(deployer))
    return suspension(deployer) ?? notSynced('failing', failure, deployer);
  const waiting = work ?? `${fluxTitle(deployer)} has not reconciled the commit yet.`;
  return troubleOf(deployer) ?? notSynced('slow', waiting, deployer);
}

/**
 * A request may cancel the wait of a Helm upgrade that is under way, which then counts as failed. So a HelmRelease is
 * asked only for what it would not take up by itself.
 */
function shouldAsk({ deployer, needsRequest }: DeliveryStep): boolean {
  if (isBusy(deployer) || deployer.spec.suspend) return false;
  return deployer.kind === 'Kustomization' || (hasSeenSpec(deployer) && (needsRequest || awaitsDependency(deployer)));
}

/** `steps` are in the order that a change takes. `fetching` is the one whose source has the repository. */
export function deliveryThrough(steps: readonly DeliveryStep[], fetching: FluxLink): FluxDelivery {
  const { deployer, source } = fetching;
  const commit = commitOf(fetching);
  const carrying = steps.filter(({ carriesWrite }) => carriesWrite);
  const suspended = heaviest(carrying.map((step) => suspension(step.deployer)));
  const has = commit ? `still has commit ${commit.slice(0, 12)}` : 'has no commit yet';
  const beforeFetch =
    heaviest([troubleOf(source), suspended, source ? undefined : troubleOf(deployer)]) ??
    notSynced('slow', `${fluxTitle(source ?? deployer)} ${has}.`, source ?? deployer);
  const next = carrying.find(obstacleAt);
  const due = carrying.find((step) => obstacleAt(step) || (step.needsRequest && !isUpToDate(step)));
  // The write may be in a base that a Kustomization further out takes from outside its own path.
  const afterFetch = next ? obstacleAt(next) : steps.map(obstacleAt).find(Boolean);
  return {
    commit,
    beforeFetch,
    toAsk: due && shouldAsk(due) ? due : undefined,
    afterFetch: next || !afterFetch ? afterFetch : { ...afterFetch, weight: 'stuck' },
  };
}
