import { second } from '../../base/duration.ts';
import type { ContainerStatus, Pod } from '../api/objects.ts';
import { editCountOf, isFinished, type Workload } from './workload.ts';

export interface LastCrash {
  exitCode: number;
  /** The latest time at which the pod may still have looked well. */
  at: number;
}

const stoppedBySignal = [137, 143];

/** Each update in place stops the container once. */
function isAccountedForByUpdates(pod: Pod, { state, restartCount = 0 }: ContainerStatus): boolean {
  const exits = restartCount + (state?.running ? 0 : 1);
  return exits <= editCountOf(pod);
}

/** A container's last exit, if that was a fault of its own. */
export function lastCrashOf(
  pod: Pod,
  status: ContainerStatus | undefined,
  { updatesInPlace }: Pick<Workload, 'updatesInPlace'>,
  now: number,
): LastCrash | undefined {
  if (!status) return undefined;
  const { state, lastState } = status;
  const { exitCode, reason = '', finishedAt = '' } = state?.terminated ?? lastState?.terminated ?? {};
  // One that went down with its node exits for a reason that is not known, and a finished Job's sidecar is killed.
  if (!exitCode || reason.includes('Unknown') || isFinished(pod) || pod.spec.restartPolicy === 'Never')
    return undefined;
  const wasStopped = stoppedBySignal.includes(exitCode) && reason !== 'OOMKilled';
  if (updatesInPlace && wasStopped && isAccountedForByUpdates(pod, status)) return undefined;
  // The kubelet dates an exit in whole seconds, and may report it only as it restarts the container.
  if (!state?.running) return { exitCode, at: now };
  const [exitedAt, restartedAt] = [Date.parse(finishedAt) + second - 1, Date.parse(state.running.startedAt ?? '')];
  return { exitCode, at: Math.max(exitedAt || 0, restartedAt || 0) };
}
