import { expect, test } from 'vitest';
import { keelKeys } from '../../../test/support/keel.ts';
import { container, deployment } from '../../../test/support/manifests.ts';
import { hour } from '../../base/duration.ts';
import { parseWindow, windowState } from '../../model/gates/windows.ts';
import { withNote } from '../../rollout/controls/notes.ts';
import { afterPoll, afterPush, rebased, withPinAsked, withPush } from './choices.ts';
import { areChosen } from './controller/gate.ts';
import { heldBackBy } from './import-notes.ts';
import { stateOf } from './state.ts';
import { translate } from './translate.ts';
import { withBallot, withCommandVote, withRejection, withVote } from './votes.ts';
import { readWorkload } from './workload.ts';

const digestOf = (letter: string) => `sha256:${letter.repeat(64)}`;
const found = (tag: string, letter = 'a') => ({ tag, digest: digestOf(letter), isMove: true });

/** A workload, whose state goes through the rollout's annotation after each step. Steps are for its last container. */
class History {
  now = Date.UTC(2024, 0, 1);
  rollout;

  constructor(
    public keys,
    public tags: string[],
  ) {
    this.step();
  }

  step(edit = (state) => state, position = this.tags.length - 1) {
    const containers = this.tags.map((tag, at) => container(`c${at}`, `r.test/c${at}:${tag}`));
    const imageManagers = containers.map(({ name }) => ({ list: 'containers', name, manager: 'landfall' }));
    const workload = deployment('api', '', { metadata: { annotations: keelKeys(this.keys) }, pod: { containers } });
    const declaration = readWorkload({ ...workload, imageManagers });
    const stored = stateOf({ metadata: { annotations: this.rollout?.annotations } });
    const images = declaration.images.map((image, at) => {
      const situation = { image, settings: declaration.settings, now: this.now };
      const state = withBallot(rebased(stored.images[image.name], situation), situation);
      return [image.name, at === position ? withBallot(edit(state, situation), situation) : state];
    });
    this.state = { images: Object.fromEntries(images) };
    const subject = { ...declaration, namespace: 'shop', target: { kind: 'Deployment', name: 'api' } };
    this.rollout = translate(subject, this.state, { troubles: [] });
    return this;
  }

  poll = (tag?: string, letter?: string, position?: number) =>
    this.step((state, situation) => afterPoll(state, tag && found(tag, letter), situation), position);
  announce = (tag: string) => this.step((state, situation) => withPush(state, tag, situation));
  confirm = (tag: string, letter?: string) =>
    this.step((state, situation) =>
      afterPush(state, state.pushes?.find((push) => push.tag === tag) ?? {}, found(tag, letter), situation),
    );
  push = (tag: string, letter?: string) => this.announce(tag).confirm(tag, letter);
  vote = (voter: string, position?: number) =>
    this.step((state, situation) => withVote(state, voter, situation), position);
  deploy = (...tags: string[]) => Object.assign(this, { tags }).step();
  wait = (ms: number) => Object.assign(this, { now: this.now + ms }).step();

  /** The tags that the rollout names, with a digest's first letter. */
  get wanted() {
    return this.rollout.spec.images
      .map(({ image }) => image.replace(/^[^:]*:/, '').replace(/sha256:(.).*/, '$1'))
      .join(' ');
  }

  /** Whether the rollout's own gates would let its images out. */
  get isOpen() {
    const { windows = [] } = this.rollout.spec.gates;
    return [this.now, Date.UTC(2024, 11, 31, 23, 59)].some((time) => windowState(windows.map(parseWindow), time).open);
  }

  get approved() {
    return this.rollout.annotations['landfall.dev/approve'];
  }
}

const polled = { policy: 'minor', trigger: 'poll' };

