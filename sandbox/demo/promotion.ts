import type { ImageRollout } from '../../src/model/api/rollout.ts';
import { until } from '../exec.ts';
import { pushImage } from '../images/push.ts';
import type { Sandbox } from '../sandbox.ts';
import { applyAll, installController } from './controller.ts';
import { say, show } from './stage.ts';
import { demoDeployment } from './story.ts';

const services = ['cart', 'checkout'];
const labels = { 'app.kubernetes.io/part-of': 'shop' };

function shop(spec: object): unknown {
  const target = { selector: { matchLabels: labels } };
  return {
    apiVersion: 'landfall.dev/v1alpha1',
    kind: 'ImageRollout',
    metadata: { name: 'shop' },
    spec: { target, ...spec },
  };
}

export async function tellPromotion(sandbox: Sandbox): Promise<void> {
  const repository = (name: string): string => `${sandbox.registries.open}/shop/${name}`;
  const push = (name: string, tag: string): Promise<{ pinned: string }> =>
    pushImage(`${repository(name)}:${tag}`, { version: `${name} ${tag}` });
  const untilShop = (
    namespace: string,
    reached: (status: NonNullable<ImageRollout['status']>) => unknown,
  ): Promise<unknown> =>
    until(
      `the rollout in ${namespace}`,
      async () => {
        const rollout = await sandbox.kubectl(['get', '-n', namespace, 'imagerollout/shop', '-o', 'json']);
        return reached((JSON.parse(rollout) as ImageRollout).status ?? {});
      },
      120_000,
      300,
    );

  say('6. With the controller, two services are one release. Production takes what staging has run for 10s.');
  const first = await Promise.all(services.map((name) => push(name, '1.0.0')));
  const deployments = services.map((name, position) => ({
    ...demoDeployment(name, first[position]?.pinned ?? ''),
    metadata: { name, labels },
  }));
  for (const namespace of ['staging', 'prod']) {
    await sandbox.kubectl(['create', 'namespace', namespace]);
    await applyAll(sandbox, deployments, namespace);
  }
  await installController(sandbox);
  const images = services.map((name) => ({ name, image: repository(name) }));
  const following = images.map((image) => ({ ...image, select: { bump: 'minor' } }));
  await applyAll(sandbox, [shop({ images: following, sameTag: true, interval: '1s', promoteTo: ['prod'] })], 'staging');
  await applyAll(
    sandbox,
    [shop({ images, from: [{ namespace: 'staging', name: 'shop', verifiedFor: '10s' }] })],
    'prod',
  );
  await untilShop('staging', ({ phase }) => phase === 'Verified');

  say('7. Half of 1.1.0 is pushed. Nothing moves.');
  await push('cart', '1.1.0');
  await untilShop('staging', ({ reason }) => reason === 'IncompleteRelease');
  await show(sandbox, 'landfall status -n staging shop');

  say('8. The other half arrives. Staging verifies the release, and production waits for the proof to last.');
  await push('checkout', '1.1.0');
  await untilShop('prod', ({ cause }) => cause?.includes('1.1.0'));
  await show(sandbox, 'landfall status -A');

  say('9. Production gets the very digests that staging ran.');
  await untilShop('prod', ({ phase, attempt }) => phase === 'Verified' && attempt?.images?.[0]?.tag === '1.1.0');
  await show(sandbox, 'landfall status -n prod shop');
}
