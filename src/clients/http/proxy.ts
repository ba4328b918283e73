import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { percentDecoded } from '../../base/text.ts';
import { inRange, unbracketed } from './address.ts';

const portOf = ({ port, protocol }: URL): string => port || (protocol === 'https:' ? '443' : '80');

function exempts(entry: string, url: URL): boolean {
  const host = unbracketed(url.hostname);
  if (entry === '*' || inRange(host, entry)) return true;
  const [, name = entry, port] = /^(\[.*\]|[^:]*):([0-9]*)$/.exec(entry) ?? [];
  if (port && port !== portOf(url)) return false;
  if (isIP(host)) return port !== undefined && inRange(host, unbracketed(name));
  const domain = name.replace(/^\*?\./, '');
  const ascii = /^[ -~]*$/.test(domain) ? domain : domainToASCII(domain);
  return ascii !== '' && (host.endsWith(`.${ascii}`) || (host === ascii && domain === name));
}

const withScheme = (proxy: string): string => (proxy.includes('://') ? proxy : `http://${proxy}`);

/** The proxy that the usual variables name for a URL. `NO_PROXY` takes hosts, domains and CIDR ranges, as in Go. */
export function proxyFor(url: URL, variables: NodeJS.ProcessEnv = process.env): string | undefined {
  const read = (name: string): string | undefined => variables[name] || variables[name.toLowerCase()];
  const proxy = read(url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (!proxy) return undefined;
  const listed = (read('NO_PROXY') ?? '').toLowerCase().split(/[\s,]+/);
  const isExempt = ['127.0.0.0/8', '::1', ...listed].some((entry) => exempts(entry, url));
  return isExempt || url.hostname === 'localhost' ? undefined : withScheme(proxy);
}

/** Its error leaves the address out, which may hold a password. */
export function parseProxy(address: string): URL {
  const url = URL.canParse(withScheme(address)) ? new URL(withScheme(address)) : undefined;
  if (url?.hostname && /^(https?|socks5h?):$/.test(url.protocol)) return url;
  throw new Error("the proxy's address is not an http, https or socks5 URL");
}

export const isSocks = (proxy: URL): boolean => proxy.protocol.startsWith('socks');

export const proxyPort = (proxy: URL): number => Number(isSocks(proxy) ? proxy.port || 1080 : portOf(proxy));

/** From the user and password in a URL. */
export function basicLoginIn({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(`${percentDecoded(username)}:${percentDecoded(password)}`).toString('base64')}`;
}

export function proxyLogin(proxy: URL): Record<string, string> {
  const login = basicLoginIn(proxy);
  return login ? { 'proxy-authorization': login } : {};
}