// biome-ignore format: a table
test.each([
  ['at rest', polled, (h) => h, '1.0.0'],
  ['a poll finds a tag', polled, (h) => h.poll('1.1.0'), '1.1.0'],
  ['the tag is deleted before it is written', polled, (h) => h.poll('1.1.0').poll(), '1.0.0'],
  ['the write is put back', polled, (h) => h.poll('1.1.0').deploy('1.1.0').deploy('1.0.0').poll('1.1.0'), '1.1.0'],
  ['an older tag is deployed', polled, (h) => h.poll('1.2.0').deploy('1.2.0').deploy('1.1.0'), '1.2.0'],
  ['a newer tag is deployed', polled, (h) => h.poll('1.1.0').deploy('1.1.0').deploy('1.5.0'), '1.5.0'],
  ['another line is deployed', polled, (h) => h.poll('1.1.0').deploy('1.1.0').deploy('0.9.0'), '0.9.0'],
  ['the policy is narrowed', polled, (h) => Object.assign(h.poll('1.1.0'), { keys: { policy: 'patch' } }).step(), '1.0.0'],
  ['a poll misses a pushed tag', polled, (h) => h.push('1.2.0').poll().poll('1.1.0'), '1.2.0'],
  ['a push is not confirmed', { policy: 'minor' }, (h) => h.announce('1.1.0'), '1.0.0'],
  ['a push is outside the policy', { policy: 'minor' }, (h) => h.push('2.0.0'), '1.0.0'],
  ['pushes come out of order', { policy: 'minor' }, (h) => h.push('1.2.0').push('1.1.0'), '1.2.0'],
  ['a fix follows an undo', { policy: 'minor' }, (h) => h.push('1.2.0').deploy('1.2.0').deploy(`1.0.0@${digestOf('c')}`).push('1.0.1'), '1.0.1'],
  ['an earlier push shows late', { policy: 'force' }, (h) => h.announce('one').push('two').confirm('one'), 'two'],
  ['a pipeline deploys between pushes', { policy: 'force' }, (h) => h.push('one').deploy('one').deploy('two'), 'two'],
  ['the running tag is pushed again', { policy: 'force' }, (h) => h.push('1.0.0', 'b'), '1.0.0@b'],
  ['a pin is asked for', polled, (h) => h.step(withPinAsked).confirm('1.0.0', 'b').poll(), '1.0.0@b'],
  ['a newer tag follows that pin', polled, (h) => h.step(withPinAsked).confirm('1.0.0', 'b').deploy(`1.0.0@${digestOf('b')}`).poll('1.1.0'), '1.1.0'],
  ['another tag is deployed before that pin', polled, (h) => h.step(withPinAsked).confirm('1.0.0', 'b').deploy('1.1.0'), '1.1.0'],
  ['a webhook asks for no pin', polled, (h) => h.push('1.0.0', 'b'), '1.0.0'],
  ['a manifest takes the pin off', { policy: 'force', matchTag: true }, (h) => h.push('1.0.0').deploy(`1.0.0@${digestOf('a')}`).deploy('1.0.0'), '1.0.0'],
])('%s', (_when, keys, history, wanted) => {
  expect(history(new History(keys, ['1.0.0'])).wanted).toBe(wanted);
});

test('a rollout that is out of date writes nothing', () => {
  const history = new History(polled, ['1.0.0']);
  const move = (from: string, to: string) => [
    { spec: { name: 'c0', image: `r.test/c0:${to}` }, from: `r.test/c0:${from}` },
  ];
  expect([areChosen(history.state, move('1.5.0', '1.0.0')), areChosen(history.state, [])]).toEqual([false, false]);
  const { state } = history.poll('1.1.0');
  expect([areChosen(state, move('1.0.0', '1.1.0')), areChosen(state, move('1.5.0', '1.1.0'))]).toEqual([true, false]);
});

const voted = { ...polled, approvals: 2, approvalDeadline: 1 };
const held = { isOpen: false, approved: '' };
const outcomeOf = ({ wanted, isOpen, approved }) => ({ wanted, isOpen, approved });

