import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { rulesFor } from '../../src/controller/features.ts';
import { presetRules } from '../../src/features/rollouts/operator-rules.ts';
import { test, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { looseCrd, ownedBy, setFirstImage, startStandIn } from '../support/operators/stand-in.ts';

test('a command takes any kind, the controller only listed ones, and a path can only replace an image', async ({
  site,
}) => {
  const [group, repository] = ['widgets.landfall.test', site.image('widget')];
  const [two, three] = await Promise.all(['2', '3'].map((tag) => site.push(`${repository}:${tag}`, tag)));
  const kinds = ['Widget', 'Gadget'];
  // Widget a owns its Deployment, and b only selects its own.
  const reconcile = async (widget) => {
    const { metadata, spec } = widget;
    const image = `${spec.image.repository}:${spec.image.tag}`;
    const live = await site.get('Deployment', metadata.name);
    if (live) return setFirstImage(site, 'Deployment', live, image);
    await site.create(
      deployment(metadata.name, image, {
        replicas: 0,
        metadata: metadata.name === 'a' ? { ownerReferences: ownedBy(widget) } : {},
      }),
    );
  };
  await startStandIn(
    site,
    kinds.map((kind) => looseCrd(group, kind)),
    { [`${group}/v1alpha1/Widget`]: reconcile },
  );
  const spec = { image: { repository, tag: '1' }, serviceAccountName: 'reader', selector: { app: 'b' } };
  const objects = [
    ['Widget', 'a'],
    ['Widget', 'b'],
    ['Gadget', 'c'],
  ];
  await site.create(
    ...objects.map(([kind, name]) => ({ apiVersion: `${group}/v1alpha1`, kind, metadata: { name }, spec })),
  );
  await until('the workloads', async () => (await site.list('Deployment')).length === 2);

  const rollout = async (...flags) =>
    (await site.landfall('rollout', 'widget/a', `${repository}:2`, '-ojson', ...flags)).json;
  expect(await rollout()).toMatchObject({
    reason: 'ImageNotInTarget',
    fix: expect.stringContaining('--path spec.image'),
  });
  expect(await rollout('--path', 'spec.image')).toMatchObject({ phase: 'NoPods' });
  expect(await site.imageOf('a')).toBe(two.pinned);

  const images = [{ path: 'spec.image.repository', tagPath: 'spec.image.tag' }];
  const targetKinds = [{ group, versions: ['v1alpha1'], kind: 'Widget', plural: 'widgets', images }];
  const config = join(site.folder, 'config.json');
  writeFileSync(config, JSON.stringify({ targetKinds }));
  // It has the right to write Gadgets, so only the list keeps a tenant from them.
  const rules = [...rulesFor({}), ...presetRules([...targetKinds, { group, plural: 'gadgets' }])];
  await site.controller({
    args: ['--config', config],
    env: { KUBECONFIG: await site.account(rules, { everywhere: true }) },
  });
  const aimedAt = (kind, name, path) =>
    imageRollout(
      name,
      { image: `${repository}:3`, at: path && { path } },
      { target: { apiVersion: `${group}/v1alpha1`, kind, name } },
    );
  await site.create(
    aimedAt('Widget', 'a', 'spec.serviceAccountName'),
    aimedAt('Widget', 'b'),
    aimedAt('Gadget', 'c', 'spec.image'),
  );
  expect((await site.statusOf('a', 'Blocked')).reason).toBe('NotAnImageField');
  expect((await site.statusOf('c', 'Blocked')).reason).toBe('UnknownKind');
  await site.statusOf('b', 'NoPods');
  expect(await site.imageOf('b')).toBe(three.pinned);
  expect((await site.get(`${group}/v1alpha1/Widget`, 'a')).spec.serviceAccountName).toBe('reader');
  expect((await site.get(`${group}/v1alpha1/Gadget`, 'c')).spec).toEqual(spec);
});
