import { expect, test } from 'vitest';
import { validate } from '../api/fields.ts';
import { gatesSchema } from '../api/gates.ts';
import { compileIdentities, nearMiss } from './identities.ts';

const issuer = 'https://issuer.example.com';

test.each([
  [{ subject: 'ci@acme.com' }, 'ci@acme.com', true],
  [{ subject: 'ci@acme.com' }, 'ci@acme-com', false],
  [{ subject: 'ci@acme.com' }, 'ci@acme.com.example.com', false],
  [{ subjectPattern: '.+@acme\\.com' }, 'ci@acme.com', true],
  [{ subjectPattern: '^.+@acme\\.com$' }, 'ci@acme.com', true],
  [{ subjectPattern: '.+@acme\\.com' }, 'ci@acme.com.example.com', false],
  [{ subjectPattern: '(?m)^ci@acme\\.com$' }, 'x\nci@acme.com', false],
  [{ subjectPattern: 'ci|cd' }, 'cider', false],
  [{ subjectPattern: 'ci|cd' }, 'abcd', false],
  [{ subjectPattern: '.*' }, '', false],
])('%j and the subject %j: %s', (identity, subject, matches) => {
  const isListed = compileIdentities([{ issuer, ...identity }], 'identities');
  expect([isListed({ issuer, subject }), isListed({ issuer: `${issuer}/`, subject })]).toEqual([matches, false]);
});

test("one entry's issuer does not go with another's subject", () => {
  const identities = ['a', 'b'].map((name) => ({ issuer: name, subject: name }));
  expect(compileIdentities(identities, 'identities')({ issuer: 'a', subject: 'b' })).toBe(false);
});

test.each([
  [{}, 'identities[0] needs exactly one'],
  [{ subject: 'a', subjectPattern: 'a' }, 'identities[0] needs exactly one'],
  [{ subjectPattern: '(?=a)' }, 'identities[0].subjectPattern: '],
  [{ subjectPattern: '.{900}.{900}' }, 'identities[0].subjectPattern repeats too much'],
])('refuses %j', (identity, cause) => {
  expect(() => compileIdentities([{ issuer, ...identity }], 'identities')).toThrow(cause);
});

test.each([
  [{ signature: {} }, 'signature: expected keys or identities'],
  [{ signature: { identities: [{ issuer }] } }, 'signature.identities[0]: expected exactly one'],
  [{ signature: { identities: [{ subject: 'a' }] } }, 'signature.identities[0].issuer'],
  [{ provenance: { ref: 'main' } }, 'provenance.repository'],
  [{ provenance: { repository: 'a', identities: [{ issuer }] } }, 'provenance.identities[0]: expected exactly one'],
])('a file with the gates %j is refused', (gates, cause) => {
  expect(() => validate(gatesSchema, gates, 'It')).toThrow(cause);
});

test.each([
  [{ issuer: `${issuer}/` }, /^: list\[0\].issuer differs [^*]*$/],
  [{ issuer: 'issuer.example.com' }, /issuer differs/],
  [{ subject: 'https://ci.test/acme/*' }, /^: a \* in list\[0\].subject .*subjectPattern/],
  [{ issuer: `${issuer}/`, subject: '*/shop@*' }, /issuer differs .* and a \*/],
  [{ subject: 'https://ci.test/other/*' }, /^$/],
  [{ issuer: `${issuer}/`, subject: 'another' }, /^$/],
  [{ issuer: 'https://other.example.com' }, /^$/],
])('the near miss of %j', (written, hint) => {
  const signer = { issuer, subject: 'https://ci.test/acme/shop@refs/heads/main' };
  const identities = [{ ...signer, ...written }];
  expect(compileIdentities(identities, 'list')(signer)).toBe(false);
  expect(nearMiss(identities, 'list', signer)).toMatch(hint);
});
