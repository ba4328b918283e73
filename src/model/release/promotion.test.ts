import { expect, test } from 'vitest';
import { isoTime, minute } from '../../base/duration.ts';
import { chooseInPlaceOfUnmerged, choosePromotion } from './promotion.ts';
import { awaitedUpstream } from './promotion-waits.ts';

const at = (minutes) => isoTime(minutes * minute);
const digest = (release) => `sha256:${String(release).repeat(64)}`;

/** Release N is 1.N.0, and ran from one minute to another, or still does. */
const proof = (release, since, until?, more = {}) => ({
  images: [{ name: 'api', image: 'shop/api', tag: `1.${release}.0`, digest: digest(release) }],
  ...{ verifiedAt: at(since), since: at(since), until: until && at(until), seenAt: at(until ?? 100), ...more },
});
const withdrawn = { withdrawn: { at: at(99), reason: 'CrashLooping', cause: 'It crashed.' } };
const upstream = (title, ...proofs) => ({
  title,
  ref: { verifiedFor: '10m' },
  rollout: { status: { phase: 'Verified', proofs } },
});
const request = (release, after, forced?) => ({
  images: { api: { tag: `1.${release}.0`, digest: digest(release) } },
  after: at(after),
  forced,
});

function decide(proofs, { others = [], status = {}, ...more } = {}) {
  const staging = upstream('staging', ...proofs);
  Object.assign(staging.rollout.status, status);
  const facts = {
    upstreams: [staging, ...others],
    names: ['api'],
    running: { api: 'shop/api:1.0.0' },
    now: 100 * minute,
    ...more,
  };
  const choice = choosePromotion(facts);
  const wait = awaitedUpstream({ ...facts, choice, hasNothing: !choice.taken && !facts.promotedUpTo });
  return { tag: choice.taken?.versions.api.tag, dueAt: choice.dueAt, cause: wait?.cause };
}

test.each([
  ['the newest that has lasted', [proof(2, 80), proof(1, 10, 80)], {}, '1.2.0', undefined],
  [
    'an earlier one while the newest is too young',
    [proof(2, 95), proof(1, 10, 95)],
    {},
    '1.1.0',
    'for 10m at 1970-01-01T01:45:00Z',
  ],
  [
    'nothing for two stays that only add up',
    [proof(1, 94, undefined, { earlierSeconds: 360 })],
    {},
    undefined,
    'will have run',
  ],
  [
    'a set for an earlier stay that was long enough',
    [proof(1, 99, undefined, { earlierSeconds: 600 })],
    {},
    '1.1.0',
    undefined,
  ],
  ['nothing that is withdrawn', [proof(1, 10, 99, withdrawn)], {}, undefined, 'no proof to take yet'],
  [
    'nothing whose controller stopped renewing it',
    [proof(1, 10, undefined, { seenAt: at(15), renewBy: at(21) })],
    {},
    undefined,
    'stopped renewing',
  ],
  [
    'nothing for time that nobody has seen yet',
    [proof(1, 89.5, undefined, { seenAt: at(94.5), renewBy: at(100.5) })],
    {},
    undefined,
    'will have run',
  ],
  [
    'nothing for time between the last look and the end',
    [proof(1, 10, 99, { seenAt: at(15) })],
    {},
    undefined,
    'without a break',
  ],
  [
    'nothing older than its last promotion',
    [proof(1, 60, undefined, { verifiedAt: at(10) }), proof(2, 30, 60, withdrawn)],
    { promotedUpTo: at(30) },
    undefined,
    undefined,
  ],
  [
    'nothing older than a proved set that it runs already',
    [proof(2, 95), proof(1, 10, 95)],
    { running: { api: `shop/api@${digest(2)}` } },
    undefined,
    '1.2.0',
  ],
  [
    'no lower version at first',
    [proof(1, 10)],
    { running: { api: 'shop/api:1.4.0' } },
    undefined,
    'older than what runs here',
  ],
  [
    'only what every upstream has proved',
    [proof(2, 50), proof(1, 10, 50)],
    { others: [upstream('qa', proof(1, 10))] },
    '1.1.0',
    'and qa has not',
  ],
  [
    'nothing from an upstream that is too busy',
    [proof(4, 96), proof(3, 90, 96), proof(2, 85, 90), proof(1, 80, 85)],
    {},
    undefined,
    'staging moves too often',
  ],
  ['a young proof on request', [proof(2, 99)], { request: request(2, 99) }, '1.2.0', undefined],
  [
    'an older set on request, and stays on it',
    [proof(1, 99, undefined, { verifiedAt: at(10) }), proof(2, 30, 99)],
    { promotedUpTo: at(30), request: request(1, 30) },
    '1.1.0',
    undefined,
  ],
  [
    'no requested set whose proof has since gone',
    [proof(2, 98, 99, withdrawn)],
    { request: request(2, 98) },
    undefined,
    'no proof',
  ],
  ['an unproved set by force', [proof(1, 10, 99)], { request: request(2, 10, 'urgent') }, '1.2.0', undefined],
  [
    'a later release after a forced one',
    [proof(3, 50), proof(1, 10, 40)],
    { request: request(2, 10, 'urgent') },
    '1.3.0',
    undefined,
  ],
  [
    'no lower version that is proved later',
    [proof(1, 50)],
    { promotedUpTo: at(30), running: { api: 'shop/api:1.2.0' } },
    undefined,
    'older than',
  ],
  [
    'the same version with another suffix',
    [proof(1, 50)],
    { promotedUpTo: at(30), running: { api: 'shop/api:1.1.0-fe12' } },
    '1.1.0',
    undefined,
  ],
  [
    'the set that is ageing before a newer one',
    [proof(2, 50), proof(1, 10, 50)],
    { ageing: { api: digest(1) } },
    '1.1.0',
    undefined,
  ],
  [
    'a newer set than one that was withdrawn as it aged',
    [proof(2, 50), proof(1, 10, 50, withdrawn)],
    { ageing: { api: digest(1) } },
    '1.2.0',
    undefined,
  ],
  [
    'no forced set that was withdrawn after the request',
    [proof(2, 98, 99, withdrawn)],
    { request: request(2, 98, 'urgent') },
    undefined,
    'no proof',
  ],
  [
    'no forced set that the upstream has rolled back',
    [],
    { request: request(2, 98, 'urgent'), status: { images: [{ name: 'api', rejected: [digest(2)] }] } },
    undefined,
    'no proof',
  ],
  [
    'a set that was forced in spite of its withdrawal',
    [proof(2, 98, 99, withdrawn)],
    { request: { ...request(2, 98, 'urgent'), withdrawnAt: at(99) } },
    '1.2.0',
    undefined,
  ],
  [
    'nothing whose later check is inconclusive',
    [proof(1, 10, 99)],
    { status: { attempt: { state: 'inconclusive', images: proof(1, 10).images } } },
    undefined,
    'no proof',
  ],
])('a downstream takes %s', (_what, proofs, more, tag, cause) => {
  expect(decide(proofs, more)).toMatchObject({ tag, cause: cause && expect.stringContaining(cause) });
});

