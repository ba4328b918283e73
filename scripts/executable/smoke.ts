import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { linkSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { deserialize, serialize } from 'node:v8';
import { version } from '../../src/base/version.ts';
import { executableName, thisPlatform } from './platforms.ts';

/** Tries each thing that the executable finds inside itself. It needs no cluster, so every platform can run it. */

interface Trial {
  executable: string;
  /** Its home, its working folder and all of its PATH. */
  folder: string;
  env: NodeJS.ProcessEnv;
}

const timeout = 120_000;

function run({ executable, folder, env }: Trial, args: string[], input = ''): Buffer {
  return execFileSync(executable, args, { cwd: folder, env, input, timeout, maxBuffer: 2 ** 24, stdio: 'pipe' });
}

function tryCommands(trial: Trial): void {
  assert.equal(`${run(trial, ['--version'])}`, `${version}\n`);
  assert.match(`${run(trial, ['crds'])}`, /name: imagerollouts\.landfall\.dev/);
  assert.match(`${run(trial, ['licenses'])}`, /Apache License.*\ncommander \d.*\nNode\.js is licensed/s);
  assert.throws(() => run(trial, ['rollout', '--no-such-flag']), { status: 2 });
}

function tryCompletion(trial: Trial): void {
  const executable = join(trial.folder, `kubectl_complete-${executableName(thisPlatform)}`);
  linkSync(trial.executable, executable);
  assert.match(`${run({ ...trial, executable }, ['rollout', '--dry'])}`, /^--dry-run\t.*\n:4\n$/);
}

function tryEdit(trial: Trial): void {
  const pod = (tag: string): string =>
    `apiVersion: v1\r\nkind: Pod\r\nmetadata: {name: api}\r\nspec:\r\n  containers:\r\n    - {name: api, image: "api:${tag}"}\r\n`;
  const file = join('apps', 'pod.yaml');
  mkdirSync(join(trial.folder, 'apps'));
  writeFileSync(join(trial.folder, file), pod('1'));
  run(trial, ['set-image', file, 'api:2']);
  assert.equal(readFileSync(join(trial.folder, file), 'utf8'), pod('2'));
}

/** As `clients/registry/ranking-child.ts` asks it. */
function tryRanking(trial: Trial): void {
  const request = serialize({ name: 'shortlist', asked: { selection: { semver: '^1' } } }).toString('base64');
  const answer = deserialize(run(trial, ['__rank'], [request, '1.2.0', '1.10.0', '2.0.0'].join('\n')));
  assert.match(JSON.stringify(answer), /1\.10\.0/);
}

async function tryDashboard({ executable, folder, env }: Trial): Promise<void> {
  const emptyList = JSON.stringify({ metadata: { resourceVersion: '1' }, items: [] });
  const api = createServer((_request, response) => response.end(emptyList)).listen(0, '127.0.0.1');
  await once(api, 'listening');
  const server = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;
  const args = ['ui', '--server', server, '-n', 'shop', '--port', '0'];
  const child = spawn(executable, args, { cwd: folder, env, timeout, stdio: ['ignore', 'pipe', 'ignore'] });
  const ended = once(child, 'close');
  try {
    const { value: url } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    assert.ok(url, 'ui ended before it printed its address');
    for (const path of ['', 'main.js', 'style.css', 'icon.svg']) {
      const built = readFileSync(new URL(`../../dist/web/${path || 'index.html'}`, import.meta.url), 'utf8');
      assert.equal(await (await fetch(`${url}${path}`)).text(), built);
    }
  } finally {
    child.kill();
    await ended;
    api.close();
  }
}

export async function smokeTest(built: string): Promise<void> {
  // Beside the executable, as a hard link cannot cross disks.
  const folder = mkdtempSync(resolve(built, 'smoke-'));
  const temporary = join(folder, 'temporary');
  mkdirSync(temporary);
  const env = { PATH: folder, HOME: folder, USERPROFILE: folder, TMPDIR: temporary, TEMP: temporary };
  const trial = { executable: resolve(built, executableName(thisPlatform)), folder, env };
  try {
    for (const step of [tryCommands, tryCompletion, tryEdit, tryRanking, tryDashboard]) await step(trial);
    assert.deepEqual(readdirSync(temporary), [], 'It unpacked something.');
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
