import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { invalidArgument, messageOf } from '../base/problem.ts';

export interface Listening {
  /** The port that was asked for, or the one that the system chose for 0. */
  port: number;
  close(): Promise<void>;
}

/** `HOST:PORT`, or `:PORT` for every interface. `flag` names where the text came from. */
export function parseAddress(flag: string, address: string): { host?: string; port: number } {
  const [, bracketed, host, port] = /^(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):([0-9]{1,5})$/.exec(address) ?? [];
  const fix = 'Give HOST:PORT, such as 127.0.0.1:8080, or :8080 for every interface.';
  if (port === undefined || Number(port) > 65_535) throw invalidArgument(`${flag} does not take "${address}".`, fix);
  return { host: bracketed ?? (host || undefined), port: Number(port) };
}

/** Serves HTTP at the address that a flag gave. */
export async function listenAt(flag: string, address: string, handle: RequestListener | Server): Promise<Listening> {
  const options = parseAddress(flag, address);
  const server = typeof handle === 'function' ? createServer(handle) : handle;
  await once(server.listen(options), 'listening').catch((error: unknown) => {
    throw invalidArgument(`${flag} ${address} cannot be served: ${messageOf(error)}.`, 'Choose another address.');
  });
  return {
    port: (server.address() as AddressInfo).port,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
