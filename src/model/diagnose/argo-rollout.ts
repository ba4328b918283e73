import { sentence } from '../../base/text.ts';
import { conditionOf, type Pod, type PodTemplate } from '../api/objects.ts';
import type { AnalysisRun, ArgoRollout } from '../api/progressive.ts';
import * as kubectl from '../commands/kubectl.ts';
import * as tools from '../commands/tools.ts';
import { sameRepository } from '../image/reference.ts';
import { failedMeasurement, stepObstacle } from './argo-steps.ts';
import { withPinAtStake } from './plan.ts';
import { hasImageOf, hasImagesOf, isLive, type Obstacle, slotInPod, slotsOf, type Workload } from './workload.ts';

export const hashLabel = 'rollouts-pod-template-hash';

export interface RolloutFacts {
  rollout: ArgoRollout;
  /** Its own, or that of the Deployment that it refers to. */
  template: PodTemplate;
  /** That Deployment's generation. */
  referredGeneration?: number;
  /** The pods of its ReplicaSets that have not finished. */
  pods: Pod[];
  analysis?: AnalysisRun;
  now: number;
}

const hashOf = ({ metadata }: Pod): string | undefined => metadata.labels?.[hashLabel];

/** Blue-green and routed canaries keep earlier revisions for a while, with no traffic. A plain canary's Service has them all. */
function serves(pod: Pod, { spec: { strategy }, status = {} }: ArgoRollout): boolean {
  const { currentPodHash, stableRS, blueGreen, canary } = status;
  if (!currentPodHash || !(strategy?.blueGreen || strategy?.canary?.trafficRouting)) return true;
  const routed = [canary?.weights?.canary, canary?.weights?.stable].flatMap((to) =>
    to?.weight ? to.podTemplateHash : [],
  );
  return [currentPodHash, stableRS, blueGreen?.activeSelector, ...routed].includes(hashOf(pod));
}

const hasSeenOwnSpec = ({ metadata, status }: ArgoRollout): boolean =>
  Number(status?.observedGeneration) >= (metadata.generation ?? 0);

/** The controller reports the new generation with a change of conditions, before the rest of the status follows. */
function isObserved({ rollout, template, referredGeneration, pods }: RolloutFacts): boolean {
  const { currentPodHash, workloadObservedGeneration } = rollout.status ?? {};
  const hasOtherVersion = (pod: Pod): boolean =>
    slotsOf(template.spec).some(
      (slot) => !hasImageOf(pod, slot) && sameRepository(slotInPod(pod, slot)?.image ?? '', slot.image),
    );
  const current = pods.filter((pod) => hashOf(pod) === currentPodHash);
  return (
    hasSeenOwnSpec(rollout) &&
    (referredGeneration === undefined || Number(workloadObservedGeneration) === referredGeneration) &&
    !(current.length > 0 && current.every(hasOtherVersion))
  );
}

const describe = ({ metadata }: ArgoRollout): string =>
  kubectl.describe(metadata.namespace, `rollout/${metadata.name}`);

/** Why it would take up no new template. */
function halt(rollout: ArgoRollout): Obstacle | undefined {
  const { name, namespace } = rollout.metadata;
  const invalid = conditionOf(rollout.status?.conditions, 'InvalidSpec');
  // It may only have been applied before its Service, which the controller looks for again every 20 s.
  if (invalid && hasSeenOwnSpec(rollout)) {
    const cause = sentence(`Argo Rollouts replaces no pod: ${invalid.message}`);
    return {
      weight: 'failing',
      problem: { reason: 'RolloutStuck', cause, fix: kubectl.edit(namespace, `rollout/${name}`) },
    };
  }
  if (!rollout.spec.paused) return undefined;
  const fix = kubectl.patch(namespace, { spec: { paused: false } }, `rollout/${name}`);
  return {
    weight: 'held',
    problem: { reason: 'TargetPaused', cause: `Rollout ${name} is paused, so it replaces no pod.`, fix },
  };
}

/** `status.abort` and the condition each outlive the other for a moment, after a retry or a new template. */
function abort({ rollout, analysis }: RolloutFacts): Obstacle | undefined {
  const { metadata, status = {} } = rollout;
  const { reason, message = '' } = conditionOf(status.conditions, 'Progressing') ?? {};
  if (!status.abort || reason !== 'RolloutAborted') return undefined;
  const why = message.replace(/^Rollout aborted update to revision \d+:? ?/, '');
  const cause = `${sentence(`Rollout ${metadata.name} was aborted${why ? `: ${why}` : ''}`)}${failedMeasurement(analysis)}`;
  const fix = analysis
    ? kubectl.describe(metadata.namespace, `analysisrun/${analysis.metadata.name}`)
    : describe(rollout);
  return {
    weight: 'fatal',
    problem: { reason: 'RolloutStuck', cause, fix },
    abort: {
      retry: tools.argoRollouts('retry rollout', rollout),
      podsOf: `${metadata.name}-${status.currentPodHash}`,
      isByDeadline: why.includes('timed out progressing'),
      ...(!why && { reportedOn: { kind: 'Rollout', name: metadata.name }, at: status.abortedAt }),
    },
  };
}

