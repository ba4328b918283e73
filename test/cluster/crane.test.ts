import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, chai, describe, expect, test, vi } from 'vitest';
import { digestOf } from '../../sandbox/images/layer.ts';
import { cliPath, sealedEnv } from '../support/cli.ts';
import { folderOf } from '../support/files.ts';
import { hasPrivateNetworks, privateNetwork } from '../support/private-network.ts';
import { challenges } from '../support/registry-cases/challenges.ts';
import { dockerConfigs } from '../support/registry-cases/docker-configs.ts';
import { manifests } from '../support/registry-cases/manifests.ts';
import { addresses, hosts, networks } from '../support/registry-cases/networks.ts';
import { paging } from '../support/registry-cases/paging.ts';
import { redirects } from '../support/registry-cases/redirects.ts';
import { retries } from '../support/registry-cases/retries.ts';
import { auth, type Row, Scene, tags } from '../support/registry-cases/scene.ts';

// crane waits four seconds over two faults, so many rows run at once.
vi.setConfig({ maxConcurrency: 10 });
chai.config.truncateThreshold = 300;

const tables = { retries, manifests, challenges, redirects, paging, 'Docker configs': dockerConfigs, networks };
const sharedNetwork = hasPrivateNetworks ? await privateNetwork({ hosts, addresses }) : undefined;
afterAll(() => sharedNetwork?.close());

const tagged = ({ name, tag }: Scene) => `${name}:${tag}`;
const pinned = ({ name, registry }: Scene) => `${name}@${registry.digest}`;
const distinct = (names: string[]) => [...new Set(names)].sort().join('\n');

/** For each command of crane: the right answer, and how to get it from either tool. */
const questions = {
  digest: {
    right: ({ registry }: Scene) => registry.digest,
    crane: { args: tagged, read: (output: string) => output.trim() },
    landfall: { args: tagged, read: ({ digest }) => digest },
  },
  manifest: {
    right: ({ registry }: Scene) => registry.digest,
    crane: { args: pinned, read: (output: string) => digestOf(Buffer.from(output)) },
    landfall: { args: pinned, read: ({ digest }) => digest },
  },
  config: {
    right: () => 'linux/amd64',
    crane: { args: tagged, read: (output: string) => `${JSON.parse(output).os}/${JSON.parse(output).architecture}` },
    landfall: { args: tagged, read: ({ platforms }) => platforms.at(-1) },
  },
  ls: {
    right: () => distinct(tags),
    crane: { args: ({ name }: Scene) => name, read: (output: string) => distinct(output.trim().split('\n')) },
    landfall: {
      args: ({ name }: Scene) => [name, '--semver', '*'],
      read: ({ tag, skipped }) => (tag === tags.at(-1) ? distinct([tag, ...skipped.map((lost) => lost.tag)]) : tag),
    },
  },
};

/** Each tool gets servers of its own, so that a passing fault meets both. */
async function check(row: Row, tool: 'crane' | 'landfall') {
  using ownNetwork = row.at?.port ? await privateNetwork({ hosts, addresses }) : undefined;
  using home = folderOf({});
  const network = ownNetwork ?? sharedNetwork;
  const scene = new Scene(network, home.root);
  scene.registry = await scene.mock(row.at);
  scene.name = `${scene.registry.host}/shop/api`;
  await row.setUp?.(scene);
  home.write(scene.files);
  for (const path of Object.keys(scene.files)) if (path.startsWith('bin/')) chmodSync(join(home.root, path), 0o755);

  const { ask = 'digest' } = row;
  const { args, read } = questions[ask][tool];
  const [command, ...words] =
    tool === 'crane'
      ? ['crane', ask]
      : [process.env.LANDFALL_NODE ?? process.execPath, cliPath, 'resolve', '-o', 'json'];
  const env = {
    ...sealedEnv,
    NODE_OPTIONS: '',
    HOME: home.root,
    PATH: `${home.root}/bin:${sealedEnv.PATH}`,
    ...scene.env,
  };
  const { code, stdout, stderr } = await network.run(command, words.concat(args(scene)), {
    env,
    etc: scene.etc,
    cwd: home.root,
  });

  const output = tool === 'crane' ? stdout : JSON.parse(stdout);
  const answer = code === 0 ? read(output) : tool === 'crane' ? stderr : `${output.reason}: ${output.cause}`;
  if (row[tool]) expect(answer, tool).toMatch(row[tool]);
  else expect(answer, tool).toBe(questions[ask].right(scene));
  if (tool === 'landfall') {
    expect(code === 0, 'its exit code').toBe(!row.landfall);
    // Every secret in the tables holds this word.
    expect(stdout + stderr).not.toMatch(new RegExp(`hush|${auth}`));
    for (const { headers } of scene.strangers.flatMap(({ requests }) => requests))
      expect(headers.authorization).toBeUndefined();
  }
  row.saw?.(scene, tool);
}

describe.skipIf(!hasPrivateNetworks).concurrent.each(Object.entries(tables))('%s', (_table, rows) => {
  test.for(rows.map((row) => [row.when, row] as const))('%s', async ([, row]) => {
    expect(row.why !== undefined, 'a row has a reason if and only if the tools differ').toBe(
      !row.crane !== !row.landfall,
    );
    const runs = await Promise.allSettled([check(row, 'crane'), check(row, 'landfall')]);
    const failures = runs.filter(({ status }) => status === 'rejected').map(({ reason }) => reason);
    if (failures.length > 0) throw new AggregateError(failures);
  });
});
