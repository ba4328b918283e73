import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openRepository } from '../../src/clients/git/repositories.ts';
import { tempFolderFull } from '../../src/clients/git/scratch.ts';
import { createServices } from '../../src/clients/services.ts';
import { run } from '../../src/render/run.ts';
import { Origin } from '../support/git.ts';
import { problemFrom, rolloutTo } from '../support/git-writer.ts';

function ownTempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'landfall-test-'));
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });
  const empty = () => {
    for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
  };
  return { folder, empty };
}

const emptied = { reason: 'TempFolderUnusable', cause: expect.stringContaining('was emptied'), mayPass: true };

test('a clone that was cleaned away is made again', async () => {
  using origin = new Origin({ 'api.txt': 'api:1' });
  const { empty } = ownTempFolder();
  const rollout = rolloutTo({ url: (await origin.serve()).url });
  await rollout.write('api:2');
  empty();
  await rollout.write('api:3');
  expect(origin.read('api.txt')).toBe('api:3');
});

test('what was read from a checkout while it was cleaned away is no answer', async () => {
  using origin = new Origin({ 'api.txt': 'api:1' });
  const { empty } = ownTempFolder();
  const repository = openRepository(createServices({ actor: 'controller' }), { url: (await origin.serve()).url });
  const tip = await repository.tip('main', 0);
  expect(await problemFrom(repository.withCheckout(tip, async () => empty()))).toMatchObject(emptied);
  expect(await problemFrom(repository.clone.run(['rev-parse', tip]))).toMatchObject(emptied);
});

test.for([0, 1])('a renderer that loses its files and exits with %i has given no answer', async (code) => {
  const { folder } = ownTempFolder();
  mkdirSync(join(folder, 'bin'));
  writeFileSync(join(folder, 'bin', 'helm'), `#!/bin/sh\n/bin/rm -r "$PWD"; exit ${code}`, { mode: 0o755 });
  vi.stubEnv('PATH', join(folder, 'bin'));
  expect(await problemFrom(run('helm', [], new Map()))).toMatchObject(emptied);
});

test.each([
  { said: 'fatal: write error: No space left on device', isOurs: true },
  { said: 'error: unable to write: Disk quota exceeded', isOurs: true },
  { said: 'remote: fatal: write error: No space left on device', isOurs: false },
  { said: 'fatal: Authentication failed', isOurs: false },
])('"$said" means a full temporary folder: $isOurs', ({ said, isOurs }) => {
  expect(tempFolderFull(said) !== undefined).toBe(isOurs);
});
