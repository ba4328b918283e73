import { podPuller } from '../adapters/pullers/pod-puller.ts';
import { Alarm } from '../base/alarm.ts';
import { backoff, minute, second } from '../base/duration.ts';
import { orRefusal, problemOf, Refusal } from '../base/problem.ts';
import type { KubeApi } from '../clients/kube/api.ts';
import { directCluster } from '../clients/kube/cluster.ts';
import { hasStatus, isPassingFault } from '../clients/kube/errors.ts';
import { WatchCache } from '../clients/kube/watch-cache.ts';
import type { Services } from '../clients/services.ts';
import type { RolloutStatus } from '../model/api/rollout-status.ts';
import { assemblePorts } from './assemble.ts';
import type { Gate, RolloutRequest } from './ports.ts';
import { deadlineOf } from './rules/verify.ts';
import { step } from './step.ts';
import { PrePuller } from './steps/pre-pull.ts';
import { stateFrom } from './stored-state.ts';

export interface RunOptions {
  api: KubeApi;
  services: Services;
  /** Told of every state, the one saved before the write included. */
  onState(state: RolloutStatus): void;
  /** Whether to go on from this state. */
  goOn(state: RolloutStatus): boolean;
  /** Ends the run after the pass that is under way, and before any write that has not begun. */
  signal: AbortSignal;
  /** They come after those of the spec. */
  gates?: Gate[];
}

class Stopped extends Error {}

/** The driver for commands: it keeps the state in memory, and needs nothing installed in the cluster. */
export async function runRollout(
  request: RolloutRequest & { deadline: number },
  options: RunOptions,
): Promise<RolloutStatus> {
  const { api, services, onState, goOn, signal, gates } = options;
  const alarm = new Alarm();
  const listener = services.signals.listener(alarm.ring);
  // Each watch costs a TLS handshake, which need not come before the write.
  const cache = new WatchCache(api, services.signals, 'query', { watchAfterMs: second / 4 });
  const cluster = { ...directCluster(api, cache.reader(listener)), listener };
  const puller = podPuller(services.signals);
  const prePull = new PrePuller();
  let state: RolloutStatus = {};
  const deadline = (): number => {
    const { write } = stateFrom(state);
    return write ? deadlineOf(write, request) : request.deadline;
  };
  const save = async (next: RolloutStatus): Promise<undefined> => {
    if (signal.aborted) throw new Stopped();
    state = next;
    onState(state);
  };
  signal.addEventListener('abort', alarm.ring);
  try {
    for (let failures = 0; !signal.aborted; ) {
      const startedAt = Date.now();
      try {
        const result = await step(
          request,
          state,
          assemblePorts(request, { cluster, services, puller, prePull, gates, save }),
        );
        state = result.state;
        onState(state);
        failures = 0;
        if (startedAt >= deadline() || !goOn(state)) break;
        await alarm.sleep(Math.min(result.wakeAt, deadline()));
      } catch (error) {
        if (error instanceof Stopped) break;
        const mayHaveWritten = state.attempt?.writing || stateFrom(state).write?.writtenAt;
        const mustGoOn = mayHaveWritten || hasStatus(error, 409) || (request.observeOnly && state.phase);
        if (!isPassingFault(error) || !mustGoOn) throw error;
        if (startedAt >= deadline()) return { ...state, phase: 'Unconfirmed', ...problemOf(error) };
        await alarm.sleep(Math.min(Date.now() + backoff(++failures, 50, 3 * second), deadline()));
      }
    }
    return state;
  } finally {
    signal.removeEventListener('abort', alarm.ring);
    cache.stop();
    await puller.close();
  }
}

/** For a command that takes many targets through the pipeline: runs until nothing is under way, and throws no refusal. */
export async function runToOutcome(
  request: RolloutRequest,
  options: Pick<RunOptions, 'api' | 'services' | 'signal' | 'gates'>,
): Promise<RolloutStatus> {
  const goOn = ({ phase }: RolloutStatus): boolean => phase === 'Progressing';
  const limited = { ...request, deadline: Date.now() + 10 * minute };
  const status = await orRefusal(runRollout(limited, { ...options, goOn, onState: () => undefined }));
  return status instanceof Refusal ? { phase: 'Blocked', ...status.problem } : status;
}
