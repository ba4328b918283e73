// Moves between repositories and mirrors' names, with the Git writer's own planner on real files.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { filesPlanner } from '../../src/adapters/writers/git/files-planner.ts';
import { withinBudget } from '../../src/base/budget.ts';
import { Tree } from '../../src/model/edit/tree.ts';
import { both, test } from '../support/late-writer.ts';
import { memoryRegistry } from '../support/memory-registry.ts';
import { crashing, pod } from '../support/objects.ts';

const notSynced = { weight: 'slow', problem: { reason: 'NotSynced', cause: 'It is not synced.', fix: 'Wait.' } };

async function anotherRegistry() {
  const registry = await memoryRegistry();
  onTestFinished(() => registry.close());
  return registry;
}

const manifests = (images) =>
  both
    .map((name) => {
      const spec = { template: { spec: { containers: [{ name, image: images[name] }] } } };
      return `${JSON.stringify({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec })}\n`;
    })
    .join('---\n');

/** `web` and `jobs` each have a value of their own: `inFiles` in Git, and `live` in the cluster until a test changes it. */
function withFiles(world, inFiles, live = { ...inFiles }) {
  const [folder, path] = [mkdtempSync(join(tmpdir(), 'landfall-moves-')), 'app.yaml'];
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, path), manifests(inFiles));
  const target = { kind: 'Application', name: 'shop', namespace: 'shop' };
  const planner = filesPlanner({ path, target }, { path }, { context: {} });
  world.ports.writer = {
    follow: async () => ({ obstacle: notSynced }),
    async plan(moves) {
      const plan = await withinBudget(() => planner.plan(new Tree(folder), moves, 'main'));
      const apply = async () => {
        for (const file of plan.files) writeFileSync(join(folder, file.path), file.content);
        return { immediate: false, commit: `commit-${world.log.length}` };
      };
      return { ...plan, apply };
    },
  };
  const statuses = {};
  const { observe } = world.ports.target;
  world.ports.target.observe = async () => {
    for (const name of both) world.running[name] = pod(`${name}-1`, live[name], { status: statuses[name] });
    const sources = both.map((id) => ({
      id,
      image: live[id],
      isAt: ({ containers }) => containers.includes(id),
      feeds: ({ name }) => name === id,
    }));
    return { ...(await observe()), sources };
  };
  return { live, statuses, committed: () => readFileSync(join(folder, path), 'utf8') };
}

const each = (make) => Object.fromEntries(both.map((name) => [name, make(name)]));

/** Each workload has a repository of its own, and is asked to run a tag of one that they will share. */
async function intoOneRepository(world, newContent) {
  const [old, shared] = [{ web: world.registry, jobs: await anotherRegistry() }, await anotherRegistry()];
  const digests = each((name) => old[name].push('1', name).digest);
  const wanted = each((name) => `${shared.name}:${name}@${shared.push(name, name + newContent).digest}`);
  world.spec.images = both.map((name) => ({ name, image: `${shared.name}:${name}`, at: { containers: [name] } }));
  return { old, digests, wanted, pinned: each((name) => `${old[name].name}:1@${digests[name]}`) };
}

test.for(both)(
  'two images that move into one repository are not verified when only %s has',
  async (first, { world }) => {
    const { wanted, pinned } = await intoOneRepository(world, '');
    const { live } = withFiles(world, pinned);
    await world.settle();
    live[first] = wanted[first];
    expect(await world.settle()).toBe('Progressing NotSynced');
    Object.assign(live, wanted);
    expect(await world.settle()).toBe('Verified');
  },
);

test('a move is awaited beside a place that is only pinned', async ({ world }) => {
  const target = await anotherRegistry();
  const [{ digest }] = [world.registry, target].map((registry) => registry.push('1', 'one'));
  const { live } = withFiles(world, { web: `${target.name}:1`, jobs: `${world.registry.name}:1@${digest}` });
  world.spec.images = [{ name: 'api', image: `${target.name}:1`, replaces: world.registry.name }];
  await world.settle();
  live.web = `${target.name}:1@${digest}`;
  expect(await world.settle()).toBe('Progressing NotSynced');
  live.jobs = live.web;
  expect(await world.settle()).toBe('Verified');
});

test('a second command waits for a move that the first has committed', async ({ world }) => {
  const target = await anotherRegistry();
  const [{ digest }] = [world.registry, target].map((registry) => registry.push('1', 'one'));
  const { live } = withFiles(
    world,
    each(() => `${world.registry.name}:1@${digest}`),
  );
  world.spec.images = [{ name: 'api', image: `${target.name}:1`, replaces: world.registry.name }];
  await world.settle();
  world.state = {};
  expect(await world.settle()).toBe('Progressing NotSynced');
  Object.assign(
    live,
    each(() => `${target.name}:1@${digest}`),
  );
  expect(await world.settle()).toBe('Verified');
});

