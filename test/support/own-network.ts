import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { startPeer } from './peers.ts';

/** For a peer that can only listen on every address. It gets a network of its own, which has just these loopback ports. */
export async function startPeerApart(site, name: string, command: string, args: string[], ports: number[]) {
  for (const port of ports) {
    const server = createServer((near) => pipeline(near, connect(port, '127.0.0.1'), near, () => near.destroy()));
    await once(server.listen(join(site.folder, String(port))), 'listening');
    site.onClose(() => void server.close());
  }
  const inside = [
    process.execPath,
    fileURLToPath(new URL('own-network.mjs', import.meta.url)),
    site.folder,
    ports.join(','),
  ];
  return startPeer(site, name, 'unshare', ['--net', '--pid', '--kill-child', ...inside, command, ...args]);
}
