import { createServer } from 'node:https';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { listenOnLoopback } from '../../sandbox/exec.ts';
import { selfSigned } from '../../src/features/receivers/self-signed.ts';
import { runCli } from '../support/cli.ts';
import { scratch } from '../support/lookups.ts';

// The built CLI with kubeconfigs as tools write them. The sandbox takes only tokens, so the server is a stand-in.

test('logs in with a client certificate from a file or a plugin, and checks the server by its name', async () => {
  const [identity, client] = [selfSigned('api.test'), selfSigned('person')];
  const empty = JSON.stringify({ metadata: {}, items: [] });
  const server = createServer({ ...identity, ca: client.cert, requestCert: true }, (_request, response) =>
    response.end(empty),
  );
  const port = await listenOnLoopback(server);
  onTestFinished(() => void server.close().closeAllConnections());
  const { write } = scratch();
  const statusWith = async (cluster, user) => {
    const kubeconfig = stringify({
      'current-context': 'it',
      clusters: [{ name: 'it', cluster: { server: `https://127.0.0.1:${port}`, ...cluster } }],
      users: [{ name: 'it', user }],
      contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    });
    const { code, stderr } = await runCli(['status', '--kubeconfig', write('config', kubeconfig)]);
    return code === 0 ? 'works' : stderr;
  };
  const trusted = { 'certificate-authority-data': btoa(identity.cert) };
  const named = { ...trusted, 'tls-server-name': 'api.test' };
  const certificate = { 'client-certificate-data': btoa(client.cert), 'client-key': write('key.pem', client.key) };
  const apiVersion = 'client.authentication.k8s.io/v1';
  const status = { clientCertificateData: client.cert, clientKeyData: client.key };
  const exec = { apiVersion, command: 'cat', args: [write('answer', { apiVersion, kind: 'ExecCredential', status })] };

  expect(await statusWith(named, certificate)).toBe('works');
  expect(await statusWith(named, { exec })).toBe('works');
  expect(await statusWith({ 'insecure-skip-tls-verify': true }, certificate)).toBe('works');
  expect(await statusWith(trusted, certificate)).toMatch(/^ClusterUnreachable/);
  expect(await statusWith({ 'tls-server-name': 'api.test' }, certificate)).toMatch(/^ClusterUnreachable/);
  expect(await statusWith(named, {})).toMatch(/^ClusterUnreachable/);
  expect(await statusWith(named, { ...certificate, 'client-certificate-data': btoa('nonsense') })).toMatch(
    /^ClusterUnreachable/,
  );
});
