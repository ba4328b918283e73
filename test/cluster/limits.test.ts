import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { realTest, test, until } from '../support/cluster.ts';
import { Origin } from '../support/git.ts';
import { deployment, imageRollout } from '../support/manifests.ts';

// Mounting a small file system needs root, as the real nodes do.
realTest('a temporary folder that is full is named, and one with room again or emptied is used', async ({ site }) => {
  const folder = join(site.folder, 'small');
  mkdirSync(folder);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=8m', 'tmpfs', folder]);
  site.onClose(() => execFileSync('umount', ['--lazy', folder]));
  // Room for an empty clone, and not for its content.
  const { bavail, bsize } = statfsSync(folder);
  writeFileSync(join(folder, 'filler'), Buffer.alloc(bavail * bsize - 200_000));

  const image = site.image('api:dev');
  const api = deployment('api', (await site.push(image, 'one')).pinned, { replicas: 0 });
  using origin = new Origin({
    'api.yaml': stringify(api),
    'kustomization.yaml': 'resources: [api.yaml]\n',
    'large.txt': randomBytes(500_000).toString('hex'),
  });
  await site.create(api, imageRollout('api', image, { git: { repository: (await origin.serve()).url } }));
  const second = await site.push(image, 'two');
  await site.controller({ env: { TMPDIR: folder } });
  const { cause, fix } = await site.statusOf('api', ({ reason }) => reason === 'TempFolderUnusable');
  expect([cause, fix]).toEqual([`The temporary folder ${folder} is full.`, expect.stringContaining('Make room')]);

  const committed = ({ digest }) => until('the commit', () => origin.git('log', '-p').includes(digest), 120_000, 300);
  rmSync(join(folder, 'filler'));
  await committed(second);
  // Git may still be writing in its clone, so a folder can gain a file while it is removed.
  await until('an empty folder', () => spawnSync('find', [folder, '-mindepth', '1', '-delete']).status === 0);
  await committed(await site.push(image, 'three'));
});

test('a duration longer than the calendar is a wait like any other', async ({ site }) => {
  const [old, next] = [site.image('api:1'), site.image('api:2')];
  await Promise.all([site.push(old, 'one'), site.push(next, 'two')]);
  const forEver = '999999999d';
  await site.create(
    deployment('api', old, { replicas: 0 }),
    imageRollout('api', next, { interval: forEver, gates: { minAge: forEver }, verify: { timeout: forEver } }),
  );
  await site.controller();
  expect(await site.statusOf('api', 'Waiting')).toMatchObject({
    reason: 'TooYoung',
    fix: expect.stringMatching(/^Wait until 2\d{3}-/),
  });
  expect(await site.imageOf('api')).toBe(old);
});
