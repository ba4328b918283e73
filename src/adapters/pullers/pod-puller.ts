import { randomBytes } from 'node:crypto';
import { Alarm } from '../../base/alarm.ts';
import { getOrCreate } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { orRefusal, problemOf, Refusal } from '../../base/problem.ts';
import type { Signals } from '../../base/signals.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { pods } from '../../clients/kube/builtin.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { Informer } from '../../clients/kube/informer.ts';
import type { Ended, Puller, PullTask } from '../../ports/puller.ts';
import { deletePullPod, PullPodOwner, sweep } from './leftovers.ts';
import { grantPodRights, refusedPod, timedOut, untried } from './problems.ts';
import { outcomeOf, pullPod, refit, smallestFit } from './pull-pod.ts';
import { PullRuns } from './runs.ts';

/** A kubelet that is alive reports on a new pod well within this. */
const pickUpMs = 45 * second;

async function createPod(api: KubeApi, name: string, task: PullTask): Promise<void> {
  for (let fit = smallestFit, tries = 1; ; tries++) {
    const answer = await orRefusal(api.create(pods, pullPod(name, task, fit)));
    if (!(answer instanceof Refusal)) return;
    const next = tries < 4 && hasStatus(answer, 403) ? refit(fit, answer.detail) : undefined;
    if (!next) throw answer;
    fit = next;
  }
}

async function followPod(api: KubeApi, name: string, task: PullTask, signal: AbortSignal): Promise<Ended> {
  const { namespace, node, image, timeoutMs } = task;
  const [startedAt, alarm] = [Date.now(), new Alarm()];
  const informer = new Informer(api, pods, { namespace, fieldSelector: `metadata.name=${name}` });
  informer.onChange(alarm.ring);
  signal.addEventListener('abort', alarm.ring);
  try {
    await informer.ready;
    for (;;) {
      const [pod] = informer.store.all();
      if (!pod || signal.aborted)
        return untried('PullerRefused', node, `The pod that pulls ${image} on ${node} was deleted.`);
      const outcome = outcomeOf(pod, task);
      if (outcome.state !== 'pulling') return outcome;
      const pickedUp = pod.status.containerStatuses !== undefined;
      const deadline = startedAt + (pickedUp ? timeoutMs : Math.min(timeoutMs, pickUpMs));
      if (Date.now() < deadline) await alarm.sleep(deadline);
      else if (pickedUp || timeoutMs < pickUpMs / 4) return timedOut(task);
      else return untried('NodeNotReady', node, `Node ${node} did not pick up the pod that pulls ${image}.`);
    }
  } finally {
    informer.stop();
  }
}

async function runPod(api: KubeApi, task: PullTask, signal: AbortSignal): Promise<Ended> {
  const { namespace } = task;
  const name = `landfall-pull-${randomBytes(5).toString('hex')}`;
  let isMade = false;
  let outcome: Ended;
  try {
    await createPod(api, name, task);
    isMade = true;
    outcome = await followPod(api, name, task, signal);
  } catch (error) {
    outcome = refusedPod(task, name, problemOf(error), isMade);
  }
  const denied = await deletePullPod(api, { namespace, name });
  // A Job takes its pods with it when it expires.
  if (!denied || !isMade || task.owner?.kind === 'Job') return outcome;
  return { ...outcome, leftPod: { namespace, name, fix: grantPodRights(namespace, denied) } };
}

/** Gives each pulling pod its turn on its node, and an owner. */
export class PullPods {
  /** The last task of each batch on each node. */
  readonly #lanes = new Map<string, Promise<unknown>>();
  /** By cluster and namespace, for as long as pods there need one. */
  readonly #podOwners = new Map<string, { podOwner: PullPodOwner; swept: Promise<void>; users: number }>();

  /** One pull, from start to end. The pod is gone when it resolves. */
  run(api: KubeApi, task: PullTask, signal: AbortSignal): Promise<Ended> {
    if (!task.batch) return this.#runOwned(api, task, signal);
    const lane = `${task.batch} ${task.node}`;
    const turn = (this.#lanes.get(lane) ?? Promise.resolve()).then(() => this.#runOwned(api, task, signal));
    const settled = turn
      .catch(() => undefined)
      .then(() => this.#lanes.get(lane) === settled && this.#lanes.delete(lane)) as Promise<unknown>;
    this.#lanes.set(lane, settled);
    return turn;
  }

  async #runOwned(api: KubeApi, task: PullTask, signal: AbortSignal): Promise<Ended> {
    signal.throwIfAborted();
    if (task.owner) return runPod(api, task, signal);
    const place = `${api.connection.server} ${task.namespace}`;
    if (this.#podOwners.get(place)?.podOwner.isLost) this.#podOwners.delete(place);
    const held = getOrCreate(this.#podOwners, place, () => ({
      podOwner: new PullPodOwner(api, task),
      swept: sweep(api, task.namespace),
      users: 0,
    }));
    held.users++;
    try {
      return await runPod(api, { ...task, owner: await held.podOwner.owner }, signal);
    } finally {
      if (--held.users === 0) {
        if (this.#podOwners.get(place) === held) this.#podOwners.delete(place);
        await Promise.all([held.podOwner.release(), held.swept]);
      }
    }
  }
}

/** Pulls with short-lived pods, and so with the kubelet's own credentials. */
export function podPuller(signals: Signals): Puller {
  const pullPods = new PullPods();
  return new PullRuns(signals, ({ api }, task, signal) => pullPods.run(api, task, signal));
}
