import { isPuller } from '../../adapters/pullers/pull-pod.ts';
import { valueAt } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { controllerOf, type KubeObject, type Pod, type PodSpec } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { containerObstacle, missedSecrets, type Surroundings } from '../../model/diagnose/pod.ts';
import { isPullFailure } from '../../model/diagnose/pull-error.ts';
import { isLive, pullSecretNames, slotsOf, statusesOf } from '../../model/diagnose/workload.ts';

const healKey = 'landfall.dev/heal';

export function failsToPull(pod: Pod): boolean {
  return isLive(pod) && !isPuller(pod) && statusesOf(pod).some(({ state }) => isPullFailure(state?.waiting?.reason));
}

/** The images that the pod cannot pull, where a secret that only its ServiceAccount has may be why. */
export function imagesMissingSecret(pod: Pod, around: Surroundings): string[] {
  const slots = slotsOf(pod.spec);
  const accountSecrets = [...pullSecretNames(pod.spec), ...(around.accountSecrets ?? [])];
  const atFault = slots.flatMap((slot) => {
    const obstacle = containerObstacle(pod, slot, { ...around, accountSecrets });
    return obstacle?.problem.reason === 'PullSecretNotOnPod' ? [obstacle.container] : [];
  });
  return slots.filter(({ name }) => atFault.includes(name)).map(({ image }) => image);
}

function templateOf(owner: KubeObject | undefined): PodSpec | undefined {
  return valueAt(owner, ['spec', 'template', 'spec']) as PodSpec | undefined;
}

/** Where its template lists none, the pod's secrets came from the account, even those that it has since dropped. */
export function secretsMissed(pod: Pod, owner: KubeObject | undefined, ofAccount: readonly string[] = []): string[] {
  const template = templateOf(owner);
  const inherited = template && pullSecretNames(template).length === 0 ? pullSecretNames(pod.spec) : [];
  return missedSecrets(pod, [...inherited, ...ofAccount]);
}

/** The label or annotation of the first object that has one decides. `undefined` when none has. */
export function wantsHealing(nearestFirst: readonly (KubeObject | undefined)[]): boolean | undefined {
  const choice = nearestFirst
    .map((object) => object?.metadata.annotations?.[healKey] ?? object?.metadata.labels?.[healKey])
    .find((value) => value !== undefined);
  return choice === undefined ? undefined : choice === 'true';
}

export function notHealed(pod: Pod, why: string, fix?: string): Problem {
  const { name, namespace } = pod.metadata;
  const cause = `Pod ${name} missed its pull secret, and is left alone: ${why}.`;
  return { reason: 'NotHealed', cause, fix: fix ?? `When it may go: ${kubectl.remove(namespace, 'pod', [name])}` };
}

/** A deleted pod counts as a failed one, unless the Job's own policy says otherwise. */
function wouldFailJob(job: KubeObject): boolean {
  const failed = Number(valueAt(job, ['status', 'failed']) ?? 0) + Number(valueAt(job, ['status', 'active']) ?? 1);
  return (
    failed > Number(valueAt(job, ['spec', 'backoffLimit']) ?? 6) ||
    valueAt(job, ['spec', 'backoffLimitPerIndex']) !== undefined
  );
}

/** Why replacing the pod would do harm, or no good. `owner` is its controller, read whole, where it can be. */
export function whyNotReplace(pod: Pod, owner: KubeObject | undefined, missed: readonly string[]): Problem | undefined {
  const { name, namespace } = pod.metadata;
  const controller = controllerOf(pod);
  if (!controller || controller.kind === 'Node') {
    const fix = `Save its manifest, then: ${kubectl.recreatePod(namespace, name)}`;
    return notHealed(pod, 'nothing would make it again', fix);
  }
  if (pod.status.phase === 'Running' || statusesOf(pod).some(({ state }) => state?.running)) {
    return notHealed(pod, 'one of its containers is running');
  }
  const title = `${controller.kind} ${controller.name}`;
  const isBuiltIn = /^((apps|batch)\/)?v1$/.test(controller.apiVersion);
  if (owner ? owner.metadata.deletionTimestamp : isBuiltIn)
    return notHealed(pod, `${title} is gone, or cannot be read`);
  if (owner && controller.kind === 'Job' && wouldFailJob(owner)) {
    return notHealed(pod, `deleting it would use up the backoffLimit of ${title}`, `Make ${title} again.`);
  }
  // Without a template to read, secrets on the pod may have come from one.
  const own = pullSecretNames(templateOf(owner) ?? pod.spec);
  if (own.length === 0 || missed.every((secret) => own.includes(secret))) return undefined;
  const why = `a new pod would list ${listed(own)}, which hides the ServiceAccount's ${listed([...missed])}`;
  return notHealed(pod, why, `Add ${listed([...missed])} to the imagePullSecrets in the template of ${title}.`);
}
