import { expect, test } from 'vitest';
import { scratch } from '../../../../test/support/lookups.ts';
import { routeTo } from '../../../clients/registry/route.ts';
import { parseReference } from '../../../model/image/reference.ts';
import { mergeRegistriesConf } from './merge.ts';
import { credentialsFromSource, parseCredentialSource } from './source.ts';

const merged = (entries: string[], config = {}) =>
  mergeRegistriesConf(config, `registries: [${entries.map((entry) => `{${entry}}`)}]`);
const own = 'name: Own, api_url: "https://example.com/"';
const hub = 'name: Hub, api_url: "https://registry-1.docker.io"';

test('carries every key over', () => {
  const { folder, write } = scratch();
  const caFile = write('api.example.com', '');
  const text = `
registries:
  - name: Own
    api_url: https://api.example.com
    prefix: example.com/team/
    ping: yes
    insecure: no
    default: Off
    credentials: ext:/scripts/login.sh
    credsexpire: 1h30m
    defaultns: base
    ca_data: PEM
    limit: 5
    tagsortmode: latest-first
`;
  const settings = {
    url: 'https://api.example.com',
    ca: 'PEM',
    caFile,
    requestsPerSecond: 5,
    defaultNamespace: 'base',
    listOrder: 'newest-first',
  };
  expect(mergeRegistriesConf({}, text, 'file', folder)).toEqual({
    notes: [],
    config: {
      registries: [{ host: 'example.com/team', ...settings }],
      credentials: [
        { name: 'Own', hosts: ['example.com/team'], namespaces: ['*'], script: '/scripts/login.sh', expires: '1h30m' },
      ],
    },
  });
});

test.each([
  [[hub], 'nginx', 'https://registry-1.docker.io library/nginx'],
  [[`${hub}, prefix: docker.io`], 'nginx', 'https://registry-1.docker.io library/nginx'],
  [[`${own}, prefix: example.com, default: yes`], 'api', 'https://example.com api'],
  [[`${own}, prefix: docker.io, defaultns: library`], 'nginx', 'https://example.com library/nginx'],
  [[`${own}, prefix: a.test/team`], 'a.test/team/api', 'https://example.com team/api'],
  [[own], 'other.test/api', 'https://other.test api'],
])('with %j, %s is asked for at %s', (entries, image, place) => {
  const { base, path } = routeTo(merged(entries).config.registries, parseReference(image));
  expect(`${base} ${path}`).toBe(place);
});

test('an entry with no prefix lends its login to its own server, under either name', () => {
  const { credentials } = merged([`${own}, prefix: "", credentials: "env:LOGIN"`]).config;
  expect(credentials.flatMap(({ hosts }) => hosts)).toEqual(['example.com', 'docker.io']);
});

test('names the entries that are not used, and sends their logins nowhere', () => {
  const entries = [
    `${hub}, prefix: docker.io, credentials: "env:HUB"`,
    `${own}, default: true`,
    `name: Old, api_url: "https://a.test", prefix: a.test, credentials: "env:OLD"`,
  ];
  const { config, notes } = merged(entries, { registries: [{ host: 'a.test' }] });
  expect(notes).toEqual([expect.stringContaining('Hub is not used'), expect.stringContaining('Old is not used')]);
  expect(config.credentials).toEqual([]);
});

test.each(['', '# none\n', 'registries:\n', '---\n'])('%j holds no registry', (text) => {
  expect(mergeRegistriesConf({}, text).config.registries).toEqual([]);
});

test.each([
  [[`${own}, prefx: a`], 'registries[0].prefx: no such field'],
  [['name: A, api_url: example.com'], 'api_url: expected http://'],
  [[`${own}, insecure: perhaps`], 'insecure: expected yes or no'],
  [[`${own}, credsexpire: 10`], 'expected a duration'],
  [[own, hub], 'more than one default registry: Own and Hub'],
  [
    [`${own}, credentials: "user:hunter2"`],
    /^registries.conf, registry Own: The credential source is in none of the four forms.$/,
  ],
])('refuses %j', (entries, words) => {
  expect(() => merged(entries)).toThrow(words);
});

test('reads the four credential sources, and keeps an annotation to its own namespace', () => {
  expect(
    ['secret:a/b#c', 'example.com=PullSecret:a/b', 'env:LOGIN', 'ext:/bin/login'].map(parseCredentialSource),
  ).toEqual([
    { secretRef: { namespace: 'a', name: 'b', key: 'c' } },
    { secretRef: { namespace: 'a', name: 'b' } },
    { env: 'LOGIN' },
    { script: '/bin/login' },
  ]);
  for (const text of ['secret:a/b', 'pullsecret:b', 'ext:login.sh'])
    expect(() => parseCredentialSource(text)).toThrow('four forms');
  expect(credentialsFromSource('pullsecret:a/b', 'a')).toEqual({ secretRef: { name: 'b' } });
  expect(() => credentialsFromSource('pullsecret:a/b', 'c')).toThrow('outside namespace c');
});
