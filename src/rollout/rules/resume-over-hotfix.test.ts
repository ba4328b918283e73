import { expect, test } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { withRecord } from '../history.ts';
import { stateFrom, statusFrom } from '../stored-state.ts';
import { isPastIrreversibleJob } from './earlier-versions.ts';
import { keepingIntactImages, rollingOut } from './other-writers.ts';
import { restoringProposal } from './proposals.ts';

const versionOf = (name: string, tag: string, letter: string) => ({
  image: `shop/${name}:${tag}@${digest(letter)}`,
  tag,
  digest: digest(letter),
});
const api = { old: versionOf('api', '1', 'a'), new: versionOf('api', '2', 'b') };
const web = { old: versionOf('web', '1', 'c'), new: versionOf('web', '2', 'd'), hotfix: versionOf('web', 'fix', 'e') };
const time = '2030-01-01T00:00:00Z';
const facts = {
  now: Date.parse(time),
  request: { spec: { images: ['api', 'web'].map((name) => ({ name, image: `shop/${name}` })) } },
  target: {
    key: 'resumed',
    sources: [
      { id: 'api', image: api.new.image },
      { id: 'web', image: web.hotfix.image },
    ],
  },
};

/** A release was written, someone replaced its `web`, and the rollout was resumed. */
function resumedOverHotfix(writtenWeb) {
  const images = [
    { name: 'api', written: api.new, lastVerified: api.old },
    { name: 'web', written: writtenWeb, lastVerified: web.old },
  ];
  const write = {
    ...{ id: 'release', key: 'first', startedAt: time, writtenAt: time, landedAt: time },
    images: images.map(({ name, written }) => ({ name, ...written })),
    changes: images.map(({ name, written, lastVerified }) => ({
      name,
      source: name,
      from: lastVerified.image,
      to: written.image,
      digest: written.digest,
    })),
    progress: { state: 'verifying', problem: rollingOut },
  };
  const state = keepingIntactImages({ write, images, history: [], setAside: [] }, write, facts);
  return stateFrom(statusFrom(state, [], facts.now));
}

const rolledBackTo = (state) => restoringProposal(state, facts, rollingOut, 'api').images.map(({ version }) => version);

test('a rollback leaves a hotfix of an image that the release did not move', () => {
  expect(rolledBackTo(resumedOverHotfix(web.old))).toEqual([api.old]);
});

test('a release goes back whole after a resume, however many attempts were held since', () => {
  const state = resumedOverHotfix(web.new);
  const held = { key: 'resumed', startedAt: time, progress: { state: 'gated', problem: rollingOut } };
  let history = withRecord(state.history, state.write, facts.now);
  for (let count = 0; count < 12; count++) history = withRecord(history, { ...held, id: `held-${count}` }, facts.now);
  expect(rolledBackTo({ ...state, history })).toEqual([api.old, web.old]);
});

test.each([
  ['was verified before', web.old, true],
  ['was never verified', web.new, false],
])('whether rollbacks may follow an irreversible Job, where the replaced image %s', (_what, writtenWeb, mayFollow) => {
  const state = { ...resumedOverHotfix(writtenWeb), irreversibleJob: { name: 'migrate', startedAt: time } };
  expect(isPastIrreversibleJob(state, state.write)).toBe(mayFollow);
});
