import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { answers, hostileRegistry } from '../support/hostile-answers.ts';

const support = (name: string) => fileURLToPath(new URL(`../support/${name}`, import.meta.url));

/** With half of the heap that Node takes under the chart's memory limit. */
async function lookUp(answer: string, tenants: number, repositories: number) {
  using registry = await hostileRegistry(answers[answer]);
  const work = JSON.stringify({ host: registry.host, digest: registry.digest, tenants, repositories });
  const flags = ['--max-old-space-size=256', '--import=tsx', `--import=${support('loopback-only.mjs')}`];
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, support('many-lookups.ts'), work]);
  return JSON.parse(stdout);
}

const tooDense = /more than 100000 JSON fields, lists and objects/;
const onLinux = test.skipIf(process.platform !== 'linux');

onLinux.for([
  ['most-tags', /^read$/],
  ['longest-tags', /^read$/],
  ['google', /^read$/],
  ['dense-details', /^read$/],
  ['largest-manifest', /^read$/],
  ['most-fields', /^read$/],
  ['dense-page', tooDense],
  ['deep-page', tooDense],
  ['dense-manifest', tooDense],
  ['tiny-tags', /^TooManyTags: has more than 250000 tags/],
  ['endless-pages', /^TooManyTags: has more than 250000 tags/],
  ['endless-long-tags', /^TooManyTags: has more than 16 MiB of tags/],
  ['one-tag', /larger than 16 MiB/],
  ['gzip-page', /larger than 16 MiB/],
  ['gzip-manifest', /larger than 8 MiB/],
  ['wide-index', /lists more than 1000 manifests/],
  ['dense-error', /it answered 400/],
] as const)('the answer %s gives %s', async ([answer, outcome], { annotate }) => {
  const { outcomes, ...figures } = await lookUp(answer, 1, 1);
  await annotate(JSON.stringify(figures));
  expect(outcomes).toEqual([expect.stringMatching(outcome)]);
});

onLinux.for(['longest-tags', 'endless-long-tags', 'one-tag', 'gzip-page'])(
  'four tenants that each get %s from eight repositories at once are refused, and the process lives',
  { timeout: 300_000 },
  async (answer, { annotate }) => {
    const { outcomes, ...figures } = await lookUp(answer, 4, 32);
    await annotate(JSON.stringify(figures));
    expect(outcomes).toContainEqual(expect.stringContaining('it would take too much memory'));
    expect(figures.peakMiB).toBeLessThan(512);
  },
);
