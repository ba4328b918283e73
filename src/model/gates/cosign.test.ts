import { generateKeyPairSync, sign } from 'node:crypto';
import { expect, test } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { judgeSignatures } from './cosign.ts';
import { parsePublicKeys } from './public-keys.ts';

const [ours, theirs] = [1, 2].map(() => generateKeyPairSync('ec', { namedCurve: 'P-256' }));
const edwards = generateKeyPairSync('ed25519');
const wide = generateKeyPairSync('ec', { namedCurve: 'P-384' });
const signed = (bytes, { privateKey, hash = null }) => sign(hash, Buffer.from(bytes), privateKey).toString('base64');

function simple(subject, key = ours) {
  const critical = { type: 'cosign container image signature', image: { 'docker-manifest-digest': subject } };
  const payload = Buffer.from(JSON.stringify({ critical }));
  return { form: 'simple', payload, signature: signed(payload, key) };
}

function bundle(subject, { key = ours, predicateType = 'https://sigstore.dev/cosign/sign/v1', ...envelope } = {}) {
  const text = JSON.stringify({ predicateType, subject: [{ digest: { sha256: subject.split(':')[1] } }] });
  const payloadType = 'application/vnd.in-toto+json';
  const signatures = [{ sig: signed(`DSSEv1 28 ${payloadType} ${text.length} ${text}`, key) }];
  const dsseEnvelope = { payloadType, payload: btoa(text), signatures, ...envelope };
  return { form: 'bundle', bundle: Buffer.from(JSON.stringify({ dsseEnvelope })) };
}

const [a, b] = [digest('a'), digest('b')];
const signaturesOf = (found) => JSON.parse(found.bundle).dsseEnvelope.signatures;

test.each([
  ['a simple signature', [simple(a)], 'valid'],
  ['a bundle', [bundle(a)], 'valid'],
  ['an Ed25519 key', [bundle(a, { key: edwards })], 'valid'],
  ['a P-384 key with SHA-256', [bundle(a, { key: wide })], 'valid'],
  ['a P-384 key with SHA-384', [bundle(a, { key: { ...wide, hash: 'sha384' } })], 'valid'],
  ['a good one among rubbish', [{ form: 'bundle', bundle: Buffer.from('[') }, simple(a, theirs), bundle(a)], 'valid'],
  ['ours for another digest, and theirs for this', [simple(b), bundle(b), simple(a, theirs)], 'otherDigest'],
  ['a payload swapped under its signature', [{ ...simple(a), signature: simple(b).signature }], 'otherKey'],
  ['a statement swapped likewise', [bundle(a, { signatures: signaturesOf(bundle(b)) })], 'otherKey'],
  ['an empty signature', [{ ...simple(a), signature: '' }, bundle(a, { signatures: [] })], 'otherKey'],
  ['an attestation', [bundle(a, { predicateType: 'https://spdx.dev/Document' })], 'unsigned'],
  ['nothing', [], 'unsigned'],
])('judges %s', (_what, signatures, verdict) => {
  expect(judgeSignatures(signatures, a, [ours.publicKey, edwards.publicKey, wide.publicKey])).toBe(verdict);
});

const pem = ours.publicKey.export({ type: 'spki', format: 'pem' });

test.each([
  ['two keys and a comment', `${pem}# next year\n${pem}`, 2],
  ['a file from Windows', `\uFEFF${pem.replaceAll('\n', '\r\n')}`, 1],
  ['a key pasted on one line', pem.replaceAll('\n', ' '), 1],
  ['a private key', ours.privateKey.export({ type: 'pkcs8', format: 'pem' }), 0],
  ['a key that lacks a line', pem.split('\n').toSpliced(1, 1).join('\n'), 0],
])('counts the public keys in %s', (_what, text, count) => {
  expect(parsePublicKeys(text)).toHaveLength(count);
});