test('it is woken when a proof that it waits for has not been renewed', () => {
  expect(decide([proof(2, 95, undefined, { renewBy: at(106) })]).dueAt).toBe(106 * minute + 1);
});

test('in place of a set that was withdrawn before its merge, it takes only one that is newer than what runs', () => {
  const upstreams = [upstream('staging', proof(3, 60, 90, withdrawn), proof(2, 30, 60), proof(1, 10, 30))];
  const inPlace = (release, rejected = []) => {
    const running = { api: `shop/api:main@${digest(release)}` };
    const facts = { upstreams, names: ['api'], running, promotedUpTo: at(60), now: 100 * minute };
    return chooseInPlaceOfUnmerged(facts, rejected)?.taken.versions.api.tag;
  };
  expect([inPlace(1), inPlace(2), inPlace(9)]).toEqual(['1.2.0', undefined, undefined]);
  expect(inPlace(1, [digest(2)])).toBeUndefined();
});

test.each([
  ['1.0.0', '1.0.0-rc.1', false],
  ['1.0.0-rc10', '1.0.0-rc9', false],
  ['1.2.3.10', '1.2.3.9', false],
  ['release-1.10.0', 'release-1.9.0', false],
  ['1.0.0-rc9', '1.0.0-rc10', true],
  ['1.0.0-rc.1', '1.0.0', true],
  ['1.0.0-f3a2b1c', '1.0.0-a91c0de', true],
  ['1.0.0-rc.f3a2b1c', '1.0.0-rc.a91c0de', true],
  ['1.0.0', '1.0.0-a91c0de', true],
  ['9876543', '1234567', true],
])('where %s runs, whether %s is taken: %s', (running, tag, isTaken) => {
  const proved = proof(1, 50, undefined, { images: [{ name: 'api', tag, digest: digest(1) }] });
  expect(decide([proved], { running: { api: `shop/api:${running}` } })).toMatchObject(
    isTaken ? { tag } : { tag: undefined, cause: expect.stringContaining('older than') },
  );
});
