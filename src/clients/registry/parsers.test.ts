import fc from 'fast-check';
import { expect, test } from 'vitest';
import { secretLogins } from '../logins/secret-logins.ts';
import { parseChallenges } from './challenge.ts';
import { JsonSieve, TooDense } from './json-sieve.ts';
import { nextLink } from './links.ts';
import { LoginUnavailable, parseUserAndPassword } from './login.ts';
import { dockerConfigLogins } from './logins/docker-config.ts';
import { hashedBytes, parseImageConfig, parseManifest, parseReferrers } from './manifest.ts';

const runs = { seed: 15, numRuns: 500 };
const madeOf = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 40, size: 'max' });
const word = fc.stringMatching(/^[a-z][a-z0-9_]{0,8}$/);
const spaces = fc.constantFrom('', ' ', '  ');
const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;

function outcomeOf(parse: () => unknown): unknown {
  try {
    return parse();
  } catch (error) {
    return error;
  }
}

test('challenges are read back as they were written, in any case and spacing', () => {
  const challenge = fc.record({ scheme: word, parameters: fc.dictionary(word, fc.string()) });
  const property = fc.property(fc.array(challenge), spaces, fc.boolean(), (challenges, gap, shouts) => {
    const spelled = (name: string): string => (shouts ? name.toUpperCase() : name);
    const written = challenges.map(({ scheme, parameters }) => {
      const pairs = Object.entries(parameters).map(([name, value]) => `${spelled(name)}${gap}=${gap}${quoted(value)}`);
      return `${spelled(scheme)} ${pairs.join(`${gap},${gap}`)}`;
    });
    const expected = challenges.map(({ scheme, parameters }) => ({
      scheme,
      parameters: new Map(Object.entries(parameters)),
    }));
    expect(parseChallenges(written.join(`,${gap}`))).toEqual(expected);
  });
  fc.assert(property, runs);
});

test('any header gives challenges, or says that it is too long', () => {
  const pieces = madeOf('Bearer', 'realm', ' ', ',', '=', '"', '\\', '__proto__', '\0', 'é');
  const property = fc.property(pieces, fc.constantFrom(1, 200, 20_000), (text, copies) => {
    const header = text.repeat(copies);
    const outcome = outcomeOf(() => parseChallenges(header));
    if (header.length > 8192) expect(outcome).toEqual(new Error('its WWW-Authenticate header is longer than 8 KiB'));
    else expect(outcome).toBeInstanceOf(Array);
  });
  fc.assert(property, runs);
});

test('the next link is found among any others, whatever their targets and titles hold', () => {
  const target = madeOf('/v2', '?', ',', ';', 'rel=next', '"', '%3E').map((text) => `/${text}`);
  const title = madeOf('<', '>', ',', ';', ' rel=next', 'a');
  const other = fc
    .tuple(target, title, fc.constantFrom('prev', 'first', 'nextpage'))
    .map(([to, text, rel]) => `<${to}>; title="${text}"; rel=${rel}`);
  const relation = fc.constantFrom('rel=next', 'rel="next"', 'REL = "last Next"');
  const property = fc.property(
    fc.array(other),
    fc.array(other),
    target,
    relation,
    spaces,
    (before, after, next, rel, gap) => {
      expect(nextLink([...before, `<${next}>${gap};${gap}${rel}`, ...after].join(`,${gap}`))).toBe(next);
      expect(nextLink([...before, ...after].join(','))).toBeUndefined();
    },
  );
  fc.assert(property, runs);
});

test('any Link header gives a part of itself, nothing, or an error that quotes none of it', () => {
  const pieces = madeOf('<', '>', '"', ' ', ';', ',', 'rel', '=', 'next', '?token=hush');
  const property = fc.property(pieces, fc.constantFrom(1, 400, 20_000), (text, copies) => {
    const outcome = outcomeOf(() => nextLink(text.repeat(copies)));
    if (typeof outcome === 'string') expect(text.repeat(copies)).toContain(`<${outcome}>`);
    else expect([undefined, new Error('the link to its next page is malformed')]).toContainEqual(outcome);
  });
  fc.assert(property, runs);
});

