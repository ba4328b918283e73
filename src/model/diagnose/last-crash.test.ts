import { expect, test } from 'vitest';
import { pod } from '../../../test/support/objects.ts';
import { isoTime } from '../../base/duration.ts';
import { lastCrashOf } from './last-crash.ts';

const now = 60_000;
const exit = (exitCode: number, reason = 'Error') => ({
  terminated: { exitCode, reason, finishedAt: isoTime(10_000) },
});
const runningSince = (time: number) => ({ running: { startedAt: isoTime(time) } });
const restarted = (lastState) => ({ lastState, state: runningSince(10_000), restartCount: 1 });
const updated = { updatesInPlace: true, generation: 2 };

// biome-ignore format: a table
test.each([
  ['a restart within the second', restarted(exit(1)), {}, 10_999],
  ['a later restart', { ...restarted(exit(1)), state: runningSince(12_000) }, {}, 12_000],
  ['an exit that has just been reported', { state: exit(1) }, {}, now],
  ['a back-off', { state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: exit(1) }, {}, now],
  ['a clean exit', restarted(exit(0)), {}, undefined],
  ["a node's restart", restarted(exit(255, 'Unknown')), {}, undefined],
  ["a finished Job's sidecar", { state: exit(143) }, { phase: 'Succeeded' }, undefined],
  ['a failed liveness probe', restarted(exit(143)), {}, 10_999],
  ['an update in place', restarted(exit(143)), updated, undefined],
  ['one that is under way', { state: exit(143) }, updated, undefined],
  ['a signal after it', { state: exit(143), restartCount: 1 }, updated, now],
  ["an error, after another container's update", restarted(exit(1)), updated, 10_999],
  ['a lack of memory then', restarted(exit(137, 'OOMKilled')), updated, 10_999],
])('when %s counts as a crash', (_what, status, { phase = 'Running', generation = 1, updatesInPlace = false }, at) => {
  const made = pod('api', 'shop/api:1', { status, metadata: { generation } });
  made.status.phase = phase;
  expect(lastCrashOf(made, made.status.containerStatuses[0], { updatesInPlace }, now)?.at).toBe(at);
});
