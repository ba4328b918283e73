import { expect, test } from 'vitest';
import { slsa1, slsa02 } from '../../../test/support/sigstore.ts';
import { provenancePolicy } from './provenance.ts';
import { githubIssuer } from './signer.ts';

const [shop, main] = ['https://github.com/acme/shop', 'refs/heads/main'];
const v1 = (predicate = slsa1()) => ({ predicateType: 'https://slsa.dev/provenance/v1', predicate });
const v02 = (predicate) => ({ predicateType: 'https://slsa.dev/provenance/v0.2', predicate });
const withParameters = (externalParameters) => v1({ buildDefinition: { externalParameters } });

/** The predicate always names the shop's main branch. */
function accepts(policy, { issuer = githubIssuer, ...source }) {
  const signer = { issuer, subject: 'workflow', source: { repository: shop, ref: main, ...source } };
  return provenancePolicy({ repository: shop, ...policy }).whyRefused(signer, v1()) === undefined;
}

test.each([
  'github.com/acme/shop',
  'https://github.com/Acme/Shop.git',
  'https://github.com/acme/shop/',
  'git+https://github.com/acme/shop',
  'git@github.com:acme/shop.git',
  'ssh://git@github.com:22/acme/shop',
  'github.com/acme/*',
])('%s names the repository, and no lookalike', (repository) => {
  const others = ['github.com/acme-corp/shop', 'github.com.example.com/acme/shop', 'example.com/github.com/acme/shop'];
  expect(accepts({ repository }, {})).toBe(true);
  expect(others.filter((other) => accepts({ repository }, { repository: `https://${other}` }))).toEqual([]);
  expect(accepts({ repository }, { repository: `${shop}-old` })).toBe(repository.endsWith('*'));
});

test.each([
  [main, main, true],
  ['main', main, true],
  ['main', 'refs/tags/main', false],
  ['main', `${main}2`, false],
  ['release/*', 'refs/heads/release/1.2', true],
  ['refs/tags/v*', 'refs/tags/v1.2.0', true],
  ['refs/tags/v*', 'refs/heads/refs/tags/v1', false],
  ['refs/*', undefined, false],
  [undefined, 'refs/pull/7/merge', true],
])('the ref %s and a build at %s: %s', (ref, built, expected) => {
  expect(accepts({ ref }, { ref: built })).toBe(expected);
});

test.each([
  [shop, `${githubIssuer}/acme`, true],
  [shop, `${githubIssuer}.example.com`, false],
  [shop, 'https://oidc.codefresh.io', false],
  ['https://gitlab.com/acme/team/shop', 'https://gitlab.com', true],
  ['https://gitlab.com/acme/team/shop', 'https://gitlab.example.com', false],
  ['https://git.acme.com/acme/shop', 'https://git.acme.com/_services/token', true],
  ['https://acme.ghe.com/acme/shop', 'https://token.actions.acme.ghe.com', true],
])('a build from %s by the word of %s: %s', (repository, issuer, expected) => {
  expect(accepts({ repository }, { repository, issuer })).toBe(expected);
});

const builder = { issuer: 'https://ci.example.com', subject: 'builder' };
const byBuilder = provenancePolicy({ repository: shop, ref: main, identities: [builder] });

test.each([
  ['a workflow', v1(), true],
  ['a workflow of a fork', v1(slsa1('https://github.com/mallory/shop')), false],
  ['a workflow on another branch', v1(slsa1(shop, 'refs/heads/dev')), false],
  ["BuildKit's context", withParameters({ configSource: { uri: `${shop}.git#${main}:api` } }), true],
  ['a source', withParameters({ source: `git+${shop}@${main}` }), true],
  ['a config source', v02(slsa02()), true],
  ['a config source with no ref', v02(slsa02(shop)), false],
  ['only a material', v02({ materials: [{ uri: `git+${shop}@${main}` }] }), false],
  ['nothing', v1(null), false],
])("a listed builder's predicate that names %s", (_what, statement, expected) => {
  expect(byBuilder.whyRefused(builder, statement) === undefined).toBe(expected);
  expect(provenancePolicy({ repository: shop }).whyRefused(builder, statement)).toContain('no listed builder');
});

test.each(['..', '%2e%2E', 'x%2f..%2f..'])("a source that leaves its owner by /%s/ is not that owner's", (step) => {
  const policy = provenancePolicy({ repository: 'github.com/acme/*', identities: [builder] });
  const from = (path) => withParameters({ source: `git+https://github.com/acme/${path}@${main}` });
  expect(policy.whyRefused(builder, from('shop'))).toBeUndefined();
  expect(policy.whyRefused(builder, from(`${step}/mallory/shop`))).toBeDefined();
});

test("a listed builder's certificate beats its predicate, and no other signer counts", () => {
  const fork = { repository: 'https://github.com/mallory/shop', ref: main };
  expect(byBuilder.whyRefused({ ...builder, source: fork }, v1())).toContain('mallory');
  expect(accepts({ identities: [builder] }, {})).toBe(false);
});

test.each([
  [{ repository: 'acme/shop' }, 'gates.provenance.repository'],
  [{ repository: 'github.com/*' }, 'gates.provenance.repository'],
  [{ repository: 'github.com/acme*' }, 'gates.provenance.repository'],
  [{ repository: `${shop}@main` }, 'gates.provenance.repository'],
  [{ repository: 'https://me:secret@github.com/acme/shop' }, /^(?!.*secret)gates\.provenance\.repository/],
  [{ ref: 'v[1' }, 'gates.provenance.ref'],
  [{ identities: [{ issuer: 'a', subjectPattern: '(' }] }, 'gates.provenance.identities[0].subjectPattern'],
])('refuses %j', (policy, cause) => {
  expect(() => provenancePolicy({ repository: shop, ...policy })).toThrow(cause);
});
