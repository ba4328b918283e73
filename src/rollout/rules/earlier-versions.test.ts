import { expect, test } from 'vitest';
import { versionsToRestore } from './earlier-versions.ts';

const [one, two] = ['a', 'b'].map((letter) => `sha256:${letter.repeat(64)}`);
const tagged = 'r.example/web:dev';
const change = (to: string, digest: string) => ({ name: 'web', source: 'app', from: tagged, to, digest });
const foundInPlace = (digest: string, phase: string) => ({ stage: 'verify', phase, changes: [change(tagged, digest)] });

test.for([
  ['ran the content before', [foundInPlace(one, 'Verified')], `${tagged}@${one}`],
  ['was first seen to move', [foundInPlace(two, 'Failed'), foundInPlace(one, 'Verified')], `${tagged}@${one}`],
  ['ran that content already', [foundInPlace(two, 'Verified'), foundInPlace(one, 'Verified')], undefined],
])('the way back from a pin of a tag that %s', ([, history, wanted]) => {
  const written = { image: `${tagged}@${two}`, tag: 'dev', digest: two };
  const images = [
    { name: 'web', written, lastVerified: written, previous: { image: tagged, tag: 'dev', digest: one } },
  ];
  const write = { writtenAt: 'now', changes: [change(written.image, two)] };
  expect(versionsToRestore({ images, write, history })?.get('web').image).toBe(wanted);
});
