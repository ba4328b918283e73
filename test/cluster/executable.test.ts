import { readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { exec } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { sharedBuildOptions } from '../../scripts/executable/node.ts';
import { rulesFor } from '../../src/controller/features.ts';
import { realTest, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { memoryRegistry } from '../support/memory-registry.ts';

const step = (name: string, folder: string) =>
  exec(process.execPath, ['--import=tsx', 'scripts/executable/main.ts', name, folder]);

/** The executable runs no `--import`. */
const loopbackOnly = `--require=${resolve('test/support/loopback-only.mjs')}`;

async function firstUpdate(url: string) {
  let text = '';
  for await (const piece of (await fetch(`${url}api/updates`)).body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (text.includes('"api"')) return text;
  }
}

realTest(
  'the single executable, on a PATH with no Node, checks, rolls out, serves and controls',
  async ({ site, skip }) => {
    skip(sharedBuildOptions().length > 0 && process.env.CI !== 'true', 'This Node cannot go into an executable.');
    const [image, bin] = [site.image('api:dev'), join(site.folder, 'bin')];
    const program = join(bin, 'landfall');
    await site.push(image, 'one');
    await Promise.all([step('build', bin).then(() => step('smoke', bin)), site.run(deployment('api', image))]);
    const env = { PATH: bin, NODE_OPTIONS: loopbackOnly };
    const start = (args: string[], more = {}) => site.start(args, { program, env: { ...env, ...more } });

    await site.push(image, 'two');
    const stale = await start(['check', '-o', 'json']).done;
    expect([stale.code, stale.json.items[0].verdict, stale.stderr]).toEqual([1, 'Stale', '']);
    const rolled = await start(['rollout', 'deploy/api', '-o', 'json']).done;
    expect([rolled.code, rolled.json.phase]).toEqual([0, 'Verified']);
    expect(await site.versions('api')).toEqual(['two']);

    for (const name of ['kubectl-landfall', 'kubectl_complete-landfall']) symlinkSync(program, join(bin, name));
    const kubectl = (...args: string[]) =>
      exec(toolPath('kubectl'), args, { env: { ...site.sandbox.env, ...env, HOME: site.folder } });
    const current = JSON.parse(await kubectl('landfall', 'check', '-n', site.namespace, '-o', 'json'));
    expect(current.items[0].verdict).toBe('Current');
    expect(await kubectl('__complete', 'landfall', 'rollout', '-n', site.namespace, 'dep')).toMatch(/^deploy\/api\n/);

    const ui = start(['ui', '-n', site.namespace, '--port', '0']);
    await ui.says('Ctrl-C ends it');
    const url = await until('its address', () => ui.output.stdout.trim());
    expect(await (await fetch(url)).text()).toBe(readFileSync('web/index.html', 'utf8'));
    expect(await firstUpdate(url)).toContain(image);
    expect((await ui.stop('SIGINT')).code).toBe(0);

    // So many tags are ranked in a child process, which is the executable again.
    const registry = await memoryRegistry({ pageSize: 20_000 });
    site.onClose(() => registry.close());
    registry.tags = Array.from({ length: 20_000 }, (_, patch) => `1.0.${patch}`);
    registry.push('1.1.0');
    await site.create(
      deployment('many', `${registry.name}:1.0.0`, { replicas: 0 }),
      imageRollout('many', { image: registry.name, select: { semver: '^1' } }),
    );
    const KUBECONFIG = await site.account(rulesFor({}), { everywhere: true });
    const controller = start(['controller', '-n', site.namespace], { KUBECONFIG });
    await until('the best tag', async () => (await site.imageOf('many')).includes(':1.1.0@'));
    expect((await controller.stop()).code).toBe(0);
  },
);
