import { describe, expect, test } from 'vitest';
import {
  asBundle,
  asLayer,
  bare,
  certified,
  enveloped,
  simplePayload,
  statementPayload,
} from '../../../test/support/keyless-signatures.ts';
import { entryOf } from '../../../test/support/log-entries.ts';
import { digest } from '../../../test/support/objects.ts';
import { base64, sha256, sigstoreAuthority, workflow } from '../../../test/support/sigstore.ts';
import { judgeKeyless } from './findings.ts';
import { verifyInclusion } from './log-entries.ts';
import { signPredicate } from './statements.ts';
import { parseTrustedRoots } from './trusted-roots.ts';

const [authority, stranger] = await Promise.all([sigstoreAuthority(), sigstoreAuthority()]);
const [signer, otherSigner] = await Promise.all([certified(authority, workflow()), certified(authority, workflow())]);
const roots = parseTrustedRoots(JSON.stringify(authority.root));
const anyone = { predicateTypes: [signPredicate], whyRefused: () => undefined };
const judge = async (found) => judgeKeyless(await found, digest('a'), anyone, roots);
const refused = (kind, words) => ({ kind, sentence: expect.stringContaining(words) });
const notVouchedFor = refused('invalid', 'the log does not vouch for its entry');

const kinds = [
  { kind: 'hashedrekord 0.0.1', rekor: 1, form: 'simple' },
  { kind: 'dsse 0.0.1', rekor: 1, form: 'envelope' },
  { kind: 'dsse 0.0.1', rekor: 1, form: 'bundle' },
  { kind: 'intoto 0.0.1', rekor: 1, form: 'envelope' },
  { kind: 'intoto 0.0.2', rekor: 1, form: 'bundle' },
  { kind: 'hashedrekord 0.0.2', rekor: 2, form: 'bundle' },
  { kind: 'dsse 0.0.2', rekor: 2, form: 'bundle' },
];

describe.each(kinds)('$kind of Rekor v$rekor, in the form $form', ({ kind, rekor, form }) => {
  const sign = form === 'simple' ? bare : enveloped;
  const payloadFor = (image) =>
    form === 'simple' ? simplePayload(image) : statementPayload(image, { predicateType: signPredicate });
  const own = sign(signer, payloadFor(digest('a')));
  const entry = entryOf[kind](own);
  const timestamps = rekor === 2 ? authority : undefined;
  const withEntry = async (body, log = authority) =>
    form === 'bundle' ? asBundle(own, await log.bundleEntry(body, rekor), timestamps) : asLayer(own, body, { log });

  test('is accepted', async () => {
    expect(await judge(withEntry(entry))).toBe('valid');
  });

  // Each differs in that one part, so that no comparison stands in for another.
  test.each([
    ['signature', sign(signer, own.payload)],
    ['payload', sign(signer, payloadFor(digest('b')), own.signature)],
    ['certificate', sign(otherSigner, own.payload, own.signature)],
  ])('is refused when it is for another %s', async (_part, other) => {
    expect(await judge(withEntry(entryOf[kind](other)))).toEqual(refused('invalid', 'is for another signature'));
  });

  test('cannot be checked in a log that the root lacks', async () => {
    expect(await judge(withEntry(entry, stranger))).toEqual(refused('unverifiable', 'log that the trusted root lacks'));
  });

  // A layer has a promise and no proof.
  if (form !== 'bundle') {
    test("is refused with another entry's promise", async () => {
      const key = 'dev.sigstore.cosign/bundle';
      const [found, other] = [await withEntry(entry), await withEntry({ ...entry, spec: {} })];
      const { SignedEntryTimestamp } = JSON.parse(other.annotations[key]);
      found.annotations[key] = JSON.stringify({ ...JSON.parse(found.annotations[key]), SignedEntryTimestamp });
      expect(await judge(found)).toEqual(notVouchedFor);
    });
    return;
  }

  const withCheckpoint = (proof, envelope) => ({ ...proof, checkpoint: { envelope } });
  const halvesOf = ({ checkpoint }) => checkpoint.envelope.split('\n\n');
  test.each([
    ["another entry's proof", (_proof, other) => other],
    ['a wrong hash in its proof', (proof) => ({ ...proof, hashes: [base64(sha256('')), ...proof.hashes.slice(1)] })],
    ['a wrong index in its proof', (proof) => ({ ...proof, logIndex: Number(proof.logIndex) + 1 })],
    ["another tree's checkpoint", (proof, other) => withCheckpoint(proof, other.checkpoint.envelope)],
    [
      "another checkpoint's signature",
      (proof, other) => withCheckpoint(proof, `${halvesOf(proof)[0]}\n\n${halvesOf(other)[1]}`),
    ],
    [
      'a checkpoint that the log has not signed',
      (proof) => withCheckpoint(proof, proof.checkpoint.envelope.replace(/\u2014.*\n/, '')),
    ],
    ["the proof and checkpoint of a stranger's log", (_proof, _other, strangers) => strangers],
  ])('is refused with %s', async (_what, change) => {
    const logged = await authority.bundleEntry(entry, rekor);
    const other = await authority.bundleEntry({ ...entry, spec: {} }, rekor);
    const strangers = await stranger.bundleEntry(entry, rekor);
    const inclusionProof = change(logged.inclusionProof, other.inclusionProof, strangers.inclusionProof);
    expect(await judge(asBundle(own, { ...logged, inclusionProof }, timestamps))).toEqual(notVouchedFor);
  });

  if (rekor === 2)
    test('needs a timestamp, whatever time it states', async () => {
      const logged = { ...(await authority.bundleEntry(entry, rekor)), integratedTime: Math.floor(Date.now() / 1000) };
      expect(await judge(asBundle(own, logged))).toEqual(refused('invalid', 'proves when it was made'));
      expect(await judge(asBundle(own, logged, stranger))).toMatchObject({
        sentence: expect.stringContaining('its timestamp'),
      });
    });
});

test.each([
  ['hashedrekord 0.0.1', 1, 'sha256', 'sha384'],
  ['hashedrekord 0.0.2', 2, 'SHA2_256', 'SHA2_384'],
])('%s with another hash cannot be checked', async (kind, rekor, known, unknown) => {
  const own = enveloped(signer, statementPayload(digest('a'), { predicateType: signPredicate }));
  const entry = JSON.parse(JSON.stringify(entryOf[kind](own)).replace(`"${known}"`, `"${unknown}"`));
  const found = asBundle(own, await authority.bundleEntry(entry, rekor), authority);
  expect(await judge(found)).toEqual(refused('unverifiable', 'that Landfall does not know'));
});

test("a checkpoint signer's name is no regular expression", async () => {
  const [{ tlogs }] = roots;
  const [{ body, verification }] = Object.values(await authority.log({ kind: 'any' }));
  const signedAs = (name) => () => {
    const checkpoint = { envelope: verification.inclusionProof.checkpoint.replace(/\u2014 \S+/, `\u2014 ${name}`) };
    const inclusionProof = { logIndex: '0', treeSize: '1', hashes: [], checkpoint };
    verifyInclusion({ canonicalizedBody: Buffer.from(body, 'base64'), inclusionProof }, tlogs);
  };
  expect(signedAs('rekor.example.com')).not.toThrow();
  expect(signedAs('(.*)*')).toThrow('no signatures');
});
