import { expect, test } from 'vitest';
import { repositorySecret, withScoped } from './installation.ts';
import { admitsNamespace, permitsDestination, permitsRepository } from './project.ts';

const git = 'https://git.example.com';
const secret = (name, type, fields) => ({ name, type, fields });
const login = (name, type, url, more = {}) => secret(name, type, { url, password: name, ...more });
const secrets = [
  login('host', 'repo-creds', git),
  login('team', 'repo-creds', `${git}/team`),
  login('shop', 'repository', `${git}/Team/shop.git`),
  login('scoped', 'repository', `${git}/team/shop`, { project: 'a' }),
  login('private', 'repository', 'https://other.example.com/private', { project: 'a' }),
  login('ssh', 'repository', 'ssh://git@git.example.com/team/shop.git'),
  secret('bare', 'repository', { url: `${git}/team/bare` }),
  secret('own', 'cluster', { server: 'https://own', project: 'a', namespaces: 'x, y' }),
];

test.each([
  [`${git}/team/shop/`, 'b', 'shop'],
  [`${git}/team/shop`, 'a', 'scoped'],
  [`${git}/team/bare`, 'b', 'team'],
  [`${git}/elsewhere`, 'b', 'host'],
  ['git@git.example.com:team/shop', 'b', 'ssh'],
  ['https://other.example.com/private', 'b', undefined],
  [`${git}.example.net/shop`, 'b', undefined],
  [`${git}@example.net/shop`, 'b', undefined],
])('%s in project %s logs in with %s', (url, project, name) => {
  expect(repositorySecret(secrets, url, project)?.fields.password).toBe(name);
});

const project = (spec) => withScoped({ metadata: { name: 'a' }, spec }, secrets);

test.each([
  [['*'], `${git}/a/b`, true],
  [[`${git}/team/*`], `${git}/team/shop.git`, true],
  [[`${git}/team/*`], `${git}/team/deep/shop`, false],
  [[`${git}/team/**`], `${git}/team/deep/shop`, true],
  [[`${git}/{a,b}`], `${git}/b`, true],
  [['*', `!${git}/secret`], `${git}/secret.git`, false],
  [[], `${git}/a`, false],
  [[], 'https://other.example.com/private', true],
])('sourceRepos %j permits %s: %s', (sourceRepos, url, permitted) => {
  expect(permitsRepository(project({ sourceRepos }), url)).toBe(permitted);
});

const anywhere = { server: '*', namespace: '*' };

test.each([
  [{ destinations: [{ server: '*', namespace: 'team-*' }] }, 'https://one', 'team-a', true],
  [{ destinations: [{ server: '*', namespace: 'team-*' }] }, 'https://one', 'kube-system', false],
  [{ destinations: [anywhere, { server: '*', namespace: '!kube-*' }] }, 'https://one', 'kube-system', false],
  [{ destinations: [anywhere, { server: '!https://one', namespace: '*' }] }, 'https://one', 'a', false],
  [{}, 'https://own', 'y', true],
  [{}, 'https://own', 'z', false],
  [{ destinations: [anywhere], permitOnlyProjectScopedClusters: true }, 'https://one', 'a', false],
])('%j permits %s, namespace %s: %s', (spec, server, namespace, permitted) => {
  expect(permitsDestination(project(spec), { server, namespace })).toBe(permitted);
});

test('source namespaces are globs or regular expressions', () => {
  const admitted = (name) => admitsNamespace(project({ sourceNamespaces: ['team-*', '/^shop[0-9]$/'] }), name);
  expect(['team-a', 'shop1', 'shop', 'my-team-a'].filter(admitted)).toEqual(['team-a', 'shop1']);
});
