import { createServer } from 'node:http';
import { expect } from 'vitest';
import { gatewayAddress } from '../../sandbox/cluster/layout.ts';
import { listenOnLoopback } from '../../sandbox/exec.ts';
import { diagnosePull } from '../../src/model/diagnose/pull-error.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { failingImages } from '../support/failing-registry.ts';
import { pullSecret, workload } from '../support/manifests.ts';
import { privateNetwork } from '../support/private-network.ts';
import { startRuntime } from '../support/runtimes.ts';

/** The reason and cause that are right, and the faults that they are right for. */
const causes: [RegExp, ...string[]][] = [
  [/^TagNotFound/, 'a missing tag', 'a missing repository'],
  [/^DigestNotFound/, 'a missing digest'],
  [/^NotAManifest/, "a config's digest"],
  [/^PlatformMissing/, 'another platform'],
  [/^PullSecretMissing/, '403', 'Basic', 'a token without the right', '401 for a token', '403 for a token'],
  [/^PullDenied.*is malformed/, 'a malformed Secret'],
  [/^RateLimited/, '429', '429 for a layer', '429 for a token'],
  [/^RegistryUnreachable.*an error of its own \(50/, '500', '502', '503', '504', '503 for a layer', '500 for a token'],
  [/^RegistryUnreachable.*proxy/, '407', 'a proxy that refuses'],
  [/^RegistryUnreachable.*web page/, 'a web page', 'a token service that answers with a web page'],
  [
    /^RegistryUnreachable.*(broke off|connection reset)/,
    'a closed connection',
    'a reset connection',
    'a layer that is cut short',
  ],
  [/^RegistryUnreachable.*cannot reach/, 'a redirect loop', 'a silent server', 'a closed port'],
  [/^RegistryUnreachable.*cannot look up/, 'an unknown name'],
  [/^RegistryUnreachable.*mirror, the registry does not have it/, 'a mirror that lacks it'],
  [/^RegistryUnreachable.*does not trust/, 'an unknown CA'],
  [/^RegistryUnreachable.*has expired/, 'an expired certificate'],
  [/^RegistryUnreachable.*for another name/, 'a certificate for another name'],
  [/^RegistryUnreachable.*plain HTTP/, 'plain HTTP'],
  [/^ImagePullFailing.*not all of its parts/, 'a missing child', 'a missing config', 'a missing layer'],
  [/^ImagePullFailing.*download was forbidden/, '403 for a layer'],
  [/^ImagePullFailing.*registry's policy/, '412'],
  [/^ImagePullFailing.*node's policy/, 'a blocked registry'],
  [/^ImagePullFailing.*does not match its digest/, 'an altered layer'],
  [/^ImagePullFailing.*damaged/, 'a layer that is no archive', 'a config for other layers'],
  [/^ImagePullFailing.*artifact/, 'a Helm chart'],
  [/^ImagePullFailing.*schema 1/, 'schema 1'],
  [/^ImagePullFailing.*policy is Never/, 'the policy Never'],
  [/^ImagePullFailing.*the node reported: .*\b40[024]\b/, '400', '402', '404 for a token'],
  [/^InvalidReference/, 'a name in capitals', 'a short name'],
  [/^SignatureInvalid/, 'no signature'],
];

function expectRightCauses(problems: [string, { reason: string; cause: string }][]) {
  expect(problems.length).toBeGreaterThan(40);
  const isRight = ([fault, { reason, cause }]) =>
    causes.find((row) => row.includes(fault))[0].test(`${reason} ${cause}`);
  expect(problems.filter((problem) => !isRight(problem))).toEqual([]);
}

realTest('check names the true cause of each way that a pull fails on a node', async ({ site }) => {
  const listen = async (server) => {
    const port = await listenOnLoopback(server);
    site.onClose(() => void server.close());
    site.onClose(await site.sandbox.bridge(port));
    return port;
  };
  const { 'schema 1': _stillRead, ...images } = await failingImages({ listen, host: gatewayAddress });
  const malformed = JSON.stringify({ auths: { 'registry.example.com': { auth: 'bm8gY29sb24=' } } });
  await site.create({ ...pullSecret('malformed', ''), stringData: { '.dockerconfigjson': malformed } });
  const pods = [
    ...Object.entries(images).map(([fault, image]) => ({ fault, image })),
    { fault: 'a name in capitals', image: site.image('API:1') },
    { fault: 'the policy Never', image: site.image('api:1'), main: { imagePullPolicy: 'Never' } },
    { fault: 'a malformed Secret', image: site.image('api:1'), pod: { imagePullSecrets: [{ name: 'malformed' }] } },
  ];
  // With the node's network, a pod costs the tests beside this one less.
  await site.create(
    ...pods.map(({ image, main, pod }, at) =>
      workload('Pod', `p${at}`, image, { main, pod: { ...pod, hostNetwork: true } }),
    ),
  );
  const hasFailed = ({ status }) => status.containerStatuses?.[0].state.waiting.message;
  await until('every pull to fail', async () => (await site.list('Pod')).every(hasFailed), 180_000, 1000);

  const chart = `p${pods.findIndex(({ fault }) => fault === 'a Helm chart')}`;
  const failsAgain = async () => /unpacking/.test(hasFailed(await site.get('Pod', chart)));
  await until("the kubelet's second try, which fails in other words", failsAgain, 180_000, 1000);

  const { items } = (await site.landfall('check', '-o', 'json')).json;
  expectRightCauses(pods.map(({ fault }, at) => [fault, items.find(({ name }) => name === `p${at}`)]));
});

const runtimes = { containerd: process.env.LANDFALL_CONTAINERD_2, crio: process.env.LANDFALL_CRIO };

test.for(['containerd', 'crio'] as const)("the causes are as true in %s's own words", async (name, { site, skip }) => {
  skip(!runtimes[name]);
  const host = 'registry.company.test';
  using network = await privateNetwork({ hosts: [host] });
  // Both take a chart for an artifact to mount, and pull it.
  const { 'a Helm chart': _pulled, ...images } = await failingImages({ listen: network.serve, host });
  const [registry] = images['a missing tag'].split('/');
  const proxy = createServer().on('connect', (_request, socket) => socket.end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  const env = { HTTPS_PROXY: `http://127.0.0.1:${await network.serve(proxy)}`, NO_PROXY: `${host},.invalid` };
  Object.assign(images, { 'an unknown name': 'registry.invalid/r0:1', 'a proxy that refuses': 'proxied.test/r0:1' });
  if (name === 'crio') {
    Object.assign(images, { 'a short name': 'api:1', 'a blocked registry': 'blocked.invalid/r0:1' });
    Object.assign(images, { 'no signature': `${registry}/r0:1`, 'a mirror that lacks it': 'mirrored.invalid/r0:2' });
    // It still reads the one, and does not look among blobs for the other.
    for (const fault of ['schema 1', "a config's digest"]) delete images[fault];
  }
  const { service, stop } = await startRuntime(name, runtimes[name], network, { folder: site.folder, registry, env });
  site.onClose(stop);

  const problemOf = async ([fault, image]) => {
    const { message } = await service
      .pull({ image, namespace: 'shop' }, AbortSignal.timeout(120_000))
      .catch((error) => error);
    return [fault, diagnosePull({ image, message, secrets: [], namespace: 'shop' }).problem];
  };
  expectRightCauses(await Promise.all(Object.entries(images).map(problemOf)));
});
