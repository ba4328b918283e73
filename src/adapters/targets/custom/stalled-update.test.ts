import { expect, test } from 'vitest';
import { crashing, digest, pod, workloadOf } from '../../../../test/support/objects.ts';
import { stalledUpdate } from './stalled-update.ts';

const [old, next] = [`app:1@${digest('a')}`, `app:2@${digest('b')}`];
const idOf = (image: string) => image.replace(/:\d@/, '@');

function updated(image: string, from: string, status = {}) {
  const record = JSON.stringify({ lastContainerStatuses: { app: { imageID: idOf(from) } } });
  return [
    image,
    {
      status: { image: image.split('@')[0], ...status },
      metadata: { annotations: { 'x/inplace-update-state': record } },
    },
  ];
}

const pinned = updated(old, old);
const untouched = ['app:1', { imageID: idOf(old) }];

test.each([
  { when: 'the first pod was only pinned', pods: [pinned, [old]], wanted: next, blocker: 'hot-0' },
  { when: 'the pinned pod is the next to be updated', pods: [untouched, pinned], wanted: next },
  {
    when: 'the next pod is broken, and so is updated anyway',
    pods: [pinned, [old, { status: crashing }]],
    wanted: next,
  },
  { when: 'the others have the content already', pods: [untouched, pinned], wanted: old },
  { when: 'an update changed the content', pods: [updated(old, next), [old]], wanted: next },
  {
    when: 'an update has not restarted its pod yet',
    pods: [[old], updated(next, old, { imageID: idOf(old) })],
    wanted: next,
  },
])('the update waits for $blocker when $when', ({ pods, wanted, blocker }) => {
  const members = pods.map(([image, options], ordinal) => pod(`hot-${ordinal}`, image, options));
  const found = stalledUpdate(workloadOf('hot', wanted, members, { kind: 'AdvancedStatefulSet' }));
  expect(found?.problem.fix.split(' ').at(-1)).toBe(blocker);
});
