import { freePort, until } from '../exec.ts';
import { pushImage } from '../images/push.ts';
import type { Sandbox } from '../sandbox.ts';
import { applyAll, leaveRunning } from './controller.ts';
import { demoDeployment } from './story.ts';

/** Leaves rollouts in several states for the controller, and the dashboard. Resolves with the dashboard's address. */
export async function leaveFleet(sandbox: Sandbox): Promise<string> {
  const name = (app: string): string => `${sandbox.registries.open}/shop/${app}`;
  const rollout = (app: string, image: Record<string, unknown>, more = {}): unknown => ({
    apiVersion: 'landfall.dev/v1alpha1',
    kind: 'ImageRollout',
    metadata: { name: app },
    spec: { target: { kind: 'Deployment', name: app }, images: [{ name: app, ...image }], interval: '5s', ...more },
  });
  const apps = ['web', 'billing', 'search', 'worker'];
  for (const app of apps) await pushImage(`${name(app)}:1.0.0`, { version: `${app} 1.0.0` });
  await applyAll(
    sandbox,
    apps.map((app) => demoDeployment(app, `${name(app)}:1.0.0`, 2)),
  );
  for (const app of ['web', 'billing']) await pushImage(`${name(app)}:1.1.0`, { version: `${app} 1.1.0` });
  await pushImage(`${name('search')}:1.1.0`, { version: 'search 1.1.0', architecture: 's390x' });
  await pushImage(`${name('worker')}:1.1.0`, { version: 'worker 1.1.0', script: 'exit 1' });
  await sandbox.kubectl(['wait', '--for=condition=Available', 'deploy', '--all', '--timeout=2m']);
  await applyAll(sandbox, [
    rollout('api', { image: `${name('api')}:dev` }),
    rollout('web', { image: name('web'), select: { semver: '^1' } }),
    rollout('billing', { image: `${name('billing')}:1.1.0` }, { gates: { approval: 'Manual' } }),
    rollout('search', { image: `${name('search')}:1.1.0` }),
    rollout('worker', { image: `${name('worker')}:1.1.0` }, { verify: { onFailure: 'RollBack' } }),
  ]);
  const port = await freePort();
  leaveRunning(sandbox, ['ui', '--port', String(port)]);
  const address = `http://127.0.0.1:${port}/`;
  await until('the dashboard', () => fetch(address));
  return address;
}
