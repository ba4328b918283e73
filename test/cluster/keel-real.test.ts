import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { sandbox, test, until } from '../support/cluster.ts';
import { generatedStatus, keelClient, keelKeys, startCompat, warningOn } from '../support/keel.ts';
import { keelWebhooks } from '../support/keel-webhooks.ts';
import { container, deployment } from '../support/manifests.ts';
import { basic } from '../support/memory-registry.ts';
import { startPeer } from '../support/peers.ts';
import { Site } from '../support/site.ts';

/** The path of Keel's program. */
const program = process.env.LANDFALL_KEEL;

/** Only behind a proxy does Keel listen on loopback alone. Its port is fixed, so there is one test. */
async function startKeel(site) {
  const rules = [
    {
      apiGroups: ['apps'],
      resources: ['deployments', 'statefulsets', 'daemonsets'],
      verbs: ['list', 'get', 'watch', 'update'],
    },
    { apiGroups: ['', 'batch'], resources: ['cronjobs', 'pods', 'nodes'], verbs: ['list', 'get', 'watch'] },
  ];
  const args = ['--no-incluster', '--kubeconfig', await site.account(rules, { everywhere: true })];
  const env = {
    AUTH_MODE: 'external-proxy',
    RESTRICTED_NAMESPACE: site.namespace,
    INSECURE_REGISTRY: 'true',
    XDG_DATA_HOME: site.folder,
  };
  const child = startPeer(site, 'keel', program, args, env);
  await until('Keel', () => fetch('http://127.0.0.1:9300/healthz'));
  return { child, ...keelClient('http://127.0.0.1:9300', { 'x-forwarded-user': 'ann' }) };
}

/** Keel lists every workload's pods for each poll, and would not keep up with more than its first. */
const once = { trigger: 'poll', pollSchedule: '@every 1h' };

const tags = [
  '1.0.0',
  '1.0.1',
  '1.1.0',
  '1.2',
  '1.3.0-rc.1',
  '1.0.0-alpine',
  '1.1.0-alpine',
  '2.0.0',
  'latest',
  'b-9',
  'b-10',
];

// biome-ignore format: a table
const workloads = {
  patch: ['1.0.0', { policy: 'patch', ...once }],
  minor: ['1.0.0', { policy: 'minor', ...once }],
  flavour: ['1.0.0-alpine', { policy: 'major', ...once }],
  early: ['1.0.0', { policy: 'minor', matchPreRelease: false, ...once }],
  latest: ['latest', { policy: 'patch', ...once }],
  force: ['1.0.0', { policy: 'force', ...once }],
  glob: ['b-10', { policy: 'glob:b-*', ...once }],
  labels: ['1.0.0', { policy: 'patch', ...once }, { policy: 'major', initContainers: true }],
  init: ['1.0.0', { policy: 'patch', initContainers: true, monitorContainers: 'init', ...once }, { monitorContainers: 'app' }],
  pushed: ['1.0.0', { policy: 'minor' }],
  voted: ['1.0.0', { policy: 'minor', approvals: 5 }, { approvals: 1 }],
};

/** Each has a repository of its own, as Keel lets one workload's poll move another. */
async function createWorkloads(site) {
  for (const [name, [tag, annotations, labels = {}]] of Object.entries(workloads)) {
    await Promise.all(tags.map((one) => site.push(site.image(`${name}:${one}`), one)));
    const image = site.image(`${name}:${tag}`);
    const pod = { initContainers: [{ name: 'init', image }], containers: [container('app', image)] };
    const metadata = { annotations: keelKeys(annotations), labels: keelKeys(labels) };
    await site.create(deployment(name, image, { replicas: 0, pod, metadata }));
  }
}

async function tagsIn(site) {
  const tagOf = ({ image }) => image.split('@')[0].split(':').at(-1);
  return (await site.list('Deployment')).map(({ metadata, spec: { template } }) =>
    [metadata.name, tagOf(template.spec.initContainers[0]), tagOf(template.spec.containers[0])].join(' '),
  );
}

async function pushAndVote(site, tool) {
  await until('the last poll', async () => (await site.imageOf('patch')).endsWith(':1.0.1'), 300_000);
  for (const name of ['pushed', 'voted']) await tool.push(site.image(name), '1.1.0');
  const [{ identifier }] = await until('the approval', async () => (await tool.approvals())[0] && tool.approvals());
  const approval = await tool.vote(identifier, 'ann');
  await until('the write', async () => (await site.imageOf('voted')).includes(':1.1.0'));
  const { provider, message, currentVersion, newVersion, votesRequired, votesReceived, voters } = approval;
  const shown = { identifier, provider, message, currentVersion, newVersion, votesRequired, votesReceived };
  return [
    JSON.stringify(shown).replaceAll(site.namespace, 'NAMESPACE'),
    Object.keys(voters),
    Object.keys(approval).sort(),
  ];
}

async function statusesOf(tool, login) {
  const send = async ([route, body]) => {
    const [sender, event = ''] = route.split(' ');
    return (await tool.post(`/v1/webhooks/${sender}`, body, { ...login, 'x-github-event': event })).status;
  };
  return Promise.all(keelWebhooks.map(send));
}

test.skipIf(!program)(
  'Keel and Landfall make the same choices, and each takes over from the other',
  { timeout: 600_000 },
  async ({ site }) => {
    const theirs = await Site.open(sandbox);
    site.onClose(() => theirs.close());
    await Promise.all([site, theirs].map(createWorkloads));
    const [landfall, keel] = await Promise.all([startCompat(site), startKeel(theirs)]);
    expect(await pushAndVote(site, landfall)).toEqual(await pushAndVote(theirs, keel));
    const login = { authorization: basic('admin:the-keel-password'), 'x-forwarded-user': 'ann' };
    expect(await statusesOf(landfall, login)).toEqual(await statusesOf(keel, login));
    await expect
      .poll(async () => [await tagsIn(site), await tagsIn(theirs)].map(String), { timeout: 30_000 })
      .toSatisfy(([a, b]) => a === b);

    // The swap writes nothing. This Keel is no workload, so only its next write gives it away.
    const generations = async () => (await theirs.list('Deployment')).map(({ metadata }) => metadata.generation);
    const before = await generations();
    await startCompat(theirs);
    for (const name of Object.keys(workloads)) await generatedStatus(theirs, `${name}-keel`, 'NoPods');
    expect(await generations()).toEqual(before);
    // Keel's record of a write has whole seconds.
    await sleep(1000);
    await keel.push(theirs.image('pushed'), '1.2');
    await warningOn(theirs, 'pushed', 'Keel updated pushed at');
    expect((await theirs.get('ImageRollout', 'pushed-keel')).spec.dryRun).toBe(true);

    // The way back.
    await landfall.controller.stop();
    keel.child.kill('SIGKILL');
    await site.push(site.image('patch:1.0.2'), '1.0.2');
    await startKeel(site);
    await until("Keel's write", async () => (await site.imageOf('patch')).endsWith(':1.0.2'), 300_000);
  },
);
