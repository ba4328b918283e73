import { connect as connectHttp2, type IncomingHttpHeaders } from 'node:http2';
import { connect } from 'node:net';
import { second } from '../../base/duration.ts';
import { messageOf } from '../../base/problem.ts';
import { percentDecoded } from '../../base/text.ts';
import { decode, encode, frame, mapEntries, unframe } from './messages.ts';

export interface CriImage {
  id: string;
  repoDigests: string[];
}

export interface CriPull {
  image: string;
  /** A name and a password are the only form that every runtime reads. */
  login?: { username: string; password: string };
  namespace: string;
  sandbox?: { labels?: Record<string, string>; annotations?: Record<string, string> };
}

/** The runtime's refusal, or with `isDown` its silence. */
export class CriError extends Error {
  constructor(
    message: string,
    readonly isDown: boolean,
  ) {
    super(message);
  }
}

const statusMessage = (headers: IncomingHttpHeaders): string =>
  percentDecoded(String(headers['grpc-message'] ?? `gRPC status ${headers['grpc-status']}`));

/** CRI's image service on a Unix socket. A gRPC library would cost an idle agent more memory than all else in it. */
export class ImageService {
  constructor(readonly socket: string) {}

  /** Succeeds if a CRI runtime answers there. A containerd that serves only Docker does not. */
  async probe(): Promise<void> {
    await this.#call('ImageFsInfo', encode({}), AbortSignal.timeout(10 * second));
  }

  async status(image: string, signal: AbortSignal): Promise<CriImage | undefined> {
    const [found] = decode(await this.#call('ImageStatus', encode({ 1: encode({ 1: image }) }), signal), 1);
    return found && { id: decode(found, 1).join(''), repoDigests: decode(found, 3).map(String) };
  }

  async pull({ image, login, namespace, sandbox }: CriPull, signal: AbortSignal): Promise<void> {
    const auth = login && encode({ 1: login.username, 2: login.password });
    // CRI-O chooses its signature policy by the namespace.
    const metadata = encode({ 1: 'landfall-pull', 3: namespace });
    const config = encode({ 1: metadata, 6: mapEntries(sandbox?.labels), 7: mapEntries(sandbox?.annotations) });
    await this.#call('PullImage', encode({ 1: encode({ 1: image }), 2: auth, 3: config }), signal);
  }

  /** Each call has its own connection, so none is left stale by a runtime that restarts. */
  #call(method: string, request: Uint8Array, signal: AbortSignal): Promise<Buffer> {
    const session = connectHttp2('http://localhost', { createConnection: () => connect(this.socket) });
    return new Promise<Buffer>((resolve, reject) => {
      const down = (error: unknown): void => reject(new CriError(messageOf(error), !signal.aborted));
      const route = { ':method': 'POST', ':path': `/runtime.v1.ImageService/${method}` };
      const headers = { ...route, 'content-type': 'application/grpc', te: 'trailers' };
      const stream = session.on('error', down).request(headers, { signal });
      const chunks: Buffer[] = [];
      let ending: IncomingHttpHeaders = {};
      // A refusal with no body has its status among the first headers.
      for (const event of ['response', 'trailers']) {
        stream.on(event, (headers: IncomingHttpHeaders) => {
          ending = headers;
        });
      }
      stream.on('data', (chunk: Buffer) => chunks.push(chunk));
      stream.on('error', (error: Error) => down(error.cause ?? error));
      stream.on('close', () => {
        if (ending['grpc-status'] === undefined) down('it closed the connection');
        else if (ending['grpc-status'] === '0') resolve(unframe(Buffer.concat(chunks)));
        else reject(new CriError(statusMessage(ending), false));
      });
      stream.end(frame(request));
    }).finally(() => session.destroy());
  }
}
