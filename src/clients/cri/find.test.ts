import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http2';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findRuntime, knownSockets } from './find.ts';
import { encode, frame } from './messages.ts';

const plain = '/run/containerd/containerd.sock';

/** A folder that stands for a node's root, with a server on each socket that answers with that gRPC status. */
async function hostWith(sockets: Record<string, number>) {
  const root = mkdtempSync(join(tmpdir(), 'cri-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, status] of Object.entries(sockets)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    const server = createServer((request, response) => {
      response.addTrailers({ 'grpc-status': status, 'grpc-message': 'unknown%20service' });
      request.resume().on('end', () => response.end(frame(encode({}))));
    });
    onTestFinished(() => void server.close());
    await once(server.listen(join(root, path)), 'listening');
  }
  return root;
}

test.each(knownSockets)('finds %s, before any plain containerd', async (path) => {
  const root = await hostWith({ [plain]: 0, [path]: 0 });
  expect((await findRuntime(undefined, root)).socket).toBe(join(root, path));
});

test('takes the socket that it is given, as the kubelet spells it', async () => {
  const root = await hostWith({ [plain]: 0, '/own.sock': 0 });
  expect((await findRuntime('unix:///own.sock', root)).socket).toBe(join(root, 'own.sock'));
});

test.each([
  { sockets: {}, cause: /^There is no socket at .*crio\.sock/ },
  { sockets: { [plain]: 12 }, cause: /containerd\.sock does not serve CRI: unknown service/ },
])('says why $sockets will not do', async ({ sockets, cause }) => {
  await expect(findRuntime(undefined, await hostWith(sockets))).rejects.toThrow(cause);
});
