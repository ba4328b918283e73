import { until } from '../../sandbox/exec.ts';
import { keelHelmRules } from '../../src/compat/keel/feature.ts';
import { rulesFor } from '../../src/controller/features.ts';
import { basic } from './memory-registry.ts';

export const keelLogin = { BASIC_AUTH_USER: 'admin', BASIC_AUTH_PASSWORD: 'the-keel-password' };

/** `{policy: 'minor'}` as `{'keel.sh/policy': 'minor'}`. */
export const keelKeys = (keys) =>
  Object.fromEntries(Object.entries(keys).map(([key, value]) => [`keel.sh/${key}`, String(value)]));

export const everySecond = { trigger: 'poll', pollSchedule: '@every 1s' };

/** Requests to a port of Keel's, with the login unless `headers` are given. */
export function keelClient(url: string, usual = { authorization: basic('admin:the-keel-password') }) {
  const post = (path: string, body, headers = usual) =>
    fetch(`${url}${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
  return {
    post,
    push: async (name: string, tag: string) => (await post('/v1/webhooks/native', { name, tag })).status,
    approvals: async () => (await fetch(`${url}/v1/approvals`, { headers: usual })).json(),
    vote: async (identifier: string, voter: string, action?: string) =>
      (await post('/v1/approvals', { identifier, voter, action })).json(),
  };
}

/** A controller with `--compat keel` and its least rights. */
export async function startCompat(
  site,
  { address = '127.0.0.1:0', helm = false, enable = [], env = {}, says = 'controller started' } = {},
) {
  const rules = [...rulesFor({ compat: ['keel'], enable }), ...(helm ? keelHelmRules : [])];
  const args = ['--compat', 'keel', '--keel-address', address, ...(helm ? ['--keel-helm'] : [])];
  const controller = site.start(
    ['controller', '-n', site.namespace, ...args, ...enable.flatMap((name) => ['--enable', name])],
    {
      env: { KUBECONFIG: await site.account(rules, { everywhere: true }), ...keelLogin, ...env },
    },
  );
  await controller.says(says);
  const { port } = JSON.parse(
    controller.output.stderr.split('\n').find((line) => line.includes("serving Keel's port")),
  );
  return { controller, port, ...keelClient(`http://${address.split(':')[0]}:${port}`) };
}

export function hasImage(site, name: string, image: string, kind = 'Deployment') {
  return until(`${name} to have ${image}`, async () => {
    const has = await site.imageOf(name, kind);
    if (has !== image) throw new Error(has);
    return true;
  });
}

/** Waits for a generated rollout to exist, and then for its status. */
export async function generatedStatus(site, name: string, check) {
  await until(`ImageRollout ${name}`, () => site.get('ImageRollout', name));
  return site.statusOf(name, check);
}

export function warningOn(site, name: string, text: string) {
  return until(`an Event on ${name} with "${text}"`, async () =>
    (await site.list('Event')).find(
      ({ involvedObject, message }) => involvedObject.name === name && message.includes(text),
    ),
  );
}
