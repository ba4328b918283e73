import { createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { loadConnection } from '../../src/clients/kube/kubeconfig.ts';
import { createServices } from '../../src/clients/services.ts';
import { runController } from '../../src/controller/controller.ts';
import { rulesFor } from '../../src/controller/features.ts';
import { test, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { serve } from '../support/servers.ts';

const secret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
const eventsOf = async (site, reason) => (await site.list('Event')).filter((event) => event.reason === reason);

/** Takes posts to `/NAME/hush`. `answers` may give, by name, what the next ones are answered with. */
async function receiverFor(site, answers = {}) {
  const taken = {};
  const server = await serve(async (request, response) => {
    const [name, body] = [request.url.split('/')[1], String(Buffer.concat(await request.toArray()))];
    const status = answers[name]?.shift() ?? 200;
    if (status === 200) taken[name] = [...(taken[name] ?? []), { headers: request.headers, body }];
    response.writeHead(status, { location: '/elsewhere/hush' }).end(`No such hook: ${request.url}`);
  });
  site.onClose(server.close);
  return { taken, urlOf: (name) => `${server.url}/${name}/hush` };
}

test('each change of outcome is told once and in order, signed, with text kept as text', async ({ site }) => {
  const { taken, urlOf } = await receiverFor(site, { hook: [503] });
  const key = Buffer.from('a key of the receiver');
  await site.push(site.image('api:dev'), 'one');
  await site.create(
    secret('slack', { url: `${urlOf('slack')}\n` }),
    secret('hook', { url: urlOf('hook'), secret: `whsec_${key.toString('base64')}` }),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'landfall-pause' }, data: { reason: '<!channel> R&D' } },
    deployment('api', site.image('api:old'), { replicas: 0 }),
    imageRollout('api', site.image('api:dev'), {
      notify: [
        { type: 'Slack', secretRef: { name: 'slack' }, phases: ['Waiting'] },
        { type: 'Webhook', secretRef: { name: 'hook' } },
      ],
    }),
  );
  const controller = await site.controller();
  await site.statusOf('api', 'Waiting');
  await site.kubectl('delete', 'configmap', 'landfall-pause');
  await until('three notices', async () => (await eventsOf(site, 'Notified')).length === 3);
  await controller.stop('SIGKILL');

  await site.controller();
  const { pinned } = await site.push(site.image('api:dev'), 'two');
  await until('the last notice', () => taken.hook.at(-1).body.includes(pinned));
  const notices = taken.hook.map(({ body }) => JSON.parse(body).data);
  expect(notices.map(({ reason }) => reason)).toEqual(['Paused', 'NoPods', 'NoPods']);
  expect(notices[2]).toMatchObject({ namespace: site.namespace, name: 'api', changes: [{ to: pinned }] });
  for (const { headers, body } of taken.hook) {
    const signed = createHmac('sha256', key).update(`${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`);
    expect(headers['webhook-signature']).toBe(`v1,${signed.digest('base64')}`);
  }
  expect(taken.slack.map(({ body }) => JSON.parse(body))).toMatchObject([
    { mrkdwn: false, text: expect.stringContaining('All rollouts are paused: &lt;!channel&gt; R&amp;D.') },
  ]);
});

test('a notifier that fails says why, holds nothing up, and shows its URL and secret nowhere', async ({ site }) => {
  const { taken, urlOf } = await receiverFor(site, { revoked: [404], moved: [307] });
  const rows = {
    revoked: [{ url: urlOf('revoked'), secret: 'hush' }, 'It answered 404.'],
    moved: [{ url: urlOf('moved'), secret: 'hush' }, 'It answered 307.'],
    schemeless: [{ url: urlOf('schemeless').replace('http://', ''), secret: 'hush' }, 'is no HTTP URL'],
    unsigned: [{ url: urlOf('unsigned') }, 'no secret to sign with'],
    garbled: [{ url: urlOf('garbled'), secret: 'whsec_hush!' }, 'is not base64'],
    sound: [{ url: urlOf('sound'), secret: 'hush' }, 'Sent NoPods'],
  };
  const names = Object.keys(rows);
  const { pinned } = await site.push(site.image('api:dev'), 'one');
  await site.create(
    ...names.map((name) => secret(name, rows[name][0])),
    deployment('api', site.image('api:old'), { replicas: 0 }),
    imageRollout('api', site.image('api:dev'), {
      notify: names.map((name) => ({ type: 'Webhook', secretRef: { name } })),
    }),
  );
  const { output } = await site.controller({ args: ['--log-level', 'debug', '--metrics-address', '127.0.0.1:0'] });
  const events = await until('an Event for each', async () => {
    const found = (await site.list('Event')).filter(({ reason }) => reason.startsWith('Notifi'));
    return found.length === names.length && found;
  });
  for (const name of names)
    expect(events.find(({ message }) => message.includes(`(Secret ${name})`)).message).toContain(rows[name][1]);
  expect([Object.keys(taken), await site.imageOf('api')]).toEqual([['sound'], pinned]);

  const metrics = await (await fetch(`http://127.0.0.1:${/"port":(\d+)/.exec(output.stderr)[1]}/metrics`)).text();
  expect(metrics).toContain('landfall_notifications_total{type="Webhook",result="failed"} 5');
  expect(output.stderr).toContain('notification failed');
  const shown = JSON.stringify([
    await site.list('Event'),
    await site.list('ImageRollout'),
    output,
    metrics,
    taken.sound[0].body,
  ]);
  expect(shown).not.toMatch(/hush|No such hook/);
});

test("in a cluster, loopback is open to the administrator's notifiers and shut to a tenant's", async ({ site }) => {
  const { taken, urlOf } = await receiverFor(site);
  const adminNotifier = (name, more) => {
    writeFileSync(join(site.folder, name), urlOf(name));
    return { name, type: 'Slack', urlFile: join(site.folder, name), ...more };
  };
  const config = { notify: [adminNotifier('ops'), adminNotifier('others', { namespaces: ['other'] })] };
  await site.create(
    secret('own', { url: urlOf('own') }),
    imageRollout('api', site.image('api:dev'), { notify: [{ type: 'Slack', secretRef: { name: 'own' } }] }),
  );
  const api = new KubeApi(await loadConnection({ kubeconfig: await site.account(rulesFor({}), { everywhere: true }) }));
  const services = createServices({ actor: 'controller', config, inCluster: true });
  const stop = new AbortController();
  const running = runController(api, services, { namespace: site.namespace }, stop.signal);
  const refusal = await until('the refusal', async () => (await eventsOf(site, 'NotificationFailed'))[0]).finally(() =>
    stop.abort(),
  );
  await running;
  expect(refusal.message).toContain('loopback or link-local');
  expect(Object.keys(taken)).toEqual(['ops']);
});
