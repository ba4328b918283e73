import { whyNoRealNodes } from '../../sandbox/cluster/launch.ts';
import { exec } from '../../sandbox/exec.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { ensureTools } from '../../sandbox/tools/install.ts';
import { installCrds } from './crds.ts';

// Fetched here, as two test files that fetched at once would meet at the package manager's lock.
const tools = [
  ...['helm', 'kustomize', 'cosign', 'crane', 'gitea', 'git', 'ssh', 'ssh-keygen'],
  ...['flux', 'docker', 'ssh-keyscan', 'openssl'],
  ...['actionlint', 'chromium', 'lua5.1', 'prometheus', 'promtool', 'tini', 'openssl'],
];

/** One cluster for all the tests. `LANDFALL_SANDBOX` names the folder of one that is already up. */
export default async function setup({ provide }) {
  const obstacle = await whyNoRealNodes();
  if (obstacle && process.env.CI === 'true') throw new Error(`CI needs real nodes, but ${obstacle}.`);
  await Promise.all([exec('node', ['scripts/build.mjs']), ensureTools(tools, console.error)]);
  // The cluster shares its cores with the tests, so its programs take more memory and collect garbage less often.
  process.env.GOGC ??= '300';
  // A second thread would only spin while it waits for a core.
  process.env.GOMAXPROCS ??= '1';
  const kept = process.env.LANDFALL_SANDBOX ? Sandbox.attach(process.env.LANDFALL_SANDBOX) : undefined;
  const sandbox = kept ?? (await Sandbox.start({ say: console.error }));
  await installCrds(sandbox, '--compat', 'kruise');
  provide('sandbox', sandbox.layout.folder);
  return async () => {
    if (!kept) await sandbox.stop();
  };
}
