import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileGlob } from './glob.ts';
import { checkSelection, rankTags } from './rank.ts';

const buildNumber = { order: 'numeric', allow: '^main-[a-f0-9]+-(?P<n>[0-9]+)$', extract: '$n' };
const signature = `sha256-${'a'.repeat(64)}.sig`;

// What happens, the selection, the running tag, the listing, and the winner.
// biome-ignore format: a table
const cases = [
  ['a flavour is kept', { semver: '3.x' }, '3.4.1-alpine', '3.4.1-alpine 3.5.0-alpine 3.6.0 3.6.0-slim', '3.5.0-alpine'],
  ['a flavour of two words is kept', {}, '3.12.1-slim-bookworm', '3.12.2-slim-bookworm 3.13.0-slim 3.13.0-bookworm', '3.12.2-slim-bookworm'],
  ["a base image's version is part of the flavour", {}, '1.25.0-alpine3.19', '1.25.1-alpine3.19 1.26.0-alpine3.20', '1.25.1-alpine3.19'],
  ['a glob moves among flavours', { flavour: 'alpine*' }, '1.25.0-alpine3.9', '1.25.0-alpine3.9 1.25.0-alpine3.20', '1.25.0-alpine3.20'],
  ['a rebuild counter is counted', {}, '7.2.4-debian-12-r9', '7.2.4-debian-12-r9 7.2.4-debian-12-r10 7.2.5-debian-11-r0', '7.2.4-debian-12-r10'],
  ['a build of a distribution is counted', {}, 'v1.30.2-k3s1', 'v1.30.2-k3s1 v1.30.2-k3s2 v1.31.0-rc1-k3s1', 'v1.30.2-k3s2'],
  ['so is a build with a dash', {}, '1.2.0-build-9', '1.2.0-build-9 1.2.0-build-10', '1.2.0-build-10'],
  ['and a date after the flavour', {}, '1.2.0-jammy-20240110', '1.2.0-jammy-20240211 1.3.0-noble-20240301', '1.2.0-jammy-20240211'],
  ["but not a runtime's version", {}, '1.2.0-node-18', '1.2.1-node-18 1.2.1-node-20', '1.2.1-node-18'],
  ['a prerelease of the flavour is skipped', {}, '3.4.1-alpine', '3.5.0-alpine 3.6.0-rc1-alpine 3.7.0rc1-alpine', '3.5.0-alpine'],
  ['no flavour is taken up unasked', { semver: '*-0' }, '1.0.0', '1.1.0 1.2.0-alpine 1.3.0-arm64', '1.1.0'],
  ['a flavour is read from a moving tag', {}, 'stable-alpine', '1.26.0-alpine 1.27.0', '1.26.0-alpine'],
  ['a flavour is read from the range', { semver: '~1.25-alpine' }, undefined, '1.25.3-alpine 1.25.4-perl 1.25.5', '1.25.3-alpine'],
  ['a flavour is named', { flavour: 'slim' }, '1.0.0', '1.0.0 1.0.0-slim 1.1.0', '1.0.0-slim'],
  ['a flavour is named with its counter', { flavour: 'debian-12-r' }, undefined, '1.0.0-debian-12-r9 1.0.0-debian-12-r10 1.1.0', '1.0.0-debian-12-r10'],
  ['or by a glob over it', { flavour: 'debian-*-r*' }, '1.0.0-debian-11-r9', '1.0.0-debian-11-r9 1.0.0-debian-12-r0', '1.0.0-debian-12-r0'],
  ['a counter alone is named', { flavour: 'ls' }, '1.0.0', '1.1.0-ls7 1.2.0', '1.1.0-ls7'],
  ['a glob stays in the family', { flavour: 'alpine*' }, '1.0.0-alpine3.9', '1.1.0-alpine3.20 1.1.0-alpine3.20-perl', '1.1.0-alpine3.20'],
  ['a range names one revision', { semver: '^3, !=3.12.1-2' }, '3.12.0-1', '3.12.1-1 3.12.1-2', '3.12.1-1'],
  ['a bump limits another order', { order: 'alphabetical', bump: 'patch' }, '1.4.2', '1.4.3 1.5.0', '1.4.3'],
  ['flavours are switched off', { semver: '*-0', flavour: 'none' }, '1.0.0-alpine', '1.1.0-alpine 1.1.0-slim', '1.1.0-slim'],
  ['no range admits no prerelease', {}, 'v2.2.0', 'v2.2.0 v2.3.0 v2.3.1-17.ab12cd3', 'v2.3.0'],
  ['a prerelease gives way to its release', {}, '2.0.0-rc.1', '2.0.0-rc.1 2.0.0-rc.2 2.0.0', '2.0.0'],
  ['prereleases are asked for', { semver: '^2.0.0-0' }, '2.0.0-rc.2', '2.0.0-rc.2 2.0.0-rc.10 2.0.0-beta.11', '2.0.0-rc.10'],
  ['prereleases are counted without a dot', { semver: '^2.0.0-0' }, '2.0.0-rc9', '2.0.0-rc9 2.0.0-rc10', '2.0.0-rc10'],
  ['a commit suffix is no flavour', {}, '1.2.0-g1a2b3c4', '1.2.0-g1a2b3c4 1.3.0', '1.3.0'],
  ['a calendar version keeps its zero', { semver: '>=2024.0.0' }, '2024.11.2', '2024.11.2 2024.12.0 2025.03.1', '2025.03.1'],
  ['a date with dashes is a date', {}, '2024-09-30', '2024-09-30 2024-10-01 2023-12-31', '2024-10-01'],
  ['a date is no successor of a version', {}, '3.19.1', '3.20.0 20240131 2024.01.05 4815162', '3.20.0'],
  ['nor is a build number', {}, '1.4.0', '1.4.0 1.5.0 57 982', '1.5.0'],
  ['nor with nothing running', { semver: '*' }, undefined, '3.20.0 20240131 982', '3.20.0'],
  ['a lone major is a version', {}, '16.4', '16.4 17 982', '17'],
  ['and follows a lone major', {}, '16', '16 17 4815162', '17'],
  ['a range admits a lone number', { semver: '>=900' }, '1.4.0', '1.5.0 982', '982'],
  ['dates follow a date', {}, '20240131', '3.20.0 20240131 20240329 48151623', '20240329'],
  ['a counter passes 999', {}, '999', '998 999 1000', '1000'],
  ['four numbers follow four', {}, '4.0.9.2332', '4.0.9.2332 4.0.9.10000 4.0.8.99999', '4.0.9.10000'],
  ['a tie keeps the running tag', {}, 'v3.6.0', 'v3.6 v3.6.0 3.6.0', 'v3.6.0'],
  ['a tie keeps a short running tag', {}, 'v3.6', 'v3.6 v3.6.0', 'v3.6'],
  ['a tie keeps the spelling', {}, 'v3.5.0', '3.6.0 v3.6 v3.6.0', 'v3.6.0'],
  ['a tie takes the exact tag', {}, undefined, '4 4.0 4.0.0', '4.0.0'],
  ['a short listing is no downgrade', {}, '4.8.0', '4.6.0 4.7.2', undefined],
  ['nor is a narrower range', { semver: '~4.7' }, '4.8.0', '4.7.2 4.8.0', undefined],
  ['a downgrade is asked for', { semver: '~4.7', allowDowngrade: true }, '4.8.0', '4.7.2 4.8.0', '4.7.2'],
  ['tags are ignored', { ignore: ['1.[3-4].*'] }, '1.0.0', '1.2.0 1.3.0 1.4.1', '1.2.0'],
  ['a version is extracted', { allow: '^app-(.*)$', extract: '$1' }, 'app-1.9.0', 'app-1.10.0 web-2.0.0 3.0.0', 'app-1.10.0'],
  ['the last field counts as a number', buildNumber, undefined, 'main-f00d-9 main-c0de-98 main-beef-104 pr-a-999', 'main-beef-104'],
  ['numbers never go back', buildNumber, 'main-beef-104', 'main-f00d-9 main-c0de-98', undefined],
  ['numbers have any size', { order: 'numeric' }, undefined, '90071992547409930 90071992547409929 0099', '90071992547409930'],
  ['text is ordered by bytes', { order: 'alphabetical', allow: '^RELEASE' }, 'latest', 'RELEASE.2024-09-01 RELEASE.2024-10-01', 'RELEASE.2024-10-01'],
  ['text never goes back', { order: 'alphabetical' }, 'build-c', 'build-a build-b', undefined],
  ['a signature is no image', { order: 'alphabetical' }, undefined, `build-a ${signature}`, 'build-a'],
];

