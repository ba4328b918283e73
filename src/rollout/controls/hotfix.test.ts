import { expect, test } from 'vitest';
import { hotfixing } from './hotfix.ts';
import { approval } from './steer.ts';

const [a, b] = ['a', 'b'].map((letter) => `sha256:${letter.repeat(64)}`);
const version = (name, digest) => ({ name, image: `${name}@${digest}`, digest });
const freeze = { kind: 'Freeze', namespace: 'shop', name: 'sale', by: 'ann', reason: 'Sale', allowsHotfixes: true };
const pause = { kind: 'Pause', by: 'unknown' };

function rollout(
  restrictions,
  { images = [version('api', a)], gates = undefined, annotations = {}, neighbours = [] } = {},
) {
  const changes = images.map(({ name, image, digest }) => ({ name, from: 'old', to: image, digest }));
  const attempt = { stage: 'gates', state: 'gated', problem: { reason: 'Frozen' }, images, changes, neighbours };
  const status = { restrictions, attempt, images: images.map(({ name }) => ({ name })) };
  return { metadata: { namespace: 'shop', name: 'api', annotations }, spec: { gates }, status };
}

const manual = { gates: { approval: 'Manual' } };
const two = { images: [version('api', a), version('web', b)] };
const withNeighbour = { neighbours: [{ to: 'web:2', digest: b }] };

test.each([
  ['what waits', rollout([freeze]), [], { hotfix: a }, 'It will be rolled out.'],
  ['what needs an approval too', rollout([freeze], manual), [], { hotfix: a, approve: a }, 'It will be rolled out.'],
  ['half a write', rollout([freeze], two), ['aaaaaaa'], { hotfix: a }, 'is a hotfix too'],
  ['what moves a neighbour', rollout([freeze], withNeighbour), [], { hotfix: `${a},${b}` }, 'and web:2 as a hotfix'],
  ['an image without its neighbour', rollout([freeze], withNeighbour), [a], { hotfix: a }, 'until web:2 is a hotfix'],
  ['ahead of its push', rollout([freeze]), [b], { hotfix: b }, 'does not wait for it now'],
  ['during the pause', rollout([pause, freeze]), [], { hotfix: a }, 'Nothing is written during the pause.'],
  ['with no freeze', rollout([]), [], { hotfix: a }, 'No freeze covers'],
  ['twice', rollout([freeze], { annotations: { 'landfall.dev/hotfix': a } }), [], {}, 'Nothing was changed.'],
])('a hotfix of %s', (_what, given, digests, set, text) => {
  const steering = hotfixing(given, digests, 'Bug 7');
  expect([steering.set, steering.message]).toEqual([set, expect.stringContaining(text)]);
});

test('a hotfix is refused where a freeze allows none, or nothing waits', () => {
  const strict = { ...freeze, allowsHotfixes: false };
  expect(() => hotfixing(rollout([freeze, strict]), [], 'Bug 7')).toThrow('It lets no hotfix through.');
  expect(() => hotfixing(rollout([freeze], { images: [] }), [], 'Bug 7')).toThrow('no new image waiting');
});

test('an approval names what holds the rollout, whether or not it approves anything', () => {
  expect(approval(rollout([pause], manual), []).message).toMatch(/during the pause\. All rollouts are paused\.$/);
  expect(() => approval(rollout([freeze]), [])).toThrow(/needs no approval\. RolloutFreeze shop\/sale/);
  expect(() => approval(rollout([freeze], { ...manual, images: [] }), [])).toThrow(/waiting\. RolloutFreeze/);
  const ended = { ...freeze, until: '2020-01-01T00:00:00Z' };
  expect(approval(rollout([ended], manual), []).message).toMatch(/It will be rolled out\.$/);
});
