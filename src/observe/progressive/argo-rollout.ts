import { ifAvailable } from '../../base/problem.ts';
import { pods } from '../../clients/kube/builtin.ts';
import { analysisRuns } from '../../clients/kube/progressive-kinds.ts';
import type { Reader } from '../../clients/kube/reader.ts';
import { controllerOf, type Pod, type WorkloadObject } from '../../model/api/objects.ts';
import type { ArgoRollout } from '../../model/api/progressive.ts';
import { hashLabel, rolloutWorkload } from '../../model/diagnose/argo-rollout.ts';
import { decisiveAnalysis } from '../../model/diagnose/argo-steps.ts';
import { isFinished, type Workload } from '../../model/diagnose/workload.ts';
import { descendsFrom, selectedReplicaSets } from '../replica-sets.ts';

/** The Rollout that a pod's ReplicaSet is named after. */
export function rolloutNameOf(pod: Pod): string | undefined {
  const [suffix, owner = ''] = [`-${pod.metadata.labels?.[hashLabel]}`, controllerOf(pod)?.name];
  return owner.endsWith(suffix) ? owner.slice(0, -suffix.length) : undefined;
}

/** `referred` is the Deployment that its `workloadRef` names. */
export async function readRollout(read: Reader, rollout: ArgoRollout, referred?: WorkloadObject): Promise<Workload> {
  const { name, namespace } = rollout.metadata;
  const template = (referred ?? rollout).spec.template ?? { spec: { containers: [] } };
  const selector = rollout.spec.selector ?? referred?.spec.selector ?? { matchLabels: template.metadata?.labels };
  const candidates = (await read.list(pods, namespace, selector)).filter(
    (pod) => !isFinished(pod) && pod.metadata.labels?.[hashLabel],
  );
  const seemsOwn = (pod: Pod): boolean => rolloutNameOf(pod) === name;
  // Selectors may overlap, and an experiment's pods have the same labels.
  const sets = candidates.every(seemsOwn) ? [] : await selectedReplicaSets(read, namespace, selector);
  const run = decisiveAnalysis(rollout)?.name;
  const workload = rolloutWorkload({
    ...{ rollout, template, referredGeneration: referred?.metadata.generation, now: Date.now() },
    pods: candidates.filter((pod) => descendsFrom(pod, rollout, sets) ?? seemsOwn(pod)),
    analysis: run ? await ifAvailable(read.get(analysisRuns, { namespace, name: run })) : undefined,
  });
  return { ...workload, selector };
}
