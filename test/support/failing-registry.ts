import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { gzipSync } from 'node:zlib';
import { digestOf, layerOf } from '../../sandbox/images/layer.ts';
import { hostArchitecture } from '../../sandbox/images/push.ts';
import { authority, leaf } from './certificates.ts';

const oci = 'application/vnd.oci.image';

const answer =
  (status: number, code?: string, message?: string, headers = {}) =>
  (response) =>
    response
      .writeHead(status, { ...(code && { 'content-type': 'application/json' }), ...headers })
      .end(code && JSON.stringify({ errors: [{ code, message }] }));

const serving = (type: string, content: Buffer) => (response) =>
  response
    .writeHead(200, {
      'content-type': type,
      'content-length': content.length,
      'docker-content-digest': digestOf(content),
    })
    .end(content);

/** The answers that make up one image, by the end of their path. `parts` replaces some by name. */
async function imageWith(
  name: string,
  { parts = {}, content = undefined, diffId = undefined, types = {}, index = undefined } = {},
) {
  const layer = await layerOf({ name });
  const compressed = content ?? layer.compressed;
  const rootfs = { type: 'layers', diff_ids: [diffId ?? layer.diffId] };
  const config = Buffer.from(
    JSON.stringify({ os: 'linux', architecture: hostArchitecture, config: { Cmd: [name] }, rootfs }),
  );
  const describe = (mediaType: string, body: Buffer) => ({ mediaType, digest: digestOf(body), size: body.length });
  const encode = (mediaType: string, fields) => Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...fields }));
  const manifest = encode(`${oci}.manifest.v1+json`, {
    config: describe(types.config ?? `${oci}.config.v1+json`, config),
    layers: [describe(types.layer ?? `${oci}.layer.v1.tar+gzip`, compressed)],
  });
  const child = { ...describe(`${oci}.manifest.v1+json`, manifest), platform: { os: 'linux', architecture: index } };
  const top = index ? encode(`${oci}.index.v1+json`, { manifests: [child] }) : manifest;
  const tagged = serving(index ? `${oci}.index.v1+json` : child.mediaType, top);
  return {
    config: digestOf(config),
    answers: {
      any: parts.any,
      [`manifests/${child.digest}`]: parts.child ?? serving(child.mediaType, manifest),
      [`manifests/${digestOf(top)}`]: tagged,
      'manifests/1': tagged,
      [`blobs/${digestOf(config)}`]: parts.config ?? serving('application/octet-stream', config),
      [`blobs/${digestOf(compressed)}`]: parts.layer
        ? (response) => parts.layer(response, compressed)
        : serving('application/octet-stream', compressed),
    },
  };
}

export interface Listening {
  /** Gives the server a port that the runtime reaches, both as `localhost` and as `host`. */
  listen(server): Promise<number>;
  /** Not loopback, so that the runtime insists on TLS. */
  host: string;
}

