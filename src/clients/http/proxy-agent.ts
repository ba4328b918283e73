import { once } from 'node:events';
import { type AgentOptions, type ClientRequest, type IncomingMessage, request } from 'node:http';
import net from 'node:net';
import tls from 'node:tls';
import { Agent, type AgentConnectOpts } from 'agent-base';
import { second } from '../../base/duration.ts';
import { messageOf } from '../../base/problem.ts';
import { percentDecoded } from '../../base/text.ts';
import { version } from '../../base/version.ts';
import { AddressRefused, unbracketed } from './address.ts';
import { isSocks, proxyLogin, proxyPort } from './proxy.ts';

interface ProxyRoute {
  proxy: URL;
  /** Whether the servers behind it speak TLS. */
  secure: boolean;
  dial: Pick<net.TcpNetConnectOpts, 'lookup' | 'autoSelectFamilyAttemptTimeout'>;
  /** As in Go, the proxy is held to the same settings as the server. */
  trust: tls.ConnectionOptions;
}

interface Address {
  host: string;
  port: number;
}

const named = ({ host }: Address): tls.ConnectionOptions => ({ host, servername: net.isIP(host) ? '' : host });

async function httpTunnel(socket: net.Socket, proxy: URL, { host, port }: Address): Promise<void> {
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const headers = { host: path, connection: 'keep-alive', 'user-agent': `landfall/${version}`, ...proxyLogin(proxy) };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(asking, 'connect')) as [IncomingMessage];
  if (statusCode === 200) return;
  const why = proxy.username ? 'it refused the login' : 'it wants a user and a password in its URL';
  throw new Error(`it answered ${statusCode}${statusCode === 407 ? `, as ${why}` : ''}`);
}

async function socksTunnel(socket: net.Socket, proxy: URL, destination: Address): Promise<void> {
  const { SocksClient } = await import('./socks.ts');
  const login = { userId: percentDecoded(proxy.username), password: percentDecoded(proxy.password) };
  await SocksClient.createConnection({
    command: 'connect',
    destination,
    existing_socket: socket,
    proxy: { type: 5, host: proxy.hostname, port: proxyPort(proxy), ...login },
  });
}

/** The pool gives the next request its turn only when a socket closes, so a failure has to come as one. */
function failing(error: Error): net.Socket {
  const socket = new net.Socket().on('error', () => undefined);
  socket.cork();
  setImmediate(() => socket.destroy(error));
  return socket;
}

/**
 * Connections through an HTTP, HTTPS or SOCKS5 proxy. The ready-made agents pass a proxy's refusal off as the server's
 * answer, dial the proxy past the address guard, and cannot check the certificate of a server that is named by address.
 */
export class ProxyAgent extends Agent {
  constructor(
    private readonly route: ProxyRoute,
    pool: AgentOptions,
  ) {
    super(pool);
    this.protocol = route.secure ? 'https:' : 'http:';
  }

  override isSecureEndpoint(): boolean {
    return this.route.secure;
  }

  async connect(_request: ClientRequest, options: AgentConnectOpts & { tunnelMs?: number }): Promise<net.Socket> {
    const { proxy, secure, dial, trust } = this.route;
    const near = { host: unbracketed(proxy.hostname), port: proxyPort(proxy) };
    const far = { host: options.host ?? '', port: Number(options.port) };
    const isTls = proxy.protocol === 'https:';
    const socket = isTls
      ? tls.connect({ ...near, ...dial, ...named(near), ...trust })
      : net.connect({ ...near, ...dial });
    const timer = setTimeout(
      () => socket.destroy(new Error('it does not answer')),
      options.tunnelMs ?? 20 * second,
    ).unref();
    try {
      await once(
        socket.setNoDelay().on('error', () => undefined),
        isTls ? 'secureConnect' : 'connect',
      );
      if (isSocks(proxy)) await socksTunnel(socket, proxy, far);
      else if (secure) await httpTunnel(socket, proxy, far);
      return secure ? tls.connect({ socket, ...named(far), ...trust }) : socket;
    } catch (error) {
      socket.destroy();
      if (error instanceof AddressRefused) return failing(error);
      const { code } = error as NodeJS.ErrnoException;
      return failing(Object.assign(new Error(`the proxy ${proxy.host} failed: ${messageOf(error)}`), { code }));
    } finally {
      clearTimeout(timer);
    }
  }
}
