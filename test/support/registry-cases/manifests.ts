import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { digestOf } from '../../../sandbox/images/layer.ts';
import { errorBody, type Handler, type MockRegistry, type Row, reply, types } from './scene.ts';

const otherDigest = `sha256:${'a'.repeat(64)}`;

const handled = (when: string, kind: RegExp, handler: Handler, more: Partial<Row> = {}): Row => ({
  when,
  setUp: ({ registry }) => registry.on(kind, handler),
  ...more,
});

const served = (when: string, kind: RegExp, headers: object, more: Partial<Row> = {}, encode = undefined): Row => ({
  when,
  setUp: ({ registry }) => registry.on(kind, (request, response) => registry.serve(request, response, headers, encode)),
  ...more,
});

/** It is served only to those who accept its type. */
const published = (
  when: string,
  make: (registry: MockRegistry) => { digest: string },
  more: Partial<Row> = {},
): Row => ({
  when,
  setUp({ registry }) {
    registry.publish(make(registry));
    registry.on(/manifests/, (request, response) => {
      const { type } = registry.content.get(request.path.split('/').at(-1));
      return !request.headers.accept.includes(type) && reply(404)(request, response);
    });
  },
  ask: 'config',
  ...more,
});

/** Its digest is that of the manifest without the signatures. */
function signedSchema1(registry: MockRegistry, name = 'shop/api') {
  const payload = JSON.stringify({ schemaVersion: 1, name, architecture: 'amd64', fsLayers: [], history: [] }, null, 3);
  const format = { formatLength: payload.length - 2, formatTail: Buffer.from('\n}').toString('base64url') };
  const signatures = [{ signature: 'c2ln', protected: Buffer.from(JSON.stringify(format)).toString('base64url') }];
  const body = Buffer.from(`${payload.slice(0, -2)},\n   "signatures": ${JSON.stringify(signatures)}\n}`);
  const digest = digestOf(Buffer.from(payload));
  registry.content.set(digest, { type: types.signed, body });
  return { digest, body };
}

function serveSchema1(registry: MockRegistry) {
  const digest = registry.publish(signedSchema1(registry));
  registry.on(/manifests/, (request, response) =>
    request.headers.accept.includes(types.signed)
      ? registry.serve(request, response, { 'docker-content-digest': digest })
      : reply(404)(request, response),
  );
}

const gzipped = { 'content-encoding': 'gzip' };

