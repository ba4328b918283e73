import { expect, test } from 'vitest';
import { askedByAnnotation, attribution, requesterOf } from '../../model/api/requesters.ts';
import { withNote } from './notes.ts';
import { controlStatusOf } from './record.ts';

const [a, b] = ['a', 'b'].map((letter) => `sha256:${letter.repeat(64)}`);
const now = Date.parse('2027-01-02T00:00:00Z');

/** A rollout that people steer, and that a controller looks at. */
class Story {
  rollout = { metadata: { name: 'api', uid: 'one', annotations: {} }, status: { phase: 'Verified', recorded: {} } };

  annotate(set) {
    for (const [control, value] of Object.entries(set))
      this.rollout.metadata.annotations[`landfall.dev/${control}`] = value ?? undefined;
    return this;
  }

  ask(by, set) {
    return this.annotate({ ...set, 'asked-by': withNote(this.rollout, { set }, by, now) });
  }

  look(restrictions = [], isStanding = false) {
    Object.assign(
      this.rollout.status,
      controlStatusOf(this.rollout, { restrictions, removedBy: () => undefined, stands: () => isStanding, now }),
    );
    return this;
  }

  get record() {
    const { requests = [] } = this.look().look().rollout.status;
    return requests
      .map(({ event, by, changes = [] }) => [event, by, ...changes.map((one) => one.at(-1))].join(' '))
      .reverse();
  }
}

test.each([
  {
    when: 'two approve before the controller looks',
    story: (it) => it.ask('ann', { approve: a }).ask('bob', { approve: `${a},${b}` }),
    record: ['approve ann a', 'approve bob b'],
  },
  {
    when: 'Git approves after a command',
    story: (it) =>
      it
        .ask('ann', { approve: a })
        .look()
        .annotate({ approve: `${a},${b}` }),
    record: ['approve ann a', 'approve unknown b'],
  },
  {
    when: 'Git approves just before a command',
    story: (it) => it.annotate({ approve: a }).ask('ann', { approve: `${a},${b}` }),
    record: ['approve ann b', 'approve unknown a'],
  },
  {
    when: "a bare annotation repeats a command's value",
    story: (it) =>
      it.ask('ann', { suspend: 'true' }).look().annotate({ suspend: 'false' }).look().annotate({ suspend: 'true' }),
    record: ['suspend ann', 'resume unknown', 'suspend unknown'],
  },
  {
    when: "a bare undo replaces a command's",
    story: (it) => it.ask('ann', { undo: '1' }).annotate({ undo: '2' }),
    record: ['undo ann', 'undo unknown'],
  },
  {
    when: 'a hotfix includes its approval',
    story: (it) => it.ask('ann', { hotfix: a, approve: a }),
    record: ['hotfix ann a'],
  },
  {
    when: 'an undo ends a suspension',
    story: (it) => it.ask('ann', { suspend: 'true' }).ask('bob', { suspend: null, undo: '1' }),
    record: ['suspend ann', 'resume bob', 'undo bob'],
  },
  {
    when: 'a promotion includes its approval',
    story: (it) => it.ask('ann', { promote: JSON.stringify({ digests: [b] }), approve: b }),
    record: ['promote ann b'],
  },
  {
    when: 'an approval is withdrawn',
    story: (it) => it.ask('ann', { approve: a }).look().annotate({ approve: null }),
    record: ['approve ann a'],
  },
  {
    when: 'the manifest is copied to another rollout',
    story: (it) => Object.assign(it.ask('ann', { approve: a }).rollout.metadata, { uid: 'two' }),
    record: ['approve unknown a'],
  },
  {
    when: 'the notes are malformed',
    story: (it) => it.annotate({ undo: '1', 'asked-by': '[null, 7, {"id": "x", "uid": "one", "time": "never"}]' }),
    record: ['undo unknown'],
  },
  {
    when: 'an earlier release has seen the annotations',
    story: (it) => Object.assign(it.annotate({ undo: '1', approve: a }).rollout.status, { recorded: undefined }),
    record: [],
  },
])('the record when $when', ({ story, record }) => {
  const it = new Story();
  story(it);
  expect(it.record).toEqual(record);
});

test('the record is bounded, and freezes do not push out what people asked of the rollout', () => {
  const story = new Story();
  for (let turn = 0; turn < 40; turn++) story.ask(`user-${turn}`, { undo: String(turn) }).look();
  expect(JSON.parse(story.rollout.metadata.annotations[askedByAnnotation])).toHaveLength(1);
  for (let turn = 0; turn < 40; turn++) story.look([{ kind: 'Freeze', name: 'f', uid: String(turn), by: 'ann' }]);
  const { record } = story;
  expect([record.length, record[0], record[19]]).toEqual([30, 'undo user-20', 'undo user-39']);
});

const wrote = (manager, second) => ({ manager, time: `2027-01-02T00:00:0${second}Z`, fieldsV1: { 'f:spec': {} } });

test.each([
  ['a command', 'Sale', [wrote('landfall', 1)], { by: 'ann' }],
  ['a command after Git', 'Sale', [wrote('argocd', 1), wrote('landfall', 2)], { by: 'ann' }],
  ['an edit', 'Other', [wrote('landfall', 1), wrote('kubectl', 2)], { by: 'unknown', manager: 'kubectl' }],
  [
    'an edit and its reversal',
    'Sale',
    [wrote('kubectl', 1), wrote('landfall', 1)],
    { by: 'unknown', manager: 'kubectl' },
  ],
  ['an edit that only removes', 'Other', [wrote('landfall', 1)], { by: 'unknown' }],
  ['a copy', 'Sale', [wrote('argocd', 1)], { by: 'unknown', manager: 'argocd' }],
])('who asked for a freeze, after %s', (_what, reason, managedFields, requester) => {
  const annotations = { [askedByAnnotation]: attribution('ann', { reason: 'Sale' }) };
  expect(requesterOf({ metadata: { annotations, managedFields }, spec: { reason } }, 'spec')).toEqual(requester);
});

test.each([
  [true, 'It stands, but no longer covers this rollout.'],
  [false, undefined],
])(
  'a freeze that ceases to cover a rollout is told from one that was removed: it stands is %s',
  (isStanding, reason) => {
    const sale = { kind: 'Freeze', namespace: 'shop', name: 'sale', uid: 'u', by: 'ann' };
    const [last] = new Story().look([sale]).look([], isStanding).rollout.status.requests;
    expect([last.event, last.reason]).toEqual(['unfreeze', reason]);
  },
);
