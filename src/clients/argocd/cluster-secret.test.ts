import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { listenOnLoopback } from '../../../sandbox/exec.ts';
import { leaf } from '../../../test/support/certificates.ts';
import { folderOf } from '../../../test/support/files.ts';
import { serve } from '../../../test/support/servers.ts';
import { tenantGuard } from '../http/address.ts';
import { KubeApi } from '../kube/api.ts';
import { presign } from './aws-keys.ts';
import { connectionFromSecret } from './cluster-secret.ts';
import { cloudAuthOf } from './login-programs.ts';

const server = 'https://abc.gr7.eu-west-1.eks.amazonaws.com';
const connect = (config, rules = {}, fields = {}) =>
  connectionFromSecret(
    { name: 'prod', type: 'cluster', fields: { server, config: JSON.stringify(config), ...fields } },
    rules,
  );

afterEach(() => vi.unstubAllEnvs());

test.each([
  [{ bearerToken: 't' }, { authorization: 'Bearer t' }],
  [{ username: 'u', password: 'p' }, { authorization: `Basic ${btoa('u:p')}` }],
  [{ tlsClientConfig: { certData: btoa('CERT'), keyData: btoa('KEY') } }, { cert: 'CERT', key: 'KEY' }],
])('%j logs in as %j', async (config, credential) => {
  expect(await connect(config).login.credential()).toEqual(credential);
});

test('a config that is no JSON object is refused without being shown', () => {
  const secret = { name: 'prod', type: 'cluster', fields: { server, config: '{"bearerToken": "hush' } };
  expect(() => connectionFromSecret(secret)).toThrow(/^Cluster Secret prod needs a URL(?!.*hush)/);
});

test('a request gets the signature that the AWS SDK gave the same one', async () => {
  const call = { endpoint: 'https://sts.eu-west-1.amazonaws.com', region: 'eu-west-1' };
  const url = await presign(
    { ...call, query: { Action: 'GetCallerIdentity' }, headers: { 'x-k8s-aws-id': 'prod' } },
    { accessKeyId: 'AKID', secretAccessKey: 'secret', sessionToken: 'a/b+c=' },
    new Date('2026-01-02T03:04:05Z'),
  );
  expect(new URL(url).searchParams.get('X-Amz-Signature')).toBe(
    '4f7b758bbb5ef65b6de0eff644048d6ebd8fc41cc1665b71eade44b3d0f0012f',
  );
});

test.each([
  { awsAuthConfig: { clusterName: 'prod', roleARN: 'arn:reader' } },
  {
    execProviderConfig: {
      command: 'argocd-k8s-auth',
      args: ['aws', '--cluster-name', 'prod', '--role-arn=arn:reader'],
    },
  },
])('%j assumes the role, and signs a token as it', async (config) => {
  const Credentials = { AccessKeyId: 'ROLE', SecretAccessKey: 's', SessionToken: 't' };
  using sts = await serve((_request, response) =>
    response.end(JSON.stringify({ AssumeRoleResponse: { AssumeRoleResult: { Credentials } } })),
  );
  const variables = {
    ENDPOINT_URL_STS: sts.url,
    ACCESS_KEY_ID: 'OWN',
    SECRET_ACCESS_KEY: 's',
    EC2_METADATA_DISABLED: 'true',
  };
  for (const [name, value] of Object.entries({ ...variables, PROFILE: undefined })) vi.stubEnv(`AWS_${name}`, value);

  const { authorization } = await connect(config, { isAdministrators: true }).login.credential();
  expect(sts.requests[0].url).toMatch(/RoleArn=arn%3Areader.*Credential=OWN%2F/);
  const signed = Buffer.from(authorization.replace('Bearer k8s-aws-v1.', ''), 'base64url').toString();
  expect(signed).toMatch(/GetCallerIdentity.*Credential=ROLE%2F\d+%2Feu-west-1.*SignedHeaders=host%3Bx-k8s-aws-id/);
});