export const manifests: Row[] = [
  ...[400, 401, 403, 404, 405, 406, 412, 500, 501].map((status) =>
    handled(`HEAD answers ${status}`, /HEAD/, reply(status)),
  ),
  handled('HEAD is hung up on', /HEAD/, ({ socket }) => socket.destroy()),
  handled('HEAD answers 204', /HEAD/, reply(204)),
  served('HEAD has no digest', /HEAD/, { 'docker-content-digest': undefined }),
  served('HEAD has a digest that is cut short', /HEAD/, { 'docker-content-digest': 'sha256:abc' }),
  served('HEAD has no type and no length', /HEAD/, { 'content-type': undefined, 'content-length': undefined }),
  served('HEAD has the type of a web page', /HEAD/, { 'content-type': 'text/html' }),
  served('GET has no digest, as at ECR', /GET manifests/, { 'docker-content-digest': undefined }, { ask: 'manifest' }),
  served('GET has a wrong digest', /GET manifests/, { 'docker-content-digest': otherDigest }, { ask: 'config' }),
  served(
    'HEAD has a wrong digest',
    /HEAD/,
    { 'docker-content-digest': otherDigest },
    {
      landfall: /^DigestNotFound/,
      crane: new RegExp(otherDigest),
    },
  ),
  {
    when: 'HEAD works',
    saw: ({ registry }) =>
      expect(registry.seen(/GET manifests/).filter(({ path }) => path.endsWith('1.0.0'))).toEqual([]),
  },
  {
    when: 'a manifest is served under its tag, and not under its digest',
    setUp: ({ registry }) => registry.content.delete(registry.digest),
    landfall: /^DigestNotFound/,
    why: 'Pods pull by the digest, so writing it would break them.',
  },

  published('an OCI image', (registry) => registry.image()),
  published('a Docker image', (registry) =>
    registry.image({ type: types.dockerImage, configType: types.dockerConfig }),
  ),
  published('an OCI index', (registry) =>
    registry.index([registry.image({ architecture: 'arm64' }), registry.image()]),
  ),
  published('a Docker manifest list', (registry) =>
    registry.index([registry.image({ type: types.dockerImage })], types.dockerList),
  ),
  published('an index inside an index', (registry) => registry.index([registry.index([registry.image()])])),
  published('an index with an attestation', (registry) =>
    registry.index([
      { ...registry.image({ architecture: 'none' }), platform: { os: 'unknown', architecture: 'unknown' } },
      registry.image(),
    ]),
  ),
  published('an index whose entry states no platform', (registry) =>
    registry.index([{ ...registry.image(), platform: undefined }]),
  ),
  published('an empty index', (registry) => registry.index([]), { ask: 'digest' }),
  published('a manifest that states no type', (registry) => registry.image({ mediaType: undefined })),
  published('a manifest of 4 MiB', (registry) => registry.image({ annotations: { note: '[{,:'.repeat(2 ** 20) } })),
  published('a manifest of 9 MiB', (registry) => registry.image({ annotations: { note: 'x'.repeat(9 * 2 ** 20) } }), {
    landfall: /larger than 8 MiB/,
    why: "One tenant's answers must not use up the memory of all. containerd stops at 4 MiB.",
  }),
  published('a Helm chart', (registry) => registry.image({ configType: 'application/vnd.cncf.helm.config.v1+json' }), {
    ask: 'manifest',
  }),
  published(
    'an artifact whose empty config is not stored',
    (registry) => {
      const config = {
        mediaType: 'application/vnd.oci.empty.v1+json',
        digest: digestOf(Buffer.from('{}')),
        size: 2,
        data: 'e30=',
      };
      return registry.image({ artifactType: 'application/spdx+json', config });
    },
    { ask: 'manifest' },
  ),
  { when: 'signed schema 1', setUp: ({ registry }) => serveSchema1(registry), ask: 'digest' },
  {
    when: 'signed schema 1, with no HEAD',
    setUp({ registry }) {
      registry.on(/HEAD/, reply(405));
      serveSchema1(registry);
    },
  },
  {
    when: 'signed schema 1 that is not what its digest names',
    setUp({ registry }) {
      serveSchema1(registry);
      registry.content.get(registry.digest).body = signedSchema1(registry, 'shop/other').body;
    },
    landfall: /has another digest/,
    why: 'What a digest names is checked against it, so that a mirror cannot swap it.',
  },
  published(
    'unsigned schema 1',
    (registry) =>
      registry.put('application/vnd.docker.distribution.manifest.v1+json', { schemaVersion: 1, fsLayers: [] }),
    { ask: 'manifest' },
  ),

  served(
    'the type has a parameter',
    /manifests/,
    { 'content-type': `${types.image}; charset=utf-8` },
    { ask: 'config' },
  ),
  served('the type is plain JSON', /manifests/, { 'content-type': 'application/json' }, { ask: 'config' }),
  served(
    'the type is that of any bytes',
    /manifests/,
    { 'content-type': 'application/octet-stream' },
    { ask: 'config' },
  ),
  served('bodies come in chunks', /GET (manifests|blobs)/, { 'content-length': undefined }, { ask: 'config' }),
  served('a manifest is compressed', /GET manifests/, gzipped, { ask: 'manifest' }, gzipSync),
  served('a config is compressed', /blobs/, gzipped, { ask: 'config' }, gzipSync),
  served('a tag list is compressed', /tags/, gzipped, { ask: 'ls' }, gzipSync),
  served('a manifest is said to be compressed, and is not', /GET manifests/, gzipped, {
    ask: 'manifest',
    landfall: /gzip/,
    crane: /gzip: invalid header/,
  }),
  served(
    'a manifest is not what its digest names',
    /GET manifests/,
    {},
    { ask: 'manifest', landfall: /has another digest/, crane: /does not match requested digest/ },
    (body) => Buffer.from(`${body} `),
  ),
  served(
    'a config is not what its digest names',
    /blobs/,
    {},
    { ask: 'config', landfall: /has another digest/, crane: /error verifying sha256/ },
    (body) => Buffer.from(`${body}`.replace('amd64', 'arm64')),
  ),
  served('there is a Warning', /manifests/, { warning: '299 - "this registry is moving"' }),
  served('the headers take 40 kB', /manifests/, { 'set-cookie': Array(10).fill(`session=${'x'.repeat(4000)}`) }),
  handled(
    "a proxy's login page stands in for the manifest",
    /manifests/,
    reply(200, { 'content-type': 'text/html' }, '<html>'),
    {
      landfall: /is no manifest/,
      crane: new RegExp(digestOf(Buffer.from('<html>'))),
    },
  ),

  {
    when: 'the tag does not exist',
    setUp: (scene) => Object.assign(scene, { tag: 'absent' }),
    landfall: /^TagNotFound/,
    crane: /MANIFEST_UNKNOWN/,
  },
  {
    when: 'the digest does not exist',
    ask: 'manifest',
    setUp: ({ registry }) => registry.content.delete(registry.digest),
    landfall: /^DigestNotFound/,
    crane: /MANIFEST_UNKNOWN/,
  },
  handled('the repository does not exist', /tags/, reply(404, {}, errorBody('NAME_UNKNOWN', 'not known')), {
    ask: 'ls',
    landfall: /^TagNotFound.*does not exist/,
    crane: /NAME_UNKNOWN/,
  }),
  handled('a 403 says why', /manifests/, reply(403, {}, errorBody('DENIED', 'the address is not allowed')), {
    landfall: /^RegistryDenied.*the address is not allowed/,
    crane: /the address is not allowed/,
  }),
  handled(
    "Harbor's policy forbids the image",
    /manifests/,
    reply(412, {}, errorBody('PROJECTPOLICYVIOLATION', 'it is not signed')),
    {
      landfall: /^RegistryDenied.*it is not signed/,
      crane: /it is not signed/,
    },
  ),
  handled('an error has a code and no message', /manifests/, reply(400, {}, { errors: [{ code: 'NAME_INVALID' }] }), {
    landfall: /400, NAME_INVALID/,
    crane: /NAME_INVALID/,
  }),
  handled('an error is a web page', /manifests/, reply(400, {}, '<html>Blocked</html>'), {
    landfall: /answered 400/,
    crane: /400 Bad Request/,
  }),
  handled('an error is 10 MiB long', /manifests/, reply(403, {}, 'x'.repeat(10 * 2 ** 20)), {
    landfall: /^RegistryDenied/,
    crane: /403 Forbidden/,
  }),
  {
    when: 'the name has many segments, and the tag is as long as can be',
    setUp(scene) {
      Object.assign(scene, { name: `${scene.registry.host}/a/b__c/d-e.f/api`, tag: `_${'Z'.repeat(127)}` });
      scene.registry.content.set(scene.tag, scene.registry.content.get('1.0.0'));
    },
    saw: ({ registry }) => expect(registry.seen(/manifests/)[0].path).toContain('/v2/a/b__c/d-e.f/api/manifests/_Z'),
  },
];
