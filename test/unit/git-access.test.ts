import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, verify } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { ensureTools, pathWithTools } from '../../sandbox/tools/install.ts';
import { createServices } from '../../src/clients/services.ts';
import { Origin, selfSigned, sshKey } from '../support/git.ts';
import { problemFrom, rolloutTo } from '../support/git-writer.ts';

const files = { 'api.txt': 'api:1' };
const login = { username: 'bot', password: 'right-password' };
const inCluster = (allowAddresses = []) =>
  createServices({ actor: 'controller', inCluster: true, config: { allowAddresses } });

beforeAll(async () => {
  await ensureTools(['git', 'ssh-keygen', 'gpg', 'gpgconf', 'openssl']);
  vi.stubEnv('PATH', pathWithTools());
}, 300_000);

describe.concurrent('logging in', () => {
  test('uses a private CA and a client certificate, and sends no login to a server that it cannot trust', async () => {
    using origin = new Origin(files);
    const tls = selfSigned(origin.folder);
    const { url, requests } = await origin.serve({
      tls: { ...tls, ca: tls.cert, requestCert: true },
      login: 'bot:right-password',
    });
    const untrusted = await problemFrom(rolloutTo({ url, credentials: login }).write('api:2'));
    expect(untrusted).toMatchObject({ reason: 'GitUnreachable', fix: expect.stringContaining('ca.crt') });
    expect(requests).toEqual([]);
    await rolloutTo({
      url,
      credentials: { ...login, ca: tls.cert, tlsClientCert: tls.cert, tlsClientKey: tls.key },
    }).write('api:2');
    expect(origin.read('api.txt')).toBe('api:2');
  });

  test("shares no clone between logins, and names the Secret but never a password, even in the server's words", async () => {
    using origin = new Origin(files);
    const served = await origin.serve({ login: 'bot:right-password' });
    const services = createServices({ actor: 'controller' });
    const write = (more) => problemFrom(rolloutTo({ url: served.url, ...more }, { services }).write('api:2'));
    origin.hook('pre-receive', 'echo "right-password may not push"; exit 1');
    const problems = [
      await write({ credentials: login }),
      await write({ credentials: { ...login, password: 'wrong-password' }, credentialsFrom: 'Secret shop/git' }),
      await write({ url: served.url.replace('//', '//bot:wrong-password@') }),
      await write({}),
    ];
    expect(problems.map(({ reason }) => reason)).toEqual(['WriteRejected', 'GitDenied', 'GitDenied', 'GitDenied']);
    expect(problems[0].cause).toContain('*** may not push');
    expect(problems[1].cause).toContain('the login in Secret shop/git');
    expect(JSON.stringify(problems)).not.toMatch(/(right|wrong)-password/);
  });

  test("trades a GitHub App's key for one token, and pushes with that", async () => {
    using origin = new Origin(files);
    const served = await origin.serve({ login: 'x-access-token:ghs_issued' });
    const [own, other] = [0, 1].map(() => generateKeyPairSync('rsa', { modulusLength: 2048 }));
    served.intercept = ({ url, method, headers }, response) => {
      if (!url.startsWith('/api/v3/')) return false;
      const [head, claims, signature] = headers.authorization.replace('Bearer ', '').split('.');
      const { iss, iat, exp } = JSON.parse(Buffer.from(claims, 'base64url'));
      const now = Date.now() / 1000;
      const isSigned = verify(
        'sha256',
        Buffer.from(`${head}.${claims}`),
        own.publicKey,
        Buffer.from(signature, 'base64url'),
      );
      if (!isSigned || iss !== '7' || iat > now || exp < now || exp > now + 600)
        return response.writeHead(401).end('{"message":"A JSON web token could not be decoded"}');
      const answers = {
        'GET /api/v3/repos/shop/deploy/installation': { id: 42 },
        'POST /api/v3/app/installations/42/access_tokens': {
          token: 'ghs_issued',
          expires_at: new Date(Date.now() + 3_600_000),
        },
      };
      return response.end(JSON.stringify(answers[`${method} ${url}`]));
    };
    const as = ({ privateKey }) => {
      const githubApp = { id: '7', privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }) };
      return rolloutTo({ url: served.url, credentials: { githubApp } });
    };
    await as(own).write('api:2');
    expect(origin.read('api.txt')).toBe('api:2');
    expect(served.requests.filter(({ url }) => url.endsWith('/access_tokens'))).toHaveLength(1);
    expect((await problemFrom(as(other).write('api:3'))).reason).toBe('GitDenied');
  });
});