const repository = { registry: 'registry.test', repository: 'shop/api' };
const secrets = fc.constantFrom('hush', 'robot:hush', btoa('hush'), btoa('robot:hush'), '');
const anyValue = fc.oneof(secrets, fc.jsonValue({ maxDepth: 1 }), fc.constant({ toString: 'hush' }));
const fields = fc.dictionary(
  fc.constantFrom('auth', 'Auth', 'username', 'password', 'identitytoken', '__proto__'),
  anyValue,
);
const keys = fc.constantFrom(
  'registry.test',
  'https://registry.test/v1/',
  'https://robot:hush@registry.test',
  '*.test',
  '[',
  '',
);
const auths = fc.oneof({ arbitrary: fc.dictionary(keys, fc.oneof(fields, anyValue)), weight: 5 }, anyValue);
/** A config with values of any type, and now and then with a piece cut out or put in. */
const configs = fc
  .tuple(
    fc.record({ auths, credsStore: anyValue, credHelpers: fc.dictionary(keys, anyValue) }, { requiredKeys: ['auths'] }),
    fc.option(fc.tuple(fc.nat(200), madeOf('"', '{', '}', '\\', '\n')), { freq: 2 }),
  )
  .map(([config, damage]) => {
    const text = JSON.stringify(config);
    return damage ? text.slice(0, damage[0]) + damage[1] + text.slice(damage[0] + 1) : text;
  });

test('any Docker config gives logins, or says why not without quoting a secret', async () => {
  const issuers = { helper: () => ({ label: 'a helper', credential: async () => undefined }) };
  const property = fc.asyncProperty(configs, async (text) => {
    for (const login of await dockerConfigLogins(issuers, { text }, 'the config', repository)) {
      const outcome = await login.credential().catch((error) => error);
      expect(login.label + login.id).not.toContain('hush');
      if (outcome instanceof LoginUnavailable)
        expect(outcome.message).toMatch(/^(it is not valid JSON|its entry for [^:@]* is malformed)$/);
      else expect(outcome).toMatchObject({ username: expect.any(String), password: expect.any(String) });
    }
  });
  await fc.assert(property, runs);
});

test('any pull secret gives logins, or says why not without quoting a secret', () => {
  const types = fc.constantFrom('kubernetes.io/dockerconfigjson', 'kubernetes.io/dockercfg', 'Opaque');
  const property = fc.property(configs, types, (text, type) => {
    const encoded = Buffer.from(text).toString('base64');
    const secret = { metadata: { name: 'login' }, type, data: { '.dockerconfigjson': encoded, '.dockercfg': encoded } };
    const outcome = secretLogins(secret, undefined, repository, {});
    if (typeof outcome === 'string')
      expect(outcome).toMatch(/^it (is malformed|has no entry for registry.test\/shop\/api)$/);
    else expect(new Set(outcome.map(({ label }) => label))).toEqual(new Set(['Secret login']));
  });
  fc.assert(property, runs);
});

test('any text gives a user and a password, or is described and not quoted', () => {
  const property = fc.property(madeOf('hush', ':', '\n', ' ', '{', '_json_key'), (text) => {
    const outcome = outcomeOf(() => parseUserAndPassword(text));
    if (outcome instanceof LoginUnavailable) expect(outcome.message).not.toContain('hush');
    else expect(`${outcome.username}:${outcome.password}`).toBe(text.trim());
  });
  fc.assert(property, runs);
});

function sifted(text: string, cut: number, options): string {
  const [sieve, bytes] = [new JsonSieve(options), Buffer.from(text)];
  const chunks = Array.from({ length: Math.ceil(bytes.length / cut) }, (_, at) =>
    bytes.subarray(at * cut, (at + 1) * cut),
  );
  return Buffer.concat(chunks.map((chunk) => sieve.sift(chunk))).toString();
}