test('behind a mirror, each of two images goes back to the repository that it had in the files', async ({ world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  const { old, digests, wanted, pinned } = await intoOneRepository(world, ' again');
  const inFiles = each((name) => `${old[name].name}:1`);
  const { live, statuses, committed } = withFiles(
    world,
    inFiles,
    each((name) => `mirror.example/${name}:1@${digests[name]}`),
  );
  await world.settle();
  expect(committed()).toBe(manifests(wanted));
  Object.assign(live, wanted);
  statuses.web = crashing;
  await world.settle();
  expect(committed()).toBe(manifests(pinned));
});

test.for([
  ["the files' tag", ':1'],
  ['no tag', ''],
])('a hotfix from another repository with %s is gone back to under its own name', async ([, tag], { world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  const [{ name }, fork] = [world.registry, await anotherRegistry()];
  world.registry.push('1', 'one');
  const hotfix = `${fork.name}${tag}@${fork.push('1', 'patched').digest}`;
  const { live, statuses, committed } = withFiles(
    world,
    each(() => `${name}:1`),
    each(() => hotfix),
  );
  const wanted = `${name}:2@${world.registry.push('2', 'two').digest}`;
  world.spec.images = [{ name: 'api', image: `${name}:2`, at: { containers: both } }];
  await world.settle();
  Object.assign(
    live,
    each(() => wanted),
  );
  statuses.web = crashing;
  await world.settle();
  expect(committed()).toBe(manifests(each(() => hotfix)));
});

test('the way back out of a repository leaves its other users alone', async ({ world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  const { wanted, pinned } = await intoOneRepository(world, ' again');
  world.spec.images = world.spec.images.slice(0, 1);
  const before = { web: pinned.web, jobs: wanted.web };
  const { live, statuses, committed } = withFiles(world, before);
  await world.settle();
  expect(committed()).toBe(manifests(each(() => wanted.web)));
  live.web = wanted.web;
  statuses.web = crashing;
  await world.settle();
  expect(committed()).toBe(manifests(before));
});

/** Git pins a digest, and is asked to move it. Admission gives each of the two repositories a mirror of its own. */
async function moveBehindMirrors(world) {
  const target = await anotherRegistry();
  const [{ digest }] = [world.registry, target].map((registry) => registry.push('1', 'one'));
  const at = (name) => each(() => `${name}:1@${digest}`);
  const files = withFiles(world, at(world.registry.name), at('mirror.example/old'));
  world.spec.images = [
    { name: 'api', image: `${target.name}:1`, replaces: world.registry.name, at: { containers: both } },
  ];
  const deploy = (mirror) => {
    Object.assign(files.live, at(mirror));
    return world.settle();
  };
  return { ...files, deploy, before: manifests(at(world.registry.name)) };
}

test('behind mirrors, a move and its undo each wait for the deployer', async ({ world }) => {
  const { deploy, committed, before } = await moveBehindMirrors(world);
  expect(await world.settle()).toBe('Progressing NotSynced');
  expect(await deploy('mirror.example/new')).toBe('Verified');
  world.request.controls = { undo: '1' };
  expect([await world.settle(), committed()]).toEqual(['Progressing NotSynced', before]);
  expect(await deploy('mirror.example/old')).toBe('RolledBack DigestRejected');
});

test('behind mirrors, the undo of a move that was never deployed waits for nothing', async ({ world }) => {
  const { committed, before } = await moveBehindMirrors(world);
  await world.settle();
  world.request.controls = { undo: '1' };
  expect([await world.settle(), committed()]).toEqual(['RolledBack DigestRejected', before]);
});

test.for([
  ['a digest in place of the tag', '1', '', ':1'],
  ['a digest in place of the tag, and Git is ahead', '2', '', ''],
  ['the tag, and Git is ahead', '2', ':1', ':1'],
])("the way back has the files' spelling where a mirror's name has %s", async ([, inGit, running, back], { world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  const { name } = world.registry;
  const [first, , third] = ['1', '2', '3'].map((tag) => world.registry.push(tag, tag).digest);
  const inCluster = each(() => `mirror.example/api${running}@${first}`);
  const { live, statuses, committed } = withFiles(
    world,
    each(() => `${name}:${inGit}`),
    inCluster,
  );
  world.spec.images = [{ name: 'api', image: `${name}:3`, at: { containers: both } }];
  await world.settle();
  Object.assign(
    live,
    each(() => `mirror.example/api@${third}`),
  );
  statuses.web = crashing;
  await world.settle();
  expect(committed()).toBe(manifests(each(() => `${name}${back}@${first}`)));
});
