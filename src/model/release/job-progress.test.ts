import { expect, test } from 'vitest';
import { isoTime, minute } from '../../base/duration.ts';
import { judgeAbandonedJob } from './job-progress.ts';

const metadata = (name, minutes) => ({ name, namespace: 'shop', creationTimestamp: isoTime(minutes * minute) });
const job = { metadata: metadata('migrate', 0), spec: { backoffLimit: 0 }, status: {} };
const waiting = { waiting: { reason: 'PodInitializing' } };
const pod = (minutes, state) => ({
  metadata: metadata('migrate-1', minutes),
  spec: { nodeName: 'n', initContainers: [{ name: 'dump', image: 'a' }], containers: [{ name: 'main', image: 'a' }] },
  status: {
    phase: 'Pending',
    initContainerStatuses: [{ name: 'dump', state }],
    containerStatuses: [{ name: 'main', state: waiting }],
  },
});

test.each([
  ['is between two containers', pod(0, { terminated: { exitCode: 0 } }), false],
  ['was suspended until just now', pod(11, waiting), false],
  ['has never started', pod(0, waiting), true],
])('after 12 minutes, an abandoned Job that %s is judged by that', (_what, only, isStopped) => {
  expect(judgeAbandonedJob(job, [only], 12 * minute).mustStop === true).toBe(isStopped);
});