describe.concurrent('in a cluster', () => {
  test("keeps tenants off the controller's disk and off loopback, unless the administrator allows the address", async () => {
    using origin = new Origin(files);
    const served = await origin.serve();
    const named = served.url.replace('127.0.0.1', 'localhost');
    for (const [url, reason] of [
      [origin.path, 'InvalidArgument'],
      [`file://${origin.path}`, 'InvalidArgument'],
      [`git://127.0.0.1:${served.port}/shop/deploy.git`, 'InvalidArgument'],
      [`ssh://git@127.0.0.1:${served.port}/shop/deploy.git`, 'GitUnreachable'],
      [served.url, 'GitUnreachable'],
      [served.url.replace('127.0.0.1', '0x7f.1'), 'GitUnreachable'],
      [named, 'GitUnreachable'],
    ]) {
      const problem = await problemFrom(rolloutTo({ url }, { services: inCluster() }).write('api:2'));
      expect(problem, url).toMatchObject({ reason, mayPass: false });
    }
    expect(served.requests).toEqual([]);
    await rolloutTo({ url: named }, { services: inCluster(['localhost']) }).write('api:2');
    expect(origin.read('api.txt')).toBe('api:2');
  });

  test('reaches no other address through a redirect or an apiUrl', async () => {
    using origin = new Origin(files);
    const [front, back] = [await origin.serve(), await origin.serve()];
    const url = front.url.replace('127.0.0.1', 'localhost');
    const write = (more) =>
      problemFrom(rolloutTo({ url, ...more }, { services: inCluster(['localhost']) }).write('api:2'));
    const request = { credentials: login, pullRequest: { apiUrl: `${back.origin}/api/v1` } };
    expect((await write(request)).fix).toContain('allowAddresses');
    expect((await write({ ...request, borrowedCredentials: true })).cause).toContain('is sent nowhere else');
    front.intercept = (request, response) => response.writeHead(302, { location: back.origin + request.url }).end();
    expect((await write({})).fix).toContain('Use the final URL');
    expect(back.requests).toEqual([]);
  });
});

describe.concurrent('signing', () => {
  test('makes a commit that git verifies with an SSH key, and pushes none with a bad key', async () => {
    using origin = new Origin(files);
    const { privateKey, publicKey } = sshKey(origin.folder, 'signer');
    const signedWith = (key) => rolloutTo({ url: origin.path, signing: { privateKey: key } }).write('api:2');
    expect((await problemFrom(signedWith(publicKey))).reason).toBe('SigningFailed');
    expect(origin.log()).toHaveLength(1);
    await signedWith(privateKey.replaceAll('\n', '\r\n').trim());
    const signers = join(origin.folder, 'signers');
    writeFileSync(signers, `* ${publicKey}`);
    expect(origin.git('-c', `gpg.ssh.allowedSignersFile=${signers}`, 'log', '-1', '--format=%G?')).toBe('G\n');
  });

  test('makes a commit that git verifies with an OpenPGP key', async ({ onTestFinished }) => {
    const origin = new Origin(files);
    const env = { PATH: process.env.PATH, GNUPGHOME: join(origin.folder, 'gpg') };
    const run = (program, ...args) => execFileSync(program, args, { env, encoding: 'utf8', stdio: 'pipe' });
    mkdirSync(env.GNUPGHOME, { mode: 0o700 });
    onTestFinished(() => {
      run('gpgconf', '--kill', 'gpg-agent');
      origin.close();
    });
    run('gpg', '--batch', '--passphrase', '', '--quick-generate-key', 'bot@example.com', 'ed25519');
    const privateKey = run('gpg', '--armor', '--export-secret-keys');
    await rolloutTo({ url: origin.path, signing: { privateKey } }).write('api:2');
    expect(run('git', '-C', origin.path, 'log', '-1', '--format=%G? %s')).toBe('G Update shop/api to api:2\n');
  });
});

test("puts no secret on git's command line, and lends it none of the controller's variables", async () => {
  using origin = new Origin(files);
  const { url } = await origin.serve({ login: 'bot:right-password' });
  const record = join(origin.folder, 'record');
  const script = `#!/bin/sh\necho "$* $CONTROLLER_SECRET" >>${record}\nPATH='${process.env.PATH}' exec git "$@"\n`;
  writeFileSync(join(origin.folder, 'git'), script, { mode: 0o755 });
  vi.stubEnv('PATH', origin.folder).stubEnv('CONTROLLER_SECRET', 'own-variable');
  await rolloutTo({ url: url.replace('//', '//bot:right-password@') }).write('api:2');
  const commands = readFileSync(record, 'utf8');
  expect(commands).toMatch(/^push --porcelain landfall \w+:refs\/heads\/main/m);
  expect(commands).not.toMatch(new RegExp(`right-password|${btoa('bot:right-password')}|own-variable|--force`));
});
