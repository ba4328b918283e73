import { expect, test } from 'vitest';
import { crashing, digest, pod, workloadOf } from '../../../test/support/objects.ts';
import { podObstacle } from './pod.ts';
import { assess } from './rollout.ts';
import { slotsOf } from './workload.ts';

test.each([
  { match: 'unknown', generation: 2, restartCount: 0, image: 'app:1', outcome: 'RollingOut' },
  { match: 'different', generation: 3, restartCount: 1, image: 'app:1', outcome: 'RollingOut' },
  { match: 'unknown', generation: 3, restartCount: 1, image: 'app:2', outcome: 'DigestUnknown' },
  { match: 'unknown', generation: 2, restartCount: 1, image: 'app:alias', outcome: 'DigestUnknown' },
  { match: 'unknown', generation: 1, restartCount: 0, image: 'app:alias', outcome: 'DigestUnknown' },
])(
  'a pod of generation $generation that asks for app:2 and reports $image after $restartCount restarts is $outcome',
  ({ match, generation, restartCount, image, outcome }) => {
    const edited = pod('db-0', 'app:2', { status: { image, restartCount }, metadata: { generation } });
    const workload = workloadOf('db', 'app:2', [edited], { updatesInPlace: true });
    const [slot] = slotsOf(workload.template.spec);
    const facts = { workload, slot, sightings: [{ pod: edited, match }], change: { from: 'app:1', to: 'app:2' } };
    const assessment = assess({ containers: [facts], unfed: [], surroundings: new Map() });
    expect((assessment.obstacle ?? assessment).problem.reason).toBe(outcome);
  },
);

const [earlier, wanted] = [`app@${digest('a')}`, `app@${digest('b')}`];

test.each([
  { when: 'the new image crashes', has: wanted, ran: wanted, restartCount: 3, weight: 'fatal', container: 'app' },
  {
    when: 'the update was one of its restarts',
    has: wanted,
    ran: wanted,
    restartCount: 2,
    weight: 'stuck',
    container: 'app',
  },
  {
    when: 'the new image has not been started',
    has: wanted,
    ran: earlier,
    restartCount: 5,
    weight: 'stuck',
    container: 'app',
  },
  { when: 'the pod has not been updated', has: earlier, ran: earlier, restartCount: 5, weight: 'stuck' },
])(
  'a crash in a pod that is updated in place is $weight when $when',
  ({ has, ran, restartCount, weight, container }) => {
    const edited = pod('db-0', has, {
      imageID: ran,
      status: { ...crashing, restartCount },
      metadata: { generation: 2 },
    });
    const found = podObstacle(edited, {
      now: 0,
      workload: workloadOf('db', wanted, [edited], { updatesInPlace: true }),
    });
    expect([found.weight, found.container]).toEqual([weight, container]);
  },
);

test('pods that have not changed are the same in whatever order their workloads are listed', () => {
  const containers = ['master', 'worker'].map((name) => {
    const workload = workloadOf(name, wanted, [pod(name, wanted)]);
    const [slot] = slotsOf(workload.template.spec);
    return { workload, slot, sightings: [{ pod: workload.pods[0], match: 'same' }], change: { to: wanted } };
  });
  const [listed, reversed] = [containers, containers.toReversed()].map((some) =>
    assess({ containers: some, unfed: [], surroundings: new Map() }),
  );
  expect([listed.state, listed.pods]).toEqual(['steady', reversed.pods]);
});
