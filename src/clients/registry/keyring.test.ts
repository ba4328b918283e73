import { expect, test } from 'vitest';
import { parseReference } from '../../model/image/reference.ts';
import { loginsFor, secretEntries } from './keyring.ts';

const secretOf = (document, type = 'dockerconfigjson') => ({
  metadata: { name: 'login' },
  type: `kubernetes.io/${type}`,
  data: { [`.${type}`]: btoa(typeof document === 'string' ? document : JSON.stringify(document)) },
});

const oldHub = 'https://index.docker.io/v1/';

// biome-ignore format: a table
test.each([
  ['shopco/api:1.0', [oldHub], [oldHub]],
  ['docker.io/shopco/api:1.0', [oldHub], [oldHub]],
  ['nginx', [oldHub, 'docker.io'], ['docker.io']],
  ['example.com/shop/api', [oldHub], []],
  ['example.com/shop/api', ['example.com', 'http://example.com/v2/shop', 'example.com/bank'], ['http://example.com/v2/shop', 'example.com']],
  ['example.com:5000/api', ['example.com', 'example.com:5000'], ['example.com:5000']],
  ['eu.example.com/api', ['*.example.com', '*.com', 'example.com'], ['*.example.com']],
])('for %s, of the keys %j, the kubelet tries %j', async (image, keys, tried) => {
  const auths = Object.fromEntries(keys.map((key) => [key, { username: key, password: 'p' }]));
  for (const secret of [secretOf({ auths }), secretOf(auths, 'dockercfg')]) {
    const credentials = await Promise.all(loginsFor(secretEntries(secret), parseReference(image)).map((login) => login.credential()));
    expect(credentials.map(({ username }) => username)).toEqual(tried);
  }
});

test('tells a malformed Secret from one that holds nothing', () => {
  expect(secretEntries(secretOf('{"auths":'))).toBeUndefined();
  expect(secretEntries(secretOf({ auths: { a: { auth: btoa('no colon') } } }))).toBeUndefined();
  expect(secretEntries({ ...secretOf({ auths: { a: { auth: btoa('u:p') } } }), type: 'Opaque' })).toEqual([]);
});
