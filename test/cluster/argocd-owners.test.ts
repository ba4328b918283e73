import { expect } from 'vitest';
import { ArgoCd, kustomizeFiles, manifestFiles, usualChart } from '../support/argocd/index.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { pasted } from '../support/paste.ts';

const idle = { replicas: 0 };
const forApplication = (name, image, spec = {}) =>
  imageRollout(name, image, { target: { kind: 'Application', name }, ...spec });

realTest('an ApplicationSet, Kustomize and a blob pinned in Git: the printed fixes end Verified', async ({ site }) => {
  const [argo, repository] = [await ArgoCd.start(site), site.image('api')];
  const { config: blob, pinned } = await site.push(`${repository}:dev`, 'good');
  const files = (images) => kustomizeFiles('api', [deployment('api', `${repository}:dev`)], { images });
  const { origin, source } = await argo.repository(files([]));
  const destination = await argo.remote('production');
  await argo.deploy(argo.applicationSet('shop', argo.application('api', source('api'), { destination })));
  const [controller] = await Promise.all([site.controller({ enable: ['argocd'] }), site.ready('api')]);
  origin.commit(files([{ name: repository, digest: blob }]));
  await argo.refresh('api');
  await site.create(forApplication('api', repository, { prePull: { nodes: 'Eligible' } }));

  const untagged = await site.statusOf('api', 'Blocked');
  expect(untagged).toMatchObject({ reason: 'InvalidReference', fix: expect.stringContaining(`${repository}:dev`) });
  await site.patch('ImageRollout', 'api', {
    spec: { images: [{ name: 'app', image: untagged.fix.split(' ').at(-1) }] },
  });

  const owned = await site.statusOf('api', ({ reason }) => reason === 'WriteWouldBeReverted');
  expect(owned).toMatchObject({ phase: 'Blocked', cause: expect.stringContaining('ApplicationSet shop') });
  expect((await argo.get('api')).spec.source.kustomize).toBeUndefined();
  const check = await until('the pull to fail', async () => {
    const [item] = (await site.landfall('check', 'app/api', '-o', 'json')).json.items;
    return item.verdict === 'Failing' && item;
  });
  expect(check).toMatchObject({ reason: 'NotAManifest', cause: expect.stringContaining('blob') });
  await pasted(site, owned.fix);

  const { warnings } = await site.statusOf('api', 'Verified');
  expect(warnings).toMatchObject([
    { reason: 'NotAManifest', cause: expect.stringMatching(/previous image.*blob/) },
    { reason: 'PullerRefused', cause: expect.stringContaining('may make no pod') },
  ]);
  expect(await site.versions('api')).toEqual(['good']);
  await argo.refresh('api');
  const { metadata, spec } = await site.get('Deployment', 'api');
  expect([metadata.generation, spec.template.spec.containers[0].image]).toEqual([3, pinned]);
  const events = await site.list('Event');
  expect(events.filter(({ involvedObject: { kind, name } }) => kind === 'Pod' && !name.startsWith('api-'))).toEqual([]);
  expect(events.filter(({ reason }) => reason === 'Verified')).toHaveLength(1);
  expect(controller.output.stderr).not.toContain('repo-password');
});

test('a write that is undone names the other writer, and is not made again', async ({ site }) => {
  const argo = await ArgoCd.start(site);
  const names = ['forced', 'edited', 'committed'];
  const pushed = await Promise.all(names.map((name) => site.push(site.image(`${name}:2`), name)));
  const { origin, source } = await argo.repository(
    Object.assign({}, ...names.map((name) => usualChart(name, name, site.image(name), '1', idle))),
  );
  const [forced, edited, committed] = names.map((name) => argo.application(name, source(name)));
  await argo.deploy(argo.applicationSet('shop', forced), edited, argo.applicationSet('kept', committed));
  await site.controller({ enable: ['argocd'] });
  await site.create(
    forApplication('forced', site.image('forced:2'), { forceLive: true }),
    forApplication('edited', site.image('edited:2')),
    forApplication('committed', site.image('committed:2'), { git: {} }),
  );
  const reverted = (name) => site.statusOf(name, ({ reason }) => reason === 'WriteReverted');
  const first = await reverted('forced');
  expect(first).toMatchObject({ phase: 'Failed', cause: expect.stringMatching(/^ApplicationSet shop put /) });

  await Promise.all([site.statusOf('edited', 'NoPods'), site.statusOf('committed', 'NoPods')]);
  expect(await site.imageOf('committed')).toBe(pushed[2].pinned);
  const helm = { parameters: [{ name: 'image.tag', value: '1', forceString: true }] };
  await site.kubectl('patch', 'app', 'edited', '--type=merge', '-p', JSON.stringify({ spec: { source: { helm } } }));
  const revert = origin.commit({ 'committed/.argocd-source-committed.yaml': null });
  await argo.refresh('committed');
  expect((await reverted('edited')).cause).toMatch(/^Field manager "kubectl-patch" put /);
  expect((await reverted('committed')).cause).toContain(revert.slice(0, 12));

  // Each rollout has looked again once Argo CD has been through its Application again.
  await Promise.all(names.map((name) => argo.refresh(name)));
  expect((await reverted('forced')).attempt.writtenAt).toBe(first.attempt.writtenAt);
  expect((await argo.get('forced')).spec).toEqual(forced.spec);
  expect((await argo.get('edited')).spec.source.helm).toEqual(helm);
  expect(origin.tip()).toBe(revert);
});

test('a self-healing parent refuses the write until it has the printed rule', async ({ site }) => {
  const argo = await ArgoCd.start(site);
  const { pinned } = await site.push(site.image('api:2'), '2');
  const { origin, source } = await argo.repository(usualChart('api', 'api', site.image('api'), '0', idle));
  const helm = { parameters: [{ name: 'image.tag', value: '1' }] };
  origin.commit(manifestFiles('apps', [argo.application('api', source('api', { helm }))]));
  await argo.deploy(argo.application('root', source('apps'), { syncPolicy: { automated: { selfHeal: true } } }));
  await argo.settled('api');
  const images = [{ name: 'api', image: site.image('api:2') }];

  const [refused, forced] = [
    await argo.rollout('api', images),
    await argo.rollout('api', images, { forceLive: true, dryRun: true }),
  ];
  expect(refused).toMatchObject({ phase: 'Blocked', reason: 'WriteWouldBeReverted' });
  expect(refused.cause).toContain('Application root');
  expect(forced.phase).toBe('Planned');
  expect((await argo.get('api')).spec.source.helm).toEqual(helm);

  await pasted(site, refused.fix.replace(/ \(--force-live.*/, ''));
  expect(await argo.rollout('api', images)).toMatchObject({ phase: 'NoPods' });
  await argo.refresh('root');
  await argo.sync('root');
  await argo.refresh('api');
  expect(await site.imageOf('api')).toBe(pinned);
});