function rolling({ metadata: { name } }: ArgoRollout, detail: string, fix: string): Obstacle {
  const problem = { reason: 'RollingOut', cause: sentence(`Rollout ${name} is rolling out: ${detail}`), fix } as const;
  return { weight: 'slow', subject: { kind: 'Rollout', name }, problem };
}

/** As of a Deployment: neither says that the new containers are at fault. */
function stuck(rollout: ArgoRollout): Obstacle | undefined {
  const { metadata, status } = rollout;
  const refused = conditionOf(status?.conditions, 'ReplicaFailure');
  const isLate = conditionOf(status?.conditions, 'Progressing')?.reason === 'ProgressDeadlineExceeded';
  if (refused?.status !== 'True' && !isLate) return undefined;
  const what = refused?.status === 'True' ? `cannot make pods: ${refused.message}` : 'has passed its progress deadline';
  const cause = sentence(`Rollout ${metadata.name} ${what}`);
  return { weight: 'stuck', problem: { reason: 'RolloutStuck', cause, fix: describe(rollout) } };
}

function stablePods({ status }: ArgoRollout, serving: readonly Pod[]): Pod[] {
  return serving.filter((pod) => hashOf(pod) === status?.stableRS);
}

/** A change of `replicas`, as an autoscaler makes, does not end the step that these images are at. */
function unobserved(facts: RolloutFacts, serving: readonly Pod[]): Obstacle {
  const { rollout, template } = facts;
  const current = serving.filter((pod) => hashOf(pod) === rollout.status?.currentPodHash);
  const hasImages = (pod: Pod): boolean => hasImagesOf(pod, template);
  const isUnderWay = current.length > 0 && current.every(hasImages) && !stablePods(rollout, serving).some(hasImages);
  const step = isUnderWay ? stepObstacle(facts) : undefined;
  if (step?.isPlanned) return step;
  return rolling(rollout, 'its controller has not seen the latest spec', describe(rollout));
}

function progress(facts: RolloutFacts, serving: Pod[]): Obstacle | undefined {
  const { rollout, template } = facts;
  const { spec, status = {} } = rollout;
  const { stableRS, currentPodHash, blueGreen } = status;
  const wanted = spec.replicas ?? 1;
  const slow = (detail: string): Obstacle => stuck(rollout) ?? rolling(rollout, detail, describe(rollout));
  const halted = halt(rollout);
  const stable = stablePods(rollout, serving);
  // Promoted or aborted, the same images would serve.
  const hasNothingAtStake = stable.length > 0 && serving.every((pod) => hasImagesOf(pod, template));
  if (halted?.weight === 'failing') return hasNothingAtStake ? undefined : halted;
  if (!isObserved(facts)) return unobserved(facts, serving);
  const isActive = !spec.strategy?.blueGreen || blueGreen?.activeSelector === currentPodHash;
  const isPromoted = currentPodHash !== undefined && stableRS === currentPodHash && isActive;
  const step = isPromoted ? undefined : (abort(facts) ?? halted ?? stepObstacle(facts));
  if (step) return hasNothingAtStake ? undefined : withPinAtStake(step, stable, template);
  if (wanted === 0 && serving.length === 0) return undefined;
  const current = serving.filter((pod) => hashOf(pod) === currentPodHash).length;
  if (current < wanted) return halted ?? slow(`${current} of ${wanted} pods are new`);
  if (current < serving.length) return halted ?? slow('old pods still serve');
  if (!isPromoted) return slow(status.message ?? 'the new revision is not promoted yet');
  // It counts `minReadySeconds`, and pods that are to be restarted.
  return status.phase === 'Progressing' ? slow(status.message ?? 'its pods are not available yet') : undefined;
}

/** An Argo Rollout, as the pods that serve or are about to. */
export function rolloutWorkload(facts: RolloutFacts): Workload {
  const { rollout, template, pods } = facts;
  const { name, namespace = '', labels } = rollout.metadata;
  const live = pods.filter(isLive).sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  const serving = live.filter((pod) => serves(pod, rollout));
  const isCurrent = (pod: Pod): boolean => hashOf(pod) === rollout.status?.currentPodHash;
  return {
    ...{ kind: 'Rollout', namespace, name, labels, template, pods: serving, isProgressive: true },
    outdated: isObserved(facts) ? serving.filter((pod) => !isCurrent(pod)) : serving,
    stable: stablePods(rollout, serving),
    retired: live.filter((pod) => !serving.includes(pod)),
    terminating: pods.filter((pod) => !isLive(pod)),
    unfinished: progress(facts, serving),
    halted: halt(rollout)?.problem,
  };
}
