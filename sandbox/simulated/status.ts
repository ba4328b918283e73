import type { ContainerState, Pod } from '../../src/model/api/objects.ts';
import type { Slot } from '../../src/model/diagnose/workload.ts';
import type { HeldImage } from './runtime.ts';

export interface Pulled {
  slot: Slot;
  /** Text is a failed pull. */
  result: HeldImage | string;
}

const backingOff: ContainerState = { waiting: { reason: 'CrashLoopBackOff' } };

function stateOf(pod: Pod, { slot, result }: Pulled, now: string): ContainerState {
  if (typeof result === 'string') return { waiting: { reason: 'ErrImagePull', message: result } };
  const { command = [] } = slot.container as { command?: string[] };
  const ended = (exitCode: number, reason: string): ContainerState => ({
    terminated: { exitCode, reason, startedAt: now, finishedAt: now },
  });
  if (command[0]?.startsWith('/dev/null/')) return ended(128, 'StartError');
  const exit = /\bexit ([0-9]+)$/.exec(command.at(-1) ?? result.script)?.[1];
  if (exit !== undefined && (exit !== '0' || (slot.role !== 'init' && pod.spec.restartPolicy === 'Always')))
    return ended(Number(exit), 'Error');
  return exit === '0' || slot.role === 'init' ? ended(0, 'Completed') : { running: { startedAt: now } };
}

/** The status that a kubelet would settle on. A script that ends in `exit N` is taken to do so at once. */
export function podStatus(pod: Pod, pulls: readonly Pulled[], now: string): Record<string, unknown> {
  const failedVolume = pulls.find(({ slot, result }) => slot.role === 'volume' && typeof result === 'string');
  const restarts = pod.spec.restartPolicy !== 'Never';
  const statuses = pulls
    .filter(({ slot }) => slot.role !== 'volume')
    .map((pull) => {
      const { slot } = pull;
      const result = failedVolume ? `failed to pull "${failedVolume.slot.image}": ${failedVolume.result}` : pull.result;
      const state = stateOf(pod, { slot, result }, now);
      const crashed = restarts && state.terminated !== undefined && state.terminated.reason !== 'Completed';
      const status = {
        ...{ name: slot.name, image: slot.image, imageID: typeof result === 'string' ? '' : result.imageID },
        ready: state.running !== undefined || (slot.role === 'init' && state.terminated?.exitCode === 0),
        restartCount: crashed ? 3 : 0,
        state: crashed ? backingOff : state,
        lastState: crashed ? state : undefined,
      };
      return { slot, status };
    });
  const main = statuses.filter(({ slot }) => slot.role === 'container').map(({ status }) => status);
  const exits = main.map(({ state }) => state.terminated?.exitCode);
  const isPending = pulls.some(({ result }) => typeof result === 'string');
  const phase = isPending
    ? 'Pending'
    : exits.includes(undefined)
      ? 'Running'
      : exits.some(Boolean)
        ? 'Failed'
        : 'Succeeded';
  const ready = statuses.every(({ status }) => status.ready) ? 'True' : 'False';
  return {
    phase,
    startTime: now,
    conditions: ['Ready', 'ContainersReady'].map((type) => ({ type, status: ready, lastTransitionTime: now })),
    containerStatuses: main,
    initContainerStatuses: statuses.filter(({ slot }) => slot.role !== 'container').map(({ status }) => status),
  };
}