/** Registries that fail a pull in each way that a real one does. Gives an image for each way, by its name. */
export async function failingImages({ listen, host }: Listening): Promise<Record<string, string>> {
  const images = {};
  const repositories = new Map();
  const handle = (request, response) => {
    const [, repository, path] = /^\/v2\/(r[0-9]+)\/([^?]*)/.exec(request.url) ?? [];
    if (!repository) return response.writeHead(200).end('{}');
    const answers = repositories.get(repository);
    (answers.any ?? answers[path] ?? answer(404, 'MANIFEST_UNKNOWN', 'manifest unknown'))(response);
  };
  const registry = `localhost:${await listen(createServer(handle))}`;
  const add = async (name: string, options = {}) => {
    const { answers, config } = await imageWith(`${name} ${registry}`, options);
    const repository = `r${repositories.size}`;
    repositories.set(repository, answers);
    images[name] = `${registry}/${repository}:1`;
    return { repository: `${registry}/${repository}`, config };
  };
  const addAnswer = (name: string, any) => add(name, { parts: { any } });

  const whole = await add('a missing tag');
  images['a missing tag'] = `${whole.repository}:2`;
  images['a missing digest'] = `${whole.repository}@sha256:${'0'.repeat(64)}`;
  images["a config's digest"] = `${whole.repository}@${whole.config}`;
  await addAnswer('a missing repository', answer(404, 'NAME_UNKNOWN', 'repository name not known to registry'));
  await addAnswer('403', answer(403, 'DENIED', 'requested access to the resource is denied'));
  await addAnswer(
    '412',
    answer(
      412,
      'PROJECTPOLICYVIOLATION',
      'current image with 3 vulnerabilities cannot be pulled due to configured policy',
    ),
  );
  await addAnswer(
    '429',
    answer(429, 'TOOMANYREQUESTS', 'You have reached your pull rate limit.', { 'retry-after': '1' }),
  );
  for (const status of [400, 402, 407, 500, 502, 503, 504]) await addAnswer(`${status}`, answer(status));
  await addAnswer('a web page', serving('text/html', Buffer.from('<html>Sign in</html>')));
  await addAnswer('a redirect loop', (response) => response.writeHead(307, { location: response.req.url }).end());
  await addAnswer('a closed connection', (response) => response.socket.end());
  await addAnswer('a reset connection', (response) => response.socket.resetAndDestroy());
  const schemaOne = { schemaVersion: 1, name: 'old', tag: '1', fsLayers: [], history: [] };
  await addAnswer(
    'schema 1',
    serving('application/vnd.docker.distribution.manifest.v1+prettyjws', Buffer.from(JSON.stringify(schemaOne))),
  );

  const gone = answer(404, 'BLOB_UNKNOWN', 'blob unknown to registry');
  await add('another platform', { index: 's390x' });
  await add('a missing child', {
    index: hostArchitecture,
    parts: { child: answer(404, 'MANIFEST_UNKNOWN', 'manifest unknown') },
  });
  await add('a missing config', { parts: { config: gone } });
  await add('a missing layer', { parts: { layer: gone } });
  for (const status of [403, 429, 503])
    await add(`${status} for a layer`, {
      parts: { layer: (response) => answer(status, undefined, undefined, { 'retry-after': '1' })(response) },
    });
  await add('an altered layer', {
    parts: { layer: (response, layer) => response.end(Buffer.from(layer).fill(7, 4, 8)) },
  });
  await add('a layer that is no archive', {
    content: gzipSync('no archive'.repeat(99)),
    diffId: digestOf(Buffer.from('no archive'.repeat(99))),
  });
  await add('a config for other layers', { diffId: `sha256:${'1'.repeat(64)}` });
  const cutShort = (response, layer) =>
    response
      .writeHead(200, { 'content-length': layer.length })
      .write(layer.subarray(0, 20), () => response.socket.end());
  await add('a layer that is cut short', { parts: { layer: cutShort } });
  await add('a Helm chart', {
    types: {
      config: 'application/vnd.cncf.helm.config.v1+json',
      layer: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip',
    },
  });

  const addServer = async (name: string, server, at = 'localhost') => {
    images[name] = `${at}:${await listen(server)}/r0:1`;
  };
  const challenge = (text: string) =>
    answer(401, 'UNAUTHORIZED', 'authentication required', { 'www-authenticate': text });
  await addServer(
    'Basic',
    createServer((_request, response) => challenge('Basic realm="test"')(response)),
  );
  const tokens = {
    'a token without the right': (response) => response.end('{"token":"none"}'),
    'a token service that answers with a web page': (response) => response.end('<html>'),
    ...Object.fromEntries(
      [401, 403, 404, 429, 500].map((status) => [
        `${status} for a token`,
        answer(status, undefined, undefined, { 'retry-after': '1' }),
      ]),
    ),
  };
  for (const [name, token] of Object.entries(tokens)) {
    const server = createServer(({ url, headers }, response) => {
      const scope = headers.authorization ? ',error="insufficient_scope"' : '';
      return url.startsWith('/token')
        ? token(response)
        : challenge(`Bearer realm="http://${headers.host}/token",service="test"${scope}`)(response);
    });
    await addServer(name, server);
  }

  const issuer = authority('Private CA');
  const secure = (options) => createTlsServer(leaf('registry', { issuer, hosts: [host], ...options }), handle);
  await addServer('an unknown CA', secure({}), host);
  await addServer('an expired certificate', secure({ expired: true }), host);
  await addServer('a certificate for another name', secure({ hosts: ['other.test'] }), host);
  await addServer('plain HTTP', createServer(handle), host);
  await addServer(
    'a silent server',
    createTcpServer((socket) => socket.on('error', () => undefined).resume()),
    host,
  );
  images['a closed port'] = `${host}:1/r0:1`;
  return images;
}
