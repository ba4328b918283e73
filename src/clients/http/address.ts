import type { LookupAddress, LookupOptions } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { getOrCreate } from '../../base/collections.ts';

/** Throws for a host that may not be reached. `address` is what the host resolved to, once that is known. */
export type AddressGuard = (host: string, address?: string) => void;

export class AddressRefused extends Error {}

export const unbracketed = (host: string): string => host.replace(/^\[|\]$/g, '');

const bare = (host: string): string => unbracketed(host).replace(/\.$/, '');

/** Whether an address lies in a range such as `10.0.0.0/8`. Anything that is not both is no match. */
export function inRange(address: string, cidr: string): boolean {
  const [network = '', bits] = cidr.split('/');
  const [family, networkFamily] = [isIP(bare(address)), isIP(network)];
  const widest = networkFamily === 4 ? 32 : 128;
  const prefix = bits === undefined ? widest : Number(bits || Number.NaN);
  if (!family || !networkFamily || !Number.isInteger(prefix) || prefix < 0 || prefix > widest) return false;
  const range = new BlockList();
  range.addSubnet(network, prefix, networkFamily === 4 ? 'ipv4' : 'ipv6');
  return range.check(bare(address), family === 4 ? 'ipv4' : 'ipv6');
}

export function isLoopbackHost(host: string): boolean {
  const name = bare(host).toLowerCase();
  if (name === 'localhost' || name.endsWith('.localhost') || name === '127.0.0.1') return true;
  return inRange(name, '127.0.0.0/8') || inRange(name, '::1');
}

// The last two are the metadata services of AWS over IPv6 and of Alibaba Cloud.
const localRanges = ['0.0.0.0/8', '::', '169.254.0.0/16', 'fe80::/10', 'fd00:ec2::/32', '100.100.100.200'];

/** Keeps tenants' URLs off loopback and link-local addresses, but for the hosts and ranges that are allowed. */
export function tenantGuard(allowed: readonly string[] = []): AddressGuard {
  return (host, address = host) => {
    if (!isLoopbackHost(address) && !localRanges.some((range) => inRange(address, range))) return;
    if (allowed.some((entry) => entry.toLowerCase() === bare(host).toLowerCase() || inRange(address, entry))) return;
    throw new AddressRefused(`${host} is a loopback or link-local address, which the administrator has not allowed`);
  };
}

const resolving = new Map<string, Promise<LookupAddress[]>>();

/** Node resolves two names at a time, so the connections to one dead name must not take both places. */
function resolveOnce(host: string, { family, hints }: LookupOptions): Promise<LookupAddress[]> {
  const key = `${host} ${family} ${hints}`;
  return getOrCreate(resolving, key, () =>
    lookup(host, { family, hints, all: true }).finally(() => resolving.delete(key)),
  );
}

export function guardedLookup(guard?: AddressGuard): LookupFunction {
  return (host, options, callback) => {
    resolveOnce(host, options)
      .then((found) => {
        for (const { address } of found) guard?.(host, address);
        return found;
      })
      .then(
        (found) => (options.all ? callback(null, found) : callback(null, found[0]?.address ?? '', found[0]?.family)),
        (error: Error) => callback(error, []),
      );
  };
}
