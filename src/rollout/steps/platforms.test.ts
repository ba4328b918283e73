import { expect, test } from 'vitest';
import { digest, pod, workloadOf } from '../../../test/support/objects.ts';
import { node } from '../../../test/support/pull-objects.ts';
import { slotsOf } from '../../model/diagnose/workload.ts';
import { checkPlatforms } from './platforms.ts';

const build = (architecture: string, letter: string) => ({
  platform: { os: 'linux', architecture },
  manifest: digest(letter),
});
const amd = { digest: digest('a'), builds: [build('amd64', 'a')] };
const both = { digest: digest('b'), builds: [build('amd64', 'c'), build('arm64', 'd')] };
const otherAmd = { digest: digest('e'), builds: [build('amd64', 'e')] };
const arm = { ...node('node1'), status: { nodeInfo: { operatingSystem: 'linux', architecture: 'arm64' } } };
const tag = 'registry.test/api:latest';
const version = (content, name = tag) => ({ image: `${name}@${content.digest}`, digest: content.digest });
const runs = (content, status = {}) => ({
  from: version(content).image,
  pods: [pod('a', version(content).image, { status })],
});
const hasRun = { known: { previous: version(amd) } };

test.each([
  ['refuses', 'it has run, but the node runs a build of its own now', { ...hasRun, ...runs(both) }],
  ['warns', 'that is an automatic rollback', { ...hasRun, ...runs(both), isRollback: true }],
  ['warns', 'it has run, and no pod is Ready', { ...hasRun, ...runs(both, { ready: false }) }],
  ['warns', 'it has run, and the node emulates', { ...hasRun, ...runs(otherAmd) }],
  ['refuses', 'the tag is known to have lost the platform', { known: { written: version(both) } }],
  ['warns', 'the tag is known to have lacked it', { known: { written: version(otherAmd) } }],
  ['warns', 'nothing shows that the tag has moved', {}],
  ['warns', 'only another tag had the platform', { known: { written: version(both, 'registry.test/api:1') } }],
  ['warns', 'the same content gets another name', { from: version(amd, 'registry.test/api:1').image }],
])('an amd64 image in a mixed cluster %s where %s', async (expected, _when, given) => {
  const { from = tag, pods = [], known = {}, isRollback = false } = given;
  const lookup = {
    resolve: async (reference) => reference.digest ?? amd.digest,
    contentOf: async (_reference, wanted) => [amd, both, otherAmd].find((content) => content.digest === wanted),
  };
  const pass = { request: { spec: {} }, lookup: () => lookup, imageStatus: () => known };
  const workload = workloadOf('api', from, pods);
  const move = { spec: { name: 'app', image: tag }, from, to: version(amd).image, version: version(amd) };
  const place = { workload, slot: slotsOf(workload.template.spec)[0] };
  const gap = await checkPlatforms(pass, move, place, [arm, node('node2')], isRollback);
  expect(gap.refuses ? 'refuses' : 'warns').toBe(expected);
});