test("a pod's AWS role is taken through the proxy, with the system's CAs", async () => {
  const identity = leaf('sts', { hosts: ['sts.test'] });
  const keys = '<AccessKeyId>POD</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>';
  const result = `<AssumeRoleWithWebIdentityResult><Credentials>${keys}</Credentials></AssumeRoleWithWebIdentityResult>`;
  const sts = createServer(identity, (_request, response) =>
    response.end(`<AssumeRoleWithWebIdentityResponse>${result}</AssumeRoleWithWebIdentityResponse>`),
  );
  const proxy = createProxy().on('connect', (_request, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    sts.emit('connection', socket);
  });
  onTestFinished(() => void proxy.close());
  using folder = folderOf({ token: 'signed', ca: identity.cert });
  for (const name of Object.keys(process.env)) if (/^AWS_|^no_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  const variables = {
    HOME: folder.root,
    HTTPS_PROXY: `127.0.0.1:${await listenOnLoopback(proxy)}`,
    SSL_CERT_FILE: `${folder.root}/ca`,
    AWS_ENDPOINT_URL_STS: 'https://sts.test',
    AWS_ROLE_ARN: 'arn:aws:iam::1:role/landfall',
    AWS_WEB_IDENTITY_TOKEN_FILE: `${folder.root}/token`,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);

  const { login } = connect({ awsAuthConfig: { clusterName: 'prod' } }, { isAdministrators: true });
  const token = (await login.credential()).authorization.replace('Bearer k8s-aws-v1.', '');
  expect(Buffer.from(token, 'base64url').toString()).toContain('Credential=POD%2F');
});

const azure = (more) => ({ cloud: 'azure', serverId: '6dae42f8-4368-4678-94ff-3960e28e3630', ...more });

test.each([
  ['argocd-k8s-auth gcp', {}, { cloud: 'google' }],
  ['/usr/bin/gke-gcloud-auth-plugin', { GOOGLE_APPLICATION_CREDENTIALS: '/key' }, { cloud: 'google' }],
  [
    'argocd-k8s-auth azure',
    { AZURE_CLIENT_ID: 'c', AZURE_FEDERATED_TOKEN_FILE: '/token', AZURE_AUTHORITY_HOST: 'https://example.com' },
    azure({ method: 'workloadidentity', clientId: 'c' }),
  ],
  [
    'argocd-k8s-auth azure',
    { AAD_LOGIN_METHOD: 'msi', AAD_SERVER_APPLICATION_ID: 's', AAD_ENVIRONMENT_NAME: 'AzureChinaCloud' },
    azure({ method: 'msi', serverId: 's', environment: 'AzureChinaCloud' }),
  ],
  [
    'kubelogin get-token -l spn --server-id=s --client-id flag --client-secret a=b -t t',
    { AAD_SERVICE_PRINCIPAL_CLIENT_ID: 'c' },
    azure({ method: 'spn', serverId: 's', clientId: 'c', clientSecret: 'a=b', tenantId: 't' }),
  ],
  ['kubelogin get-token --oidc-issuer-url=https://example.com', {}, undefined],
])('%s with %j is read as %j', (line, env, auth) => {
  const [command, ...args] = line.split(' ');
  expect(cloudAuthOf({ command, args, env })).toEqual(auth);
});

test.each([
  ["a tenant's Secret", {}, {}, {}, /a tenant may have chosen/],
  ['a listed server behind a proxy', { proxyUrl: 'http://proxy' }, { isListed: true }, {}, /a tenant may have chosen/],
  ['plain HTTP', {}, { isAdministrators: true }, { server: 'http://cluster' }, /in plain HTTP/],
])("the process's own token is not for %s", (_what, config, rules, fields, cause) => {
  const programs = ['gcp', 'aws'].map((cloud) => ({
    execProviderConfig: { command: 'argocd-k8s-auth', args: [cloud] },
  }));
  for (const login of [...programs, { awsAuthConfig: { clusterName: 'prod' } }])
    expect(() => connect({ ...config, ...login }, rules, fields)).toThrow(cause);
});

test.each(['server', 'proxyUrl'])("a tenant's %s is under the guard, and the administrator's is not", async (field) => {
  using local = await serve((_request, response) => response.end('{}'));
  const [config, fields] =
    field === 'server' ? [{}, { server: local.url }] : [{ proxyUrl: local.url }, { server: 'http://cluster' }];
  const ask = (rules) =>
    new KubeApi(connect(config, { ...rules, guard: tenantGuard() }, fields)).json({ method: 'GET', path: '/version' });
  await expect(ask({})).rejects.toThrow('which the administrator has not allowed');
  expect(local.requests).toEqual([]);
  await ask({ isAdministrators: true });
  expect(local.requests.map(({ url }) => url)).toEqual([field === 'server' ? '/version' : 'http://cluster/version']);
});

test('a pod with no Azure identity says so, and tries no other', async () => {
  vi.stubEnv('AZURE_FEDERATED_TOKEN_FILE', undefined);
  const { login } = connect(
    { execProviderConfig: { command: 'argocd-k8s-auth', args: ['azure'] } },
    { isListed: true },
  );
  await expect(login.credential()).rejects.toThrow("Landfall's pod has no workload identity");
});
