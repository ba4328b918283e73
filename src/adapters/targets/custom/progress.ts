import { sentence } from '../../../base/text.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import type { TargetPreset } from '../../../model/api/target-preset.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import { nameOf, type Obstacle } from '../../../model/diagnose/workload.ts';
import { textAt } from './fields.ts';
import { fillIn } from './presets.ts';

/** Argo Rollouts keeps the number as text, and some kinds do not keep it. */
const isUnobserved = (object: KubeObject): boolean =>
  Number(textAt(object, 'status.observedGeneration')) < (object.metadata.generation ?? 0);

/** As far as it tells: like Argo Rollouts, or like a StatefulSet. OpenKruise may label pods with the hash alone. */
export function isOfEarlierRevision({ metadata: { labels } }: KubeObject, owner: KubeObject): boolean {
  const revision = textAt(owner, 'status.currentPodHash') ?? textAt(owner, 'status.updateRevision');
  const label = labels?.['rollouts-pod-template-hash'] ?? labels?.['controller-revision-hash'];
  return isUnobserved(owner) || Boolean(revision && label && !revision.endsWith(label));
}

/** What keeps a custom workload's rollout from being finished. What its pods run is judged apart from this. */
export function customProgress(
  kind: string,
  object: KubeObject,
  podCount: number,
  rules?: TargetPreset['progress'],
): Obstacle | undefined {
  const { name, namespace } = object.metadata;
  const describe = kubectl.describe(namespace, nameOf({ kind, name }));
  const rolling = (detail: string): Obstacle => ({
    weight: 'slow',
    subject: { kind, name },
    problem: { reason: 'RollingOut', cause: sentence(`${kind} ${name} is rolling out: ${detail}`), fix: describe },
  });
  if (isUnobserved(object)) return rolling('its controller has not seen the latest spec');
  if (rules) {
    const phase = textAt(object, rules.phasePath) ?? 'not reported';
    const detail = [phase, textAt(object, rules.messagePath)].filter(Boolean).join(': ');
    const cause = sentence(`${kind} ${name} is ${detail}`);
    if (rules.failed?.includes(phase))
      return { weight: 'fatal', problem: { reason: 'RolloutStuck', cause, fix: describe } };
    const fix = rules.resume ? fillIn(rules.resume, { name, namespace }) : describe;
    if (rules.held?.includes(phase)) return { weight: 'held', problem: { reason: 'ManualRollout', cause, fix } };
    if (rules.done && !rules.done.includes(phase)) return rolling(`its phase is ${detail}`);
  }
  const wanted = Number(textAt(object, 'spec.replicas'));
  return podCount < wanted ? rolling(`${podCount} of ${wanted} pods exist`) : undefined;
}
