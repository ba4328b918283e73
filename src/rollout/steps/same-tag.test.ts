import { expect, onTestFinished, test } from 'vitest';
import { lookups } from '../../../test/support/lookups.ts';
import { memoryRegistry } from '../../../test/support/memory-registry.ts';
import { releaseOnOneTag } from './same-tag.ts';

const minor = { select: { bump: 'minor' } };

/** Each image is its running tag, then its other tags, and its entry. */
async function release(...given) {
  const images = await Promise.all(
    given.map(async ([tags, { tag, ...entry } = minor], position) => {
      const registry = await memoryRegistry();
      onTestFinished(registry.close);
      for (const one of tags.split(' ')) registry.push(one);
      const spec = { name: `image${position}`, image: tag ? `${registry.name}:${tag}` : registry.name, ...entry };
      return { spec, sources: [{ image: `${registry.name}:${tags.split(' ')[0]}`, feeds: () => false }] };
    }),
  );
  const { lookup } = lookups();
  const request = { spec: { images: images.map(({ spec }) => spec) } };
  const pass = { request, observation: { workloads: [] }, lookup: () => lookup(), noteImage() {}, warn() {} };
  return releaseOnOneTag(pass, images).then(
    ({ versions, awaited }) => [[...versions.values()].map(({ tag }) => tag).join(' '), awaited?.cause],
    ({ problem }) => [problem.reason, problem.cause],
  );
}

const ignoring = (tag) => ({ select: { bump: 'minor', ignore: [tag] } });

test.each([
  ['the best that all have', [['1.0.0 1.1.0 2.0.0'], ['1.0.0 1.1.0 2.0.0']], '1.1.0 1.1.0', undefined],
  ['what runs, while half is there', [['1.0.0 1.1.0'], ['1.0.0']], '1.0.0 1.0.0', /1.1.0 is there .* not yet/],
  ['a whole one behind a half one', [['1.0.0 1.1.0'], ['1.0.0 1.1.0 1.2.0']], '1.1.0 1.1.0', /The tag 1.2.0/],
  ['one that is the best of neither', [['1.0.0 1.1.0 1.2.0'], ['1.0.0 1.1.0 1.3.0']], '1.1.0 1.1.0', /not yet/],
  [
    'none that one image ignores',
    [['1.0.0 1.1.0 1.2.0'], ['1.0.0 1.1.0 1.2.0', ignoring('1.2.0')]],
    '1.1.0 1.1.0',
    /rule out/,
  ],
  ['no step back for one that is ahead', [['1.1.0 1.0.0'], ['1.0.0']], 'IncompleteRelease', /The tag 1.1.0/],
  [
    'nothing for a named tag that one lacks',
    [
      ['1 2', { tag: '2' }],
      ['1', { tag: '2' }],
    ],
    'IncompleteRelease',
    /The tag 2/,
  ],
  [
    'the tag that one names',
    [['1.0.0 1.1.0 1.2.0'], ['1.0.0 1.1.0 1.2.0', { tag: '1.1.0' }]],
    '1.1.0 1.1.0',
    /rule out/,
  ],
  [
    'nothing for two named tags',
    [
      ['1 2', { tag: '1' }],
      ['1 2', { tag: '2' }],
    ],
    'InvalidArgument',
    /^spec.images\[1\].image/,
  ],
])('sameTag chooses %s', async (_what, images, outcome, cause) => {
  expect(await release(...images)).toEqual([outcome, cause && expect.stringMatching(cause)]);
});
