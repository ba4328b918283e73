import fc from 'fast-check';
import { expect, test } from 'vitest';
import { proxyFor } from './proxy.ts';

const seeded = { seed: 15, numRuns: 500 };
const isDirect = (host: string, NO_PROXY: string) =>
  proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy:3128', NO_PROXY }) === undefined;

const piece = fc.constantFrom(...'*./:[]%, -', '::', '10', '0.0.0', 'fe80', '443', '999', '/8', 'a', 'é', '\0');
const noise = fc.oneof(fc.string({ unit: piece }), fc.string({ unit: 'binary' }));
const name = fc.domain().filter((domain) => !domain.includes('xn--'));
const address = fc.oneof(
  fc.ipV4(),
  fc.ipV6().map((ip) => `[${ip}]`),
);

test('no entry of NO_PROXY, however wrong, changes what the others mean', () => {
  fc.assert(
    fc.property(fc.oneof(name, address), noise, noise, (host, before, after) => {
      expect(isDirect(host, `${before},${after}`)).toBe(isDirect(host, before) || isDirect(host, after));
      expect(isDirect(host, `${before}, ${host.toUpperCase()}:443 ,${after}`)).toBe(true);
    }),
    seeded,
  );
});

test('a domain exempts the names under it, and none that merely end alike', () => {
  fc.assert(
    fc.property(name, (domain) => {
      const hosts = [domain, `a.${domain}`, `a${domain}`];
      expect(hosts.map((host) => isDirect(host, domain))).toEqual([true, true, false]);
      expect(hosts.map((host) => isDirect(host, `.${domain}`))).toEqual([false, true, false]);
      expect(isDirect(domain, `${domain}:444`)).toBe(false);
    }),
    seeded,
  );
});

test('a range exempts exactly the addresses that share its prefix', () => {
  const number = fc.integer({ min: 128 * 2 ** 24, max: 2 ** 32 - 1 });
  const dotted = (value: number) => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');
  fc.assert(
    fc.property(number, fc.nat(30), fc.nat(32), (network, flippedBit, prefix) => {
      const host = dotted(network ^ (1 << flippedBit));
      expect(isDirect(host, `${dotted(network)}/${prefix}`)).toBe(flippedBit < 32 - prefix);
    }),
    seeded,
  );
});
