import { expect, test } from 'vitest';
import { tenantGuard } from './address.ts';
import { proxyFor } from './proxy.ts';

const passes = (guard, host: string, address?: string) => {
  try {
    guard(host, address);
    return true;
  } catch {
    return false;
  }
};

test('a tenant may reach public and private addresses, and neither loopback nor link-local ones', () => {
  const open = ['example.com', '10.0.0.1', '192.168.1.1', '[2001:db8::1]'];
  const local = [
    'localhost',
    'A.LOCALHOST.',
    '127.9.9.9',
    '0.0.0.0',
    '[::]',
    '[::1]',
    '169.254.7.7',
    '[fe80::1]',
    '[::ffff:a9fe:707]',
  ];
  expect([...open, ...local].filter((host) => passes(tenantGuard(), host))).toEqual(open);
});

test('a name is judged by what it resolves to, unless the name or the range is allowed', () => {
  const verdicts = [[], ['example.com'], ['127.0.0.0/8'], ['127.0.0.0/']].map((allowed) =>
    passes(tenantGuard(allowed), 'example.com', '127.0.0.1'),
  );
  expect(verdicts).toEqual([false, true, true, false]);
});

test.each([
  ['10.0.0.0/8', ['10.1.2.3'], ['11.0.0.1', '10.example.com']],
  ['fd00::/8, 192.168.0.1', ['[fd00::1]', '192.168.0.1'], ['[fe00::1]']],
  ['example.com', ['example.com', 'a.example.com'], ['badexample.com']],
  ['.svc,*.LOCAL', ['a.svc', 'a.local'], ['svc']],
  ['example.com:5000 other.com:443', ['example.com:5000', 'other.com'], ['example.com']],
  ['*', ['example.com'], []],
])('NO_PROXY=%s exempts %j and not %j', (no_proxy, direct, proxied) => {
  const proxyOf = (host: string) => proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy:3128', no_proxy });
  expect([...direct, ...proxied].map(proxyOf)).toEqual([
    ...direct.map(() => undefined),
    ...proxied.map(() => 'http://proxy:3128'),
  ]);
});
