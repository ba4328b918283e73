import { inRange, isLoopbackHost } from './address.ts';

function bypasses(entry: string, url: URL): boolean {
  if (entry === '*' || inRange(url.hostname, entry)) return true;
  const [, name = entry, port] = /^(.*?)(?::([0-9]+))?$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  const domain = name.replace(/^\*?\./, '');
  return url.hostname.endsWith(`.${domain}`) || (url.hostname === domain && domain === name);
}

/** The proxy that the usual variables name for a URL. `NO_PROXY` takes hosts, domains and CIDR ranges, as in Go. */
export function proxyFor(url: URL, variables: NodeJS.ProcessEnv = process.env): string | undefined {
  const read = (name: string): string | undefined => variables[name] || variables[name.toLowerCase()];
  const proxy = read(url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (!proxy || isLoopbackHost(url.hostname)) return undefined;
  const exceptions = (read('NO_PROXY') ?? '').toLowerCase().split(/[\s,]+/);
  if (exceptions.some((entry) => entry !== '' && bypasses(entry, url))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
