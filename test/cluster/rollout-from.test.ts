import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { realTest } from '../support/cluster.ts';
import { idleMember, imagesOf, member, pushAll, shop } from '../support/groups.ts';
import { container, deployment, workload } from '../support/manifests.ts';
import { paste } from '../support/paste.ts';
import { run } from '../support/progressive.ts';
import { Site } from '../support/site.ts';

realTest("production gets what staging's pods run, from its own repositories", async ({ site: prod }) => {
  const staging = await Site.open(prod.sandbox);
  prod.onClose(() => staging.close());
  const ran = await pushAll(staging, 'api:dev', 'web:2', 'proxy:7');
  const withProxy = (image: string, proxy: string) => ({
    pod: { containers: [container('app', image), container('proxy', proxy)] },
  });
  const [api, web] = [staging.image('api:dev'), ran['web:2'].pinned];
  const webAt = (image: string, proxy: string, more = {}) =>
    member('web', image, { ...withProxy(image, proxy), ...more });
  await staging.create(idleMember('report', api, 'CronJob'), deployment('idle', api, { replicas: 0 }));
  await staging.create(deployment('stuck', api, { pod: { nodeSelector: { none: 'such' } } }));
  await Promise.all([staging.run(member('api', api)), staging.run(webAt(web, staging.image('proxy:7')))]);
  // The tag moves on, and no pod has run that.
  await staging.push(api, 'never ran');
  // Production pulls the API from a mirror, whose own tag is another image, and the web server from one that is empty.
  const mirror = prod.image('api');
  const { digest: tagInMirror } = await prod.push(`${mirror}:dev`, 'older');
  const old = [`${mirror}:1`, prod.image('web:1'), staging.image('proxy:6')];
  await prod.create(
    idleMember('api', old[0]),
    idleMember('report', old[0], 'CronJob'),
    webAt(old[1], old[2], { replicas: 0 }),
  );
  await prod.create(...['idle', 'stuck', 'only-here'].map((name) => deployment(name, old[0], { replicas: 0 })));
  const promote = (...args: string[]) => run(prod, 'rollout', ...args, '--from', staging.namespace);

  const refusals = await Promise.all(['idle', 'stuck', 'only-here'].map((name) => promote(`deploy/${name}`)));
  expect(refusals).toMatchObject([
    { code: 4, phase: 'Blocked', reason: 'AwaitingUpstream', cause: expect.stringContaining('no pod runs app') },
    { code: 4, reason: 'AwaitingUpstream', cause: expect.stringContaining('is not Ready') },
    { code: 4, reason: 'TargetNotFound', cause: expect.stringContaining(`namespace ${staging.namespace}`) },
  ]);

  const config = parse(readFileSync(prod.sandbox.kubeconfig, 'utf8'));
  const kubeconfig = join(prod.folder, 'two-contexts');
  writeFileSync(
    kubeconfig,
    JSON.stringify({ ...config, contexts: [...config.contexts, { ...config.contexts[0], name: 'staging' }] }),
  );
  const elsewhere = ['--kubeconfig', kubeconfig, '-n', prod.namespace, '--from-context', 'staging'];
  expect(await promote('deploy/web', '-c', 'proxy', ...elsewhere)).toMatchObject({ code: 0 });
  const containers = async () =>
    (await prod.get('Deployment', 'web')).spec.template.spec.containers.map(({ image }) => image);
  expect(await containers()).toEqual([old[1], ran['proxy:7'].pinned]);

  const refused = await promote(...shop);
  expect(refused).toMatchObject({ code: 4, reason: 'DigestNotFound' });
  for (const lacking of ['api', 'web']) expect(refused.cause).toContain(prod.image(lacking));
  expect(await imagesOf(prod, 'api', 'web')).toEqual(old.slice(0, 2));
  expect((await paste(prod, refused.fix, 'crane')).code).toBe(0);
  expect((await prod.landfall('resolve', `${mirror}:dev`)).stdout).toContain(tagInMirror);
  await prod.create(workload('CronJob', 'migrate', old[0], { suspend: true, main: { command: ['cat', '/version'] } }));
  expect(await promote(...shop, '--before', 'migrate')).toMatchObject({ code: 0 });
  const [job] = await prod.list('Job');
  expect(await prod.kubectl('logs', `job/${job.metadata.name}`)).toContain('api:dev');
  const promoted = `${mirror}:dev@${ran['api:dev'].digest}`;
  expect([await prod.imageOf('api'), await prod.imageOf('report', 'CronJob')]).toEqual([promoted, promoted]);
  expect(await containers()).toEqual([`${prod.image('web:2')}@${ran['web:2'].digest}`, ran['proxy:7'].pinned]);
});
