import { expect, test, vi } from 'vitest';
import { workloadOf } from '../../../test/support/objects.ts';
import { problem } from '../../../test/support/pull-objects.ts';
import { preflight } from './preflight.ts';

vi.mock('./streams.ts', () => ({ rewriteByStream: async () => undefined }));
vi.mock('./pull-check.ts', () => ({
  canPull: async (_pass, { workload }) => ({ can: workload.can, login: 'Secret new', problem: problem('PullDenied') }),
}));

test.each([
  { answers: ['yes', 'yes'], pullLogin: 'Secret new' },
  { answers: ['unknown'] },
  { answers: ['no'] },
  { answers: ['no'], waive: ['Pull'] },
  { answers: ['trying'] },
  { answers: ['unknown', 'yes'] },
  { answers: ['yes', 'unknown'] },
  { answers: [] },
])('the login on record is $pullLogin after the answers $answers', async ({ answers, waive, pullLogin }) => {
  const status = { pullLogin: 'Secret old' };
  const workloads = answers.map((can, at) => workloadOf(`api-${at}`, 'api:1', [], { can }));
  const pass = {
    request: { spec: { preflight: { waive } } },
    observation: { workloads, cluster: { read: { list: async () => [] } } },
    noteImage: (_name, learnt) => Object.assign(status, learnt),
  };
  const move = { spec: { name: 'app' }, source: { feeds: () => true }, to: 'api:2', version: {} };
  await preflight(pass, [], [move], []).catch((error) => expect(error.problem.reason).toBe('PullDenied'));
  expect(status.pullLogin).toBe(pullLogin);
});
