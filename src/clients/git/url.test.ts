import { expect, test } from 'vitest';
import { credentialsFromKeys } from './credentials.ts';
import { providerByName, siteOf } from './forges/connect.ts';
import { checkBranch, checkPath } from './names.ts';
import { parseGitUrl } from './url.ts';

test.each([
  ['https://git.example.com/shop/deploy.git', { transport: 'https', host: 'git.example.com', project: 'shop/deploy' }],
  [' HTTPS://git.example.com:8443/a/b/c/ \n', { text: 'https://git.example.com:8443/a/b/c/', project: 'a/b/c' }],
  ['https://shop@git.example.com/shop/a%20b/_git/c', { text: 'https://shop@git.example.com/shop/a%20b/_git/c' }],
  ['https://bot:p%40ss@example.com/a', { text: 'https://example.com/a', login: { username: 'bot', password: 'p@ss' } }],
  ['https://ghp_abc@example.com/a', { text: 'https://example.com/a', login: { username: 'ghp_abc', password: '' } }],
  ['git@git.example.com:shop/deploy.git', { transport: 'ssh', host: 'git.example.com', project: 'shop/deploy' }],
  ['work:shop/deploy', { transport: 'ssh', host: 'work' }],
  ['git+ssh://git@[2001:db8::1]:2222/a/b', { text: 'ssh://git@[2001:db8::1]:2222/a/b', port: '2222' }],
  ['/srv/git/a:b.git', { transport: 'file', text: '/srv/git/a:b.git' }],
  ['../deploy', { transport: 'file', text: expect.stringMatching(/^\/.*deploy$/) }],
  ['codecommit::eu-west-1://deploy', { transport: 'other' }],
])('reads %s', (text, parts) => {
  expect(parseGitUrl(text)).toMatchObject(parts);
});

test.each([
  ...['', '--mirror', 'ssh://-v/a', 'git@example.com:-v', 'ext::true', 'https://example.com/a\nb', 'https:///a'],
  ...['https://bot:hunter2@example.com:99999/a', 'https://example.com/a?token=hunter2', 'bot:hunter2@example.com:[a'],
])('refuses the URL %j, and repeats no password', (text) => {
  expect(() => parseGitUrl(text)).toThrow(/^(?!.*hunter2).*is not a Git repository's URL/);
});

test.each(['', '-f', '+main', 'a:b', 'a b', 'a..b', 'a/', 'a.lock', 'a/.b', 'HEAD', 'main~1', 'refs/heads/-f', '*'])(
  'refuses the branch %j',
  (name) => expect(() => checkBranch(name)).toThrow('is not a branch name'),
);

test('takes branches and paths as people spell them', () => {
  expect(['refs/heads/main', 'release/1.x', 'größe'].map(checkBranch)).toEqual(['main', 'release/1.x', 'größe']);
  expect(['', '/', './a/', '/a//b', 'a/../b'].map(checkPath)).toEqual(['.', '.', 'a', 'a/b', 'b']);
});

test.each([
  ['git@github.com:shop/deploy.git', undefined, 'https://api.github.com', 'shop/deploy'],
  ['ssh://git@ssh.github.com:443/shop/deploy', undefined, 'https://api.github.com', 'shop/deploy'],
  ['https://github.example.com/shop/deploy', undefined, 'https://github.example.com/api/v3', 'shop/deploy'],
  ['https://shop.ghe.com/shop/deploy', undefined, 'https://api.shop.ghe.com', 'shop/deploy'],
  ['https://gitlab.com/shop/eu/deploy.git', undefined, 'https://gitlab.com/api/v4', 'shop/eu/deploy'],
  [
    'https://example.com/lab/shop/deploy',
    'https://example.com/lab/api/v4/',
    'https://example.com/lab/api/v4',
    'shop/deploy',
  ],
  ['https://gitea.example.com/git/shop/deploy', undefined, 'https://gitea.example.com/git/api/v1', 'shop/deploy'],
  ['ssh://git@codeberg.org:22/shop/deploy.git', undefined, 'https://codeberg.org/api/v1', 'shop/deploy'],
])('finds the API of %s', (text, apiUrl, api, project) => {
  const url = parseGitUrl(text);
  expect(siteOf(url, providerByName(url, apiUrl), apiUrl)).toEqual({ api, project });
});

test.each([
  [
    { username: 'bot\n', password: 'secret\r\n' },
    { username: 'bot', password: 'secret' },
  ],
  [
    { identity: 'key', known_hosts: 'hosts', caFile: 'ca' },
    { sshPrivateKey: 'key', knownHosts: 'hosts', ca: 'ca' },
  ],
  [{ 'ssh-privatekey': 'key' }, { sshPrivateKey: 'key' }],
  [{ githubAppID: '7', githubAppPrivateKey: 'key' }, { githubApp: { id: '7', privateKey: 'key' } }],
])('reads a Secret with %j', (data, credentials) => {
  expect(credentialsFromKeys((key) => data[key], 'Secret git')).toEqual(credentials);
});