const awkwardText = madeOf('"', '\\', '{', '}', '[', ']', ',', ':', 'é');

test('the sieve empties the objects inside a document and changes nothing else, wherever the chunks end', () => {
  const documents = fc.dictionary(
    awkwardText,
    fc.oneof(fc.jsonValue(), fc.array(awkwardText), fc.dictionary(awkwardText, awkwardText)),
  );
  const property = fc.property(documents, fc.integer({ min: 1, max: 20 }), (document, cut) => {
    const text = JSON.stringify(document, null, 1);
    const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
    const expected = Object.entries(JSON.parse(text)).map(([key, value]) => [key, isObject(value) ? {} : value]);
    expect(Object.entries(JSON.parse(sifted(text, cut, { mostValues: 1e6, isShallow: true })))).toEqual(expected);
    expect(sifted(text, cut, { mostValues: 1e6 })).toBe(text);
  });
  fc.assert(property, runs);
});

test('the sieve counts values, and not what their text holds', () => {
  const property = fc.property(fc.array(awkwardText), fc.nat(10), (texts, mostValues) => {
    const outcome = outcomeOf(() => sifted(JSON.stringify(texts), 3, { mostValues }));
    expect(outcome instanceof TooDense).toBe(texts.length - 1 > mostValues);
  });
  fc.assert(property, runs);
});

test('a value of any type, in any field of a manifest or a config, is read or passed over', () => {
  const names = fc.constantFrom(
    ...'manifests config digest platform os architecture signatures protected schemaVersion created'.split(' '),
  );
  const { value } = fc.letrec((inner) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(1, null, 'linux', `sha256:${'a'.repeat(64)}`),
      fc.array(inner('value')),
      fc.dictionary(names, inner('value')),
    ),
  }));
  const property = fc.property(value, (document) => {
    const body = Buffer.from(JSON.stringify(document));
    expect([undefined, 'index', 'image', 'legacy']).toContain(parseManifest(hashedBytes(body))?.kind);
    expect(parseReferrers(body)).toBeInstanceOf(Array);
    expect(parseImageConfig(body)).toHaveProperty('builtAt');
  });
  fc.assert(property, runs);
});

test("only a person's own config lends the login of one path to another", async () => {
  const text = JSON.stringify({ auths: { 'registry.example.com/team-a': { auth: btoa('robot:password') } } });
  const other = { registry: 'registry.example.com', repository: 'team-b/api' };
  const logins = (options) => dockerConfigLogins({}, { text }, 'the config', other, options);
  expect([(await logins({})).length, (await logins({ isPersonal: true })).length]).toEqual([0, 1]);
});

test.each([
  ['reg.example/team-a', 'reg.example/team-a', 1],
  ['reg.example/team-a', 'reg.example/team-a/api', 1],
  ['reg.example/team-a/', 'reg.example/team-a/api', 1],
  ['reg.example/team-a', 'reg.example/team-ab/api', 0],
  ['*.example/team-a', 'reg.example/team-ab', 0],
  ['https://reg.example/v2/team-a', 'reg.example/team-ab/api', 0],
  ['https://reg.example/v2', 'reg.example/shop/api', 1],
  ['https://reg.example/v1', 'reg.example/shop/api', 1],
  ['reg.example/v2', 'reg.example/shop/api', 1],
  ['reg.example/v2-team', 'reg.example/shop/api', 0],
  ['https://reg.example/v2/v1', 'reg.example/shop/api', 0],
  ['https://index.docker.io/v1', 'docker.io/shop/api', 1],
])("in an administrator's config, the key %s gives %s %i login", async (key, name, count) => {
  const text = JSON.stringify({ auths: { [key]: { auth: btoa('robot:password') } } });
  const [registry, ...path] = name.split('/');
  const logins = await dockerConfigLogins({}, { text }, 'the config', { registry, repository: path.join('/') });
  expect(logins).toHaveLength(count);
});