// biome-ignore format: a table
test.each([
  ['no vote', (h) => h, { wanted: '1.1.0@a', ...held }],
  ['one voter twice', (h) => h.vote('ann').vote('ann').vote('Ann '), { wanted: '1.1.0@a', ...held }],
  ['two voters', (h) => h.vote('ann').poll('1.1.0').vote('bob').wait(2 * hour), { wanted: '1.1.0@a', isOpen: true, approved: digestOf('a') }],
  ['other content under the tag', (h) => h.vote('ann').vote('bob').poll('1.1.0', 'b'), { wanted: '1.1.0@b', ...held }],
  ['a vote on each side of the deadline', (h) => h.vote('ann').wait(hour).poll('1.1.0').vote('bob'), { wanted: '1.1.0@a', ...held }],
  ['more votes are asked for', (h) => Object.assign(h.vote('ann').vote('bob'), { keys: { ...voted, approvals: 3 } }).step(), held],
  ['a rejection', (h) => h.vote('ann').step(withRejection).vote('bob').poll('1.1.0'), { wanted: '1.0.0', approved: '' }],
])('an image with %s', (_with, history, outcome) => {
  expect(outcomeOf(history(new History(voted, ['1.0.0']).poll('1.1.0')))).toMatchObject(outcome);
});

test('a pin that is asked for needs the votes', () => {
  const history = new History(voted, ['1.0.0']).step(withPinAsked).confirm('1.0.0', 'b');
  expect(outcomeOf(history)).toEqual({ wanted: '1.0.0@b', ...held });
  expect(history.vote('ann').step(withRejection).wanted).toBe('1.0.0');
  history.step(withPinAsked).confirm('1.0.0', 'b').vote('bob');
  expect(outcomeOf(history)).toEqual({ wanted: '1.0.0@b', ...held });
});

// biome-ignore format: a table
test.each([
  ['waits for votes', (h) => h, {}, []],
  ['has landed', (h) => h.vote('ann').vote('bob').deploy(`1.1.0@${digestOf('a')}`), {}, []],
  ['was taken back', (h) => h.vote('ann').vote('bob').deploy(`1.1.0@${digestOf('a')}`).deploy('1.0.0'), {}, ['its history']],
  ['was rejected', (h) => h.step(withRejection), {}, ['its history']],
  ['is suspended', (h) => h, { 'landfall.dev/suspend': 'true' }, ['its suspension']],
])('what an import leaves behind of an image that %s', (_when, history, controls, fields) => {
  const { name, annotations } = history(new History(voted, ['1.0.0']).poll('1.1.0')).rollout;
  const dropped = heldBackBy({ metadata: { name, annotations: { ...annotations, ...controls } } });
  expect(dropped.map(({ field }) => field)).toEqual(fields);
});

test('an image that has its votes does not wait for another, nor take it along', () => {
  const history = new History({ ...polled, approvals: 1 }, ['1.0.0', '1.0.0']).poll('1.1.0', 'a', 0).poll('1.2.0', 'b');
  expect(outcomeOf(history.vote('ann', 0))).toEqual({ wanted: '1.1.0@a 1.0.0', isOpen: true, approved: digestOf('a') });
  expect(outcomeOf(history.deploy(`1.1.0@${digestOf('a')}`, '1.0.0'))).toMatchObject({
    wanted: '1.1.0@a 1.2.0@b',
    isOpen: false,
  });
});

test('landfall approve is one vote for each user, and a bare annotation is none of two', () => {
  const history = new History(voted, ['1.0.0']).poll('1.1.0');
  const approve = (by?: string) => {
    const set = { approve: digestOf('a') };
    const note = by && withNote({ metadata: { uid: 'u' } }, { set }, by, history.now);
    const metadata = { uid: 'u', annotations: { 'landfall.dev/approve': set.approve, 'landfall.dev/asked-by': note } };
    return history.step((state, situation) => withCommandVote(state, { metadata }, situation)).isOpen;
  };
  expect([approve('ann'), approve('ann'), approve(), approve('unknown'), approve('bob')]).toEqual([
    false,
    false,
    false,
    false,
    true,
  ]);
});
