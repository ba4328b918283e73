import { createServer as createProxy } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { listenOnLoopback } from '../../sandbox/exec.ts';
import { runCli, sealedEnv } from '../support/cli.ts';
import { googleFederation, serveEntra, service } from '../support/clouds.ts';
import { scratch } from '../support/lookups.ts';
import { memoryRegistry, wantsLogin } from '../support/memory-registry.ts';
import { serve } from '../support/servers.ts';

// The built CLI with each cloud's real SDK. The clouds' services are local stand-ins, and metadata look-ups are off.

const podToken = 'the-service-account-token';
const inAnHour = () => new Date(Date.now() + 3_600_000);

async function cloudRegistry(host: string, login: string) {
  const registry = await memoryRegistry();
  onTestFinished(registry.close);
  const { folder, write } = scratch();
  const { digest } = registry.push('1');
  registry.fault = wantsLogin(login);
  const config = write('config.yaml', { registries: [{ host, url: registry.url }] });
  const resolve = async (env) =>
    (await runCli(['resolve', `${host}/shop/api:1`, '--config', config, '-o', 'json'], { env })).json;
  return { registry, folder, write, digest, resolve, tokenFile: write('token', podToken) };
}

test('ECR: through IRSA, Pod Identity or a profile, and not at all for a public image', async () => {
  const { registry, write, digest, resolve, tokenFile } = await cloudRegistry(
    '123456789012.dkr.ecr.eu-west-1.amazonaws.com',
    'AWS:pass',
  );
  const keys = { AccessKeyId: 'KEY', SecretAccessKey: 'secret', Expiration: inAnHour().toISOString() };
  const xml = Object.entries({ ...keys, SessionToken: 'session' }).map(
    ([name, value]) => `<${name}>${value}</${name}>`,
  );
  using aws = await serve(
    service(({ url, headers, form }) => {
      if (url === '/pod-identity') return headers.authorization === podToken && { ...keys, Token: 'session' };
      if (form.WebIdentityToken === podToken) {
        return `<R><AssumeRoleWithWebIdentityResult><Credentials>${xml.join('')}</Credentials></AssumeRoleWithWebIdentityResult></R>`;
      }
      const authorizationData = [{ authorizationToken: btoa('AWS:pass'), expiresAt: inAnHour().getTime() / 1000 }];
      return /Credential=KEY\/[0-9]+\/eu-west-1\/ecr\//.test(headers.authorization) && { authorizationData };
    }),
  );
  const profiles = write('credentials', '[work]\naws_access_key_id = KEY\naws_secret_access_key = secret\n');
  const identities = [
    { AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/landfall', AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile },
    {
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${aws.url}/pod-identity`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: tokenFile,
    },
    { AWS_PROFILE: 'work', AWS_SHARED_CREDENTIALS_FILE: profiles },
  ];
  const as = (identity) => resolve({ AWS_ENDPOINT_URL: aws.url, ...identity });
  for (const result of await Promise.all(identities.map(as)))
    expect(result).toMatchObject({ digest, lookupLogin: 'the AWS identity' });
  expect((await as({})).cause).toMatch(/the AWS identity \(.*credentials/i);
  [registry.fault, aws.requests.length] = [undefined, 0];
  expect([(await as(identities[0])).lookupLogin, aws.requests]).toEqual(['no login', []]);
});

test('ACR: through workload identity or the az command, then the exchange', async () => {
  const { registry, folder, write, digest, resolve, tokenFile } = await cloudRegistry(
    'shop.azurecr.io',
    '00000000-0000-0000-0000-000000000000:refresh',
  );
  const guard = registry.fault;
  const exchange = service(
    ({ form }) => form.access_token === 'entra' && form.service === 'shop.azurecr.io' && { refresh_token: 'refresh' },
  );
  registry.fault = (request, response) => (request.url === '/oauth2/exchange' ? exchange : guard)(request, response);
  using entra = await serveEntra(
    write,
    (form) => form.client_assertion === podToken && form.scope.includes('containerregistry.azure.net') && 'entra',
  );
  write(
    'az',
    `#!/bin/sh\necho '${JSON.stringify({ accessToken: 'entra', expires_on: Math.floor(inAnHour().getTime() / 1000) })}'\n`,
  );
  const inPod = {
    ...{ AZURE_CLIENT_ID: 'client', AZURE_TENANT_ID: 'tenant', AZURE_FEDERATED_TOKEN_FILE: tokenFile },
    ...entra.env,
  };
  // This leaves managed identity, and so the metadata service, out of the SDK's chain.
  const onLaptop = { AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential', PATH: `${folder}:${sealedEnv.PATH}` };
  for (const result of await Promise.all([inPod, onLaptop].map(resolve))) {
    expect(result).toMatchObject({ digest, lookupLogin: 'the Azure identity' });
  }
});

test('Artifact Registry: through workload identity federation, also behind a proxy', async () => {
  const host = 'europe-west1-docker.pkg.dev';
  const { registry, write, digest, resolve, tokenFile } = await cloudRegistry(host, 'oauth2accesstoken:access');
  using sts = await serve(
    service(({ form }) => form.subject_token === podToken && { access_token: 'access', expires_in: 3600 }),
  );
  const as = (file: string) => ({
    GOOGLE_APPLICATION_CREDENTIALS: write(`${file.length}.json`, googleFederation(sts.url, file)),
  });
  const [right, wrong] = await Promise.all(
    [tokenFile, write('other-token', 'expired')].map((file) => resolve(as(file))),
  );
  expect(right).toMatchObject({ digest, lookupLogin: 'the Google identity' });
  expect(wrong.cause).toMatch(/the Google identity \(.*invalid_grant/);

  const carried = new Set();
  const proxy = createProxy((request, response) => {
    const url = new URL(request.url);
    carried.add(url.host);
    registry.handle(Object.assign(request, { url: url.pathname }), response);
  }).on('connect', ({ url }, socket) => {
    carried.add(url);
    const upstream = connect(Number(new URL(sts.url).port), '127.0.0.1').on('error', () => socket.destroy());
    socket.on('error', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(upstream).pipe(socket);
  });
  const address = `http://127.0.0.1:${await listenOnLoopback(proxy)}`;
  onTestFinished(() => void proxy.close().closeAllConnections());
  write('config.yaml', { registries: [{ host, url: 'http://registry.test' }] });
  expect(await resolve({ ...as(tokenFile), HTTP_PROXY: address, HTTPS_PROXY: address })).toMatchObject({ digest });
  expect(carried).toEqual(new Set(['registry.test', new URL(sts.url).host]));
});
