import { expect, test } from 'vitest';
import { pullCard } from './pull-card.ts';
import { appCards, rolloutCard } from './rollout-card.ts';

const metadata = { namespace: 'shop', name: 'api', generation: 2 };
const spec = { target: { kind: 'Deployment', name: 'api' }, images: [] };
const failing = (type, reason) => [{ type, status: 'False', reason, message: 'Why.' }];

test.for([
  ['Verified', { phase: 'Verified' }, 'good'],
  ['Verified, at an earlier spec', { phase: 'Verified', observedGeneration: 1 }, 'held'],
  [
    'Verified, with pods that crash since',
    { phase: 'Verified', conditions: failing('Running', 'CrashLooping') },
    'bad',
  ],
  ['Verified, and scaling', { phase: 'Verified', conditions: failing('Running', 'RollingOut') }, 'good'],
  ['Verified, with a failed poll', { phase: 'Verified', conditions: failing('Resolved', 'RateLimited') }, 'held'],
  ['in a phase of a later release', { phase: 'Hovering' }, 'held'],
])('the tone of a rollout that is %s', ([, status, tone]) => {
  expect(rolloutCard({ metadata, spec, status: { observedGeneration: 2, ...status } }).tone).toBe(tone);
});

test('a pre-pull shows each image and each node', () => {
  const images = [{ image: 'api:dev', desired: 3, pulled: 1, failed: 1 }];
  const nodes = [{ name: 'n1', state: 'Failed', desired: 2, pulled: 1 }];
  const status = { observedGeneration: 2, phase: 'Pulling', desired: 3, succeeded: 1, images, nodes };
  expect(pullCard({ metadata, spec: {}, status })).toMatchObject({
    tone: 'busy',
    summary: '1 of 3 nodes hold 1 image.',
    meters: [{ label: 'api:dev', done: 1, failed: 1, total: 3 }],
    nodes: [{ label: 'n1', done: 1, failed: 1, total: 2 }],
  });
});

test("a managed app's own problem is shown beside its components", () => {
  const own = { observedGeneration: 2, phase: 'Blocked', reason: 'ClassNotFound', cause: 'Why.' };
  const cards = appCards({ metadata, spec: {}, status: { ...own, components: { worker: { phase: 'Verified' } } } });
  expect(cards.map(({ name, tone }) => `${name} ${tone}`)).toEqual(['api bad', 'api.worker good']);
});

test("a group's card names its selector and the members that it writes", () => {
  const target = { selector: { matchLabels: { app: 'shop' } } };
  const changes = ['deployment/api:app', 'deployment/api:proxy', 'cronjob/report:app'].map((source) => ({ source }));
  expect(rolloutCard({ metadata, spec: { ...spec, target }, status: { attempt: { changes } } })).toMatchObject({
    subject: 'group app=shop',
    members: ['deployment/api', 'cronjob/report'],
  });
});
