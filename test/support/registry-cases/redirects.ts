import { expect } from 'vitest';
import { hasLogin, type MockRegistry, type Row, readsMore, reply, type Scene } from './scene.ts';

function redirect(from: MockRegistry, kind: RegExp, to: (request) => string | undefined, status = 307): void {
  from.on(kind, (request, response) => to(request) && reply(status, { location: to(request) })(request, response));
}

/** The registry wants a login, and sends these requests on to a host that must not see it. */
function elsewhere(when: string, kind: RegExp, more: Partial<Row> & { prepare?(other: MockRegistry): void } = {}): Row {
  const setUp = async (scene: Scene) => {
    const other = await scene.stranger();
    scene.logIn();
    scene.wantBasic();
    redirect(scene.registry, kind, ({ path }) => `${other.url}${path}?X-Signature=a%2Fb+c%3D&empty=`);
    more.prepare?.(other);
  };
  return { when, ask: 'config', ...more, setUp };
}

function chain(length: number, more: Partial<Row> = {}): Row {
  const next = ({ path, form }) => Number(form.get('hop')) < length && `${path}?hop=${Number(form.get('hop')) + 1}`;
  return { when: `a chain of ${length}`, setUp: ({ registry }) => redirect(registry, /manifests/, next), ...more };
}

const hasIdentity = ({ form }): boolean => form.get('refresh_token') === 'hush-identity';

export const redirects: Row[] = [
  ...[301, 302, 303, 307, 308].map(
    (status): Row => ({
      when: `${status} to another path, which wants the login too`,
      ask: 'config',
      setUp(scene) {
        scene.logIn();
        scene.wantBasic();
        redirect(
          scene.registry,
          /manifests|blobs/,
          ({ path }) => !path.startsWith('/moved') && `/moved${path}`,
          status,
        );
      },
    }),
  ),
  {
    when: 'a location that is relative to the path',
    setUp: ({ registry }) =>
      redirect(registry, /manifests/, ({ path }) => path.endsWith('1.0.0') && `../manifests/${registry.digest}`),
  },
  {
    when: 'a location with no scheme',
    async setUp(scene) {
      const other = await scene.stranger();
      redirect(scene.registry, /manifests/, ({ path }) => `//${other.host}${path}`);
    },
  },
  elsewhere('blobs are at signed URLs', /blobs/, {
    saw: ({ strangers }) => expect(strangers[0].requests[0].url).toMatch(/\?X-Signature=a%2Fb\+c%3D&empty=$/),
  }),
  elsewhere('everything is at another host, as for registry.k8s.io', /manifests|blobs/, {
    saw: ({ strangers }) => expect(strangers[0].seen(/manifests/)[0].headers.accept).toContain('oci.image.index'),
  }),
  elsewhere('a URL is signed for GET, and refuses HEAD', /manifests/, {
    ask: 'digest',
    prepare: (other) => other.on(/HEAD/, reply(403)),
  }),
  elsewhere('storage knows no digest and no type', /manifests/, {
    ask: 'digest',
    prepare: (other) =>
      other.on(/./, (request, response) =>
        other.serve(request, response, { 'docker-content-digest': undefined, 'content-type': 'binary/octet-stream' }),
      ),
  }),
  elsewhere('the other host asks for a login', /blobs/, {
    prepare: (other) => other.on(/./, reply(401, { 'www-authenticate': `Bearer realm="${other.url}/token"` })),
    landfall: /^RegistryDenied/,
    crane: /401/,
  }),
  {
    when: 'the way leads to another host and back',
    async setUp(scene) {
      const other = await scene.stranger();
      scene.logIn();
      scene.wantBasic();
      redirect(scene.registry, /manifests/, ({ path, form }) => !form.has('back') && other.url + path);
      redirect(other, /./, ({ path }) => `${scene.registry.url}${path}?back`);
    },
  },
  {
    when: 'the location holds a login of its own',
    ask: 'config',
    async setUp(scene) {
      const storage = await scene.mock();
      storage.on(
        /./,
        (request, response) =>
          request.headers.authorization !== `Basic ${btoa('a:b')}` && reply(403)(request, response),
      );
      redirect(scene.registry, /blobs/, ({ path }) => `http://a:b@${storage.host}${path}`);
    },
  },
  {
    when: 'the location is a loopback address',
    async setUp(scene) {
      const other = await scene.stranger({ name: '127.0.0.1' });
      redirect(scene.registry, /manifests/, ({ path }) => other.url + path);
    },
    ...readsMore(/SSRF protection/),
  },
  chain(12),
  chain(40, { landfall: /redirects without end/, why: 'A loop must end. crane follows one for ever.' }),
  {
    when: 'a loop at every path',
    setUp: ({ registry }) => redirect(registry, /./, ({ url }) => url),
    landfall: /redirects without end/,
    crane: /stopped after 10 redirects/,
  },
  {
    when: 'no location',
    setUp: ({ registry }) => registry.on(/manifests/, reply(302)),
    landfall: /answered 302/,
    crane: /302/,
  },
  {
    when: 'a location that is a file',
    setUp: ({ registry }) => redirect(registry, /manifests/, () => 'file:///etc/passwd'),
    landfall: /not HTTP/,
    crane: /unsupported protocol scheme/,
  },
  {
    when: 'a location that is malformed',
    setUp: ({ registry }) => redirect(registry, /manifests/, () => 'http://[hush'),
    landfall: /redirects to a malformed/,
    crane: /failed to parse Location/,
  },

  {
    when: 'the realm moves on its own host',
    async setUp(scene) {
      scene.logIn();
      const server = await scene.wantTokens({ admits: hasLogin });
      server.fault = (request, response) =>
        request.path === '/token' && reply(302, { location: `/new${request.url}` })(request, response);
    },
  },
  {
    when: 'the realm moves to another host, which needs no login',
    async setUp(scene) {
      scene.logIn();
      const [server, other] = [await scene.wantTokens(), await scene.stranger()];
      other.on(/./, server.issue);
      server.fault = (request, response) => reply(307, { location: other.url + request.url })(request, response);
    },
  },
  {
    when: 'the realm moves on its own host, for an identity token',
    async setUp(scene) {
      scene.logIn({ identitytoken: 'hush-identity' });
      const server = await scene.wantTokens({ admits: hasIdentity });
      server.fault = (request, response) =>
        request.path === '/token' && reply(308, { location: '/token/' })(request, response);
    },
  },
  {
    when: 'the realm moves to another host, for an identity token',
    async setUp(scene) {
      scene.logIn({ identitytoken: 'hush-identity' });
      const [server, other] = [await scene.wantTokens({ admits: hasIdentity }), await scene.stranger()];
      other.on(/./, server.issue);
      server.fault = reply(307, { location: `${other.url}/token` });
    },
    landfall: /a login does not follow/,
    why: 'A login follows no redirect to another host.',
    saw: ({ strangers }, tool) => expect(strangers[0].requests.some(hasIdentity)).toBe(tool === 'crane'),
  },
];
