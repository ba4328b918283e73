import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { registryCommand } from '../../sandbox/cluster/registries.ts';
import { freePort } from '../../sandbox/exec.ts';
import { test, until } from '../support/cluster.ts';
import { deployment, imageRollout, workload } from '../support/manifests.ts';
import { memoryRegistry } from '../support/memory-registry.ts';

const secret = 'the-webhook-secret';
const idle = { replicas: 0 };
const pushOnly = { interval: '24h', prePull: { nodes: 'None' } };

function configWith(site, address: string) {
  const path = join(site.folder, `${address}.yaml`);
  const receivers = ['distribution', 'zot'].map((type) => ({ type, secretEnv: 'HOOK_SECRET' }));
  writeFileSync(path, JSON.stringify({ webhooks: { address, receivers } }));
  return { args: ['--config', path], env: { HOOK_SECRET: secret } };
}

const logged = (controller, message: string) =>
  controller.output.stderr
    .split('\n')
    .filter((line) => line.includes(`"msg":"${message}"`))
    .map((line) => JSON.parse(line));

const written = (site, image: string) => until(image, async () => (await site.imageOf('api')) === image);

test("a real Distribution's notification starts a rollout that would not poll for a day", async ({ site }) => {
  const controller = await site.controller(configWith(site, '127.0.0.1:0'));
  const [{ port }] = logged(controller, 'serving webhooks');
  const registryPort = await freePort();
  const url = `http://127.0.0.1:${port}/webhooks/distribution`;
  const endpoint = { name: 'landfall', url, headers: { Authorization: [`Bearer ${secret}`] }, timeout: '10s' };
  const [program, ...args] = registryCommand(site.folder, 'registry', `127.0.0.1:${registryPort}`, {
    notifications: { endpoints: [endpoint] },
  });
  const registry = spawn(program, args, { stdio: 'ignore' });
  site.onClose(() => registry.kill('SIGKILL'));
  await until('the registry', () => fetch(`http://127.0.0.1:${registryPort}/v2/`));
  // Pushed to under one name, and followed under another.
  const [pushedAs, name] = [`127.0.0.1:${registryPort}/shop/api`, `localhost:${registryPort}/shop/api`];
  const first = await site.push(`${pushedAs}:1.0.0`, 'one');
  await site.create(
    deployment('api', `${name}:1.0.0`, idle),
    imageRollout('api', { image: name, select: { semver: '^1' } }, pushOnly),
  );
  await written(site, `${name}:1.0.0@${first.digest}`);

  const second = await site.push(`${pushedAs}:1.1.0`, 'two');
  await written(site, `${name}:1.1.0@${second.digest}`);
  expect(controller.output.stderr).not.toContain(secret);
});

test('a standby passes a notification on to the leader, which believes only the registry', async ({ site }) => {
  using registry = await memoryRegistry();
  const first = registry.push('dev', 'one');
  await site.create(
    deployment('api', `${registry.name}:dev`, idle),
    imageRollout('api', `${registry.name}:dev`, pushOnly),
  );
  const leader = await site.controller(configWith(site, '127.0.0.2:0'));
  const [{ port }] = logged(leader, 'serving webhooks');
  const { args, env } = configWith(site, `127.0.0.3:${port}`);
  await site.start(['controller', '-n', site.namespace, ...args], { env }).says('standing by');
  await written(site, `${registry.name}:dev@${first.digest}`);
  const target = { repository: 'shop/api', tag: 'dev', digest: `sha256:${'f'.repeat(64)}` };
  const body = JSON.stringify({ events: [{ action: 'push', target }] });
  const notify = async (given: string) =>
    (await fetch(`http://127.0.0.3:${port}/webhooks/distribution?secret=${given}`, { method: 'POST', body })).status;
  const second = registry.push('dev', 'two');

  expect(await notify(secret)).toBe(503);
  // Both replicas run on this machine. A pod with its name, which no node takes, gives the leader's address.
  const name = hostname().toLowerCase();
  await site.create(workload('Pod', name, 'unused', { pod: { schedulerName: 'none' } }));
  await site.patch('Pod', name, { status: { podIP: '127.0.0.2', podIPs: [{ ip: '127.0.0.2' }] } }, 'status');
  expect(await notify('wrong')).toBe(401);
  expect(logged(leader, 'looking after a push')).toEqual([]);
  expect(await notify(secret)).toBe(200);
  await written(site, `${registry.name}:dev@${second.digest}`);

  // The leader needs the headers of zot's event as much as its body.
  const third = registry.push('dev', 'three');
  const headers = {
    'ce-specversion': '1.0',
    'ce-type': 'zotregistry.image.updated',
    authorization: `Bearer ${secret}`,
  };
  const event = { method: 'POST', headers, body: JSON.stringify({ name: 'shop/api', reference: 'dev' }) };
  expect(await (await fetch(`http://127.0.0.3:${port}/webhooks/zot`, event)).text()).toBe('Looking at 1 repository.\n');
  await written(site, `${registry.name}:dev@${third.digest}`);
});