test.each(cases)('%s, in any order of listing', (_what, selection, running, listing, winner) => {
  const tags = listing.split(' ');
  const property = fc.property(fc.shuffledSubarray(tags, { minLength: tags.length }), (shuffled) => {
    const { candidates, older, skipped } = rankTags(shuffled, selection, running);
    expect(candidates[0]).toBe(winner);
    expect([...candidates, ...older, ...skipped.map(({ tag }) => tag)].sort()).toEqual(tags.toSorted());
    // Once it runs, the next poll changes nothing.
    if (winner) expect(rankTags(shuffled, selection, winner).candidates[0]).toBe(winner);
  });
  fc.assert(property, { seed: 4, numRuns: 6 });
});

test('says why each tag is left out', () => {
  const tags = ['latest', '2.0.0-alpine', '1.5.0', '1.5.0-slim', '1.6.0-rc1-alpine', '1.7.0-alpine', signature];
  const { skipped } = rankTags(tags, { semver: '^1', ignore: ['1.7.*'] }, '1.0.0-alpine');
  expect(skipped.map(({ why }) => why)).toEqual([
    ...['not a version', 'outside ^1', 'lacks the flavour alpine', 'flavour slim, not alpine', 'a prerelease'],
    ...['ignored by 1.7.*', 'a signature or attestation, not an image'],
  ]);
});

test.each([
  [{ allow: '(?!rc)' }, 'not a usable pattern'],
  [{ allow: '(a{1000}){1000}' }, 'not a usable pattern'],
  [{ allow: 'regexp:^v' }, 'No tag holds "regexp:"'],
  [{ extract: '$1' }, 'allow, which is not set'],
  [{ allow: '(a)', extract: '$2' }, 'must name groups of allow'],
  [{ ignore: ['[a'] }, 'is not a glob'],
  [{ platforms: ['arm64'] }, 'is not a platform'],
  [{ order: 'newest-build', allow: '(a)', extract: '$1' }, 'extract has no effect'],
])('refuses %j', (selection, words) => {
  expect(() => checkSelection(selection)).toThrow(words);
});

test('patterns that would keep a backtracking matcher busy for years come to an end', () => {
  const tag = `${'a'.repeat(127)}b`;
  expect(rankTags([tag], { order: 'alphabetical', allow: '^(a+)+$' }).candidates).toEqual([]);
  expect(compileGlob(`${'*a'.repeat(50)}c`)(tag)).toBe(false);
});
