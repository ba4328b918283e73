import { expect } from 'vitest';
import { deleteManifest } from '../../sandbox/images/push.ts';
import { realTest, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { paste } from '../support/paste.ts';
import { failed, reached, verified } from '../support/rollouts.ts';

realTest('a crash is rolled back where that is asked for and can work, and says why where not', async ({ site }) => {
  const verify = { onFailure: 'RollBack' };
  const specs = { api: { verify, gates: { approval: 'Manual' } }, gone: { verify }, still: { verify }, held: {} };
  const good = await verified(site, specs);
  const bad = {};
  for (const name of Object.keys(specs))
    bad[name] = await site.push(site.image(`${name}:dev`), 'bad', { script: 'exit 1' });
  await deleteManifest(site.image('gone'), good.gone.digest);
  await site.statusOf('still', ({ attempt }) => attempt.writtenAt);
  await site.patch('ImageRollout', 'still', { metadata: { annotations: { 'landfall.dev/suspend': 'true' } } });
  expect((await site.landfall('approve', 'api', bad.api.digest)).code).toBe(0);

  // The earlier image was never approved: a rollback passes no gate.
  const { reason, images, history } = await site.statusOf('api', reached('RolledBack', good.api.digest));
  expect([reason, images[0].rejected, history[0].phase]).toEqual(['CrashLooping', [bad.api.digest], 'Failed']);
  expect(await site.versions('api')).toEqual(['good']);
  expect(await site.statusOf('api', ({ summary }) => summary.pods === '1/1')).toMatchObject({
    summary: { image: `api:dev@${good.api.digest.slice(7, 15)}` },
    cause: expect.stringContaining(`It went back to ${site.image('api:dev')}@${good.api.digest.slice(0, 19)}.`),
    fix: expect.stringMatching(/^The pods need no command. Push a mended image./),
  });

  expect((await site.statusOf('gone', failed('It was not rolled back'))).fix).toMatch(/^No command mends this/);
  const held = await site.statusOf('held', failed('exited with code 1'));
  const { fix } = await site.statusOf('still', failed('It is not rolled back yet: The rollout is suspended.'));
  for (const name of ['gone', 'held', 'still']) expect(await site.imageOf(name)).toBe(bad[name].pinned);

  await Promise.all([paste(site, fix), paste(site, held.fix)]);
  for (const name of ['still', 'held']) {
    await site.statusOf(name, reached('RolledBack', good[name].digest));
    expect(await site.versions(name)).toEqual(['good']);
  }
  // Its tag has named the bad digest, which is approved, through every poll since.
  expect((await site.get('Deployment', 'api')).metadata.generation).toBe(3);
});

realTest('undo goes back during a pause, and its digest stays out until a retry', async ({ site }) => {
  const good = await verified(site, { api: {} });
  const early = await site.landfall('undo', 'api', '-o', 'json');
  expect([early.code, early.json.reason]).toEqual([1, 'NothingToUndo']);
  const next = await site.push(site.image('api:dev'), 'next');
  await site.statusOf('api', reached('Verified', next.digest));

  await site.landfall('suspend', '--all');
  expect((await site.landfall('undo', 'api')).stdout).toContain('api goes back to');
  const { reason, fix } = await site.statusOf('api', reached('RolledBack', good.api.digest));
  expect([reason, await site.versions('api')]).toEqual(['DigestRejected', ['good']]);

  await site.landfall('resume', '--all');
  await site.patch('ImageRollout', 'api', { spec: { verify: { timeout: '20m' } } });
  await site.statusOf('api', reached('RolledBack', good.api.digest));
  expect((await site.get('Deployment', 'api')).metadata.generation).toBe(3);

  expect(fix).not.toContain('landfall ');
  await site.landfall('resume', '--retry', 'api');
  await until('the retry', async () => (await site.imageOf('api')) === next.pinned);
});

realTest('a move to a registry that the nodes cannot pull from goes back to the old name, once', async ({ site }) => {
  const [old, moved] = [site.image('api'), site.image('api', 'basic')];
  const { digest, pinned } = await site.push(`${old}:dev`, 'good');
  const spec = { verify: { onFailure: 'RollBack' }, preflight: { waive: ['Pull'] } };
  await site.run(deployment('api', pinned));
  await site.create(imageRollout('api', `${old}:dev`, spec));
  await site.controller();
  await site.statusOf('api', 'Verified');
  await site.patch('ImageRollout', 'api', {
    spec: { images: [{ name: 'app', image: `${moved}:dev@${digest}`, replaces: old }] },
  });
  const { images, fix } = await site.statusOf('api', 'RolledBack');
  expect(fix).toContain(`run landfall resume --retry -n ${site.namespace} api after this step. Create one`);
  expect(images[0].rejectedMoves).toEqual([`${moved}@${digest}`]);

  // Another key has the wanted image looked up and judged again.
  await site.patch('ImageRollout', 'api', { spec: { verify: { timeout: '20m' } } });
  await site.statusOf('api', 'RolledBack');
  const [pod] = await site.ready('api');
  expect([pod.spec.containers[0].image, await site.imageOf('api')]).toEqual([pinned, pinned]);
  expect((await site.get('Deployment', 'api')).metadata.generation).toBe(3);
});
