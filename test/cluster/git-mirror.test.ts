import { expect } from 'vitest';
import { stringify } from 'yaml';
import { realTest, until } from '../support/cluster.ts';
import { Origin } from '../support/git.ts';
import { rewriteDeployments } from '../support/injector.ts';
import { deployment } from '../support/manifests.ts';

const mirrored = (image: string) => image.replace('/origin/', '/mirror/');

async function pushToBoth(site, name: string, version: string, options?) {
  const image = site.image(`origin/${name}`);
  const [pushed] = await Promise.all([image, mirrored(image)].map((each) => site.push(each, version, options)));
  return pushed;
}

/** A Deployment from Git, whose image admission renames to a mirror. */
async function deployBehindMirror(site, origin: Origin, image: string) {
  await rewriteDeployments(site, image, mirrored);
  await site.apply(origin.read('api.yaml'));
  await site.ready('api');
  expect(await site.imageOf('api')).toBe(mirrored(image));
}

realTest("a rollback commits the files' repository, and not the mirror's", async ({ site }) => {
  const { pinned } = await pushToBoth(site, 'api:1', 'good');
  await pushToBoth(site, 'api:2', 'bad', { script: 'exit 1' });
  const manifest = stringify(deployment('api', pinned), { lineWidth: 0 });
  using origin = new Origin({ 'api.yaml': manifest });
  await deployBehindMirror(site, origin, pinned);

  const flags = ['--git-repository', origin.path, '--on-failure=rollback', '-o', 'json'];
  const command = site.start(['rollout', 'deploy/api', `app=${site.image('origin/api:2')}`, ...flags]);
  for (const commits of [2, 3]) {
    await until(`commit ${commits}`, () => origin.log().length === commits);
    await site.apply(origin.read('api.yaml'));
  }
  expect((await command.done).json).toMatchObject({ phase: 'RolledBack', reason: 'CrashLooping' });
  expect([origin.read('api.yaml'), await site.versions('api')]).toEqual([manifest, ['good']]);
});

realTest('a move of the same digest is verified only once it is deployed', async ({ site }) => {
  const [old, next] = await Promise.all([pushToBoth(site, 'old:1', 'same'), pushToBoth(site, 'new:1', 'same')]);
  expect(next.digest).toBe(old.digest);
  using origin = new Origin({ 'api.yaml': stringify(deployment('api', old.pinned), { lineWidth: 0 }) });
  await deployBehindMirror(site, origin, old.pinned);

  const move = [`app=${next.pinned}`, '--replaces', site.image('origin/old')];
  const command = site.start(['rollout', 'deploy/api', ...move, '--git-repository', origin.path, '-o', 'json']);
  await command.says('nothing shows that it was applied');
  expect(origin.read('api.yaml')).toContain(next.pinned);
  await site.apply(origin.read('api.yaml'));
  expect((await command.done).json.phase).toBe('Verified');
  expect((await site.pods('api')).map(({ spec }) => spec.containers[0].image)).toEqual([mirrored(next.pinned)]);
});
