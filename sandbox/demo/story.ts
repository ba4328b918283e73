import { shortDigests } from '../../src/model/image/reference.ts';
import { pushImage } from '../images/push.ts';
import type { Sandbox } from '../sandbox.ts';
import { say, show } from './stage.ts';

/** Replicas keep to different nodes, so that each node's cache shows. */
export function demoDeployment(name: string, image: string, replicas = 1): Record<string, unknown> {
  const labels = { app: name };
  const spread = {
    maxSkew: 1,
    topologyKey: 'kubernetes.io/hostname',
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels: labels },
  };
  const readinessProbe = { exec: { command: ['true'] }, periodSeconds: 1, timeoutSeconds: 10 };
  const spec = {
    terminationGracePeriodSeconds: 1,
    topologySpreadConstraints: [spread],
    containers: [{ name, image, readinessProbe }],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

/** Asks the pods themselves, or their status where the nodes are simulated. */
async function showWhatRuns(sandbox: Sandbox): Promise<void> {
  const columns =
    'custom-columns=:metadata.name,:spec.nodeName,:status.containerStatuses[0].imageID,:metadata.deletionTimestamp';
  const rows = (await sandbox.kubectl(['get', 'pods', '-l', 'app=api', '--no-headers', '-o', columns]))
    .trim()
    .split('\n');
  for (const [pod = '', node, imageId = ''] of rows
    .map((row) => row.split(/\s+/))
    .filter((cells) => cells[3] === '<none>')) {
    const runs = sandbox.layout.realNodes
      ? await sandbox.kubectl(['exec', pod, '--', 'cat', '/version'])
      : shortDigests(imageId);
    console.log(`  ${pod} on ${node} runs ${runs.trim()}`);
  }
}

export async function tellStory(sandbox: Sandbox): Promise<void> {
  const repository = `${sandbox.registries.open}/shop/api`;
  const image = `${repository}:dev`;

  say('1. A Deployment runs shop/api:dev. Then a new build is pushed to the same tag, and it scales up.');
  await pushImage(image, { version: 'build 1' });
  await sandbox.kubectl(['create', '-f', '-'], JSON.stringify(demoDeployment('api', image)));
  await sandbox.kubectl(['rollout', 'status', 'deploy/api']);
  await pushImage(image, { version: 'build 2' });
  await show(sandbox, 'kubectl scale deploy/api --replicas=2');
  await show(sandbox, 'kubectl rollout status deploy/api');

  say('2. Kubernetes reports success. The pods say otherwise.');
  await showWhatRuns(sandbox);

  say('3. Landfall sees it, with nothing installed in the cluster.');
  await show(sandbox, 'landfall check', 1);

  say('4. It mends it, and proves it.');
  await show(sandbox, 'landfall rollout deploy/api');
  await showWhatRuns(sandbox);

  say('5. An image that the nodes cannot run is refused before anything changes.');
  await pushImage(`${repository}:mainframe`, { version: 'build 3', architecture: 's390x' });
  await show(sandbox, `landfall rollout deploy/api ${repository}:mainframe`, 4);
  await show(sandbox, 'landfall check');
}
