import { expect, test } from 'vitest';
import { attestation, simpleSignature } from '../../../test/support/keyless-signatures.ts';
import { digest } from '../../../test/support/objects.ts';
import { base64, sigstoreAuthority, slsa1, workflow } from '../../../test/support/sigstore.ts';
import { identityPolicy, judgeKeyless, mostTelling } from './findings.ts';
import { provenancePolicy } from './provenance.ts';
import { parseTrustedRoots } from './trusted-roots.ts';

const [open, closed, stranger, slow] = await Promise.all([
  sigstoreAuthority(),
  sigstoreAuthority({ log: false, certificateLog: false }),
  sigstoreAuthority(),
  // A certificate lasts ten minutes.
  sigstoreAuthority({ clock: new Date(Date.now() + 3_600_000) }),
]);
const rootsOf = (...roots) => parseTrustedRoots(roots.map((root) => JSON.stringify(root)).join('\n'));
const trusted = rootsOf(open.root, closed.root, slow.root);
const [a, b, ours] = [digest('a'), digest('b'), workflow()];
const accepted = identityPolicy([{ issuer: ours.iss, subject: ours.sub }]);

const logged = (claims = ours, more = {}) => simpleSignature(open, claims, a, { log: open, ...more });
const signed = (authority, witnesses) => () => simpleSignature(authority, ours, a, witnesses);
const withSpec = (change) => () => logged(ours, { alter: (entry) => ({ ...entry, spec: change(entry.spec) }) });

/** A good signature, with one annotation changed. It is also given that of another good one. */
const annotated =
  (name, change, make = logged) =>
  async () => {
    const [one, other, key] = [await make(), await make(), `dev.sigstore.cosign/${name}`];
    return { ...one, annotations: { ...one.annotations, [key]: change(one.annotations[key], other.annotations[key]) } };
  };
const theOthers = (_own, other) => other;

function backdated(promise) {
  const { Payload, ...rest } = JSON.parse(promise);
  return JSON.stringify({ ...rest, Payload: { ...Payload, integratedTime: Payload.integratedTime + 1 } });
}

function bundleOf(fields) {
  const statement = { predicateType: 'https://sigstore.dev/cosign/sign/v1' };
  const dsseEnvelope = { payloadType: 'application/vnd.in-toto+json', payload: base64(JSON.stringify(statement)) };
  return { form: 'bundle', bundle: Buffer.from(JSON.stringify({ dsseEnvelope, ...fields })) };
}

test.each([
  ['a logged signature', logged],
  ['a timestamped one, under a root with no log', signed(closed, { timestamps: closed })],
  ['one with both', signed(open, { log: open, timestamps: open })],
  ["one with a stranger's timestamp besides", signed(open, { log: open, timestamps: stranger })],
  ["one in a stranger's log besides", signed(closed, { log: stranger, timestamps: closed })],
])('accepts %s', async (_what, make) => {
  expect(judgeKeyless(await make(), a, accepted, trusted)).toBe('valid');
});

test.each([
  ['another subject', () => logged(workflow('mallory/shop')), 'other', 'One by "https://github.com/mallory/shop/'],
  ['a longer subject', () => logged(workflow('acme/shop', 'refs/heads/main2')), 'other', 'no listed identity'],
  ['another issuer', () => logged({ ...ours, iss: `${ours.iss}.example.com` }), 'other', 'no listed identity'],
  [
    'another subject, by an authority that no root has',
    () => simpleSignature(stranger, workflow('mallory/shop'), a, { log: stranger }),
    'otherAndFaulty',
    'claims to be by',
  ],
  [
    'another subject, for another digest',
    () => simpleSignature(open, workflow('mallory/shop'), b, { log: open }),
    'otherAndFaulty',
    'no listed identity',
  ],
  ['another digest', () => simpleSignature(open, ours, b, { log: open }), 'invalid', 'another digest'],
  ['no time', signed(closed, {}), 'invalid', 'proves when it was made'],
  ['no log entry, under a root with a log', signed(open, { timestamps: open }), 'invalid', 'no transparency log'],
  ['an entry after the certificate ended', signed(slow, { log: slow }), 'invalid', 'was not valid when'],
  ['an entry whose time was changed', annotated('bundle', backdated), 'invalid', 'does not vouch'],
  ["another signature's entry", annotated('bundle', theOthers), 'invalid', 'for another signature'],
  [
    'an entry that hides the certificate',
    withSpec((spec) => ({ ...spec, signature: { content: spec.signature.content } })),
    'invalid',
    'for another signature',
  ],
  [
    "another signature's timestamp",
    annotated('rfc3161timestamp', theOthers, signed(closed, { timestamps: closed })),
    'invalid',
    'timestamp does not verify',
  ],
  ["another key's certificate", annotated('certificate', theOthers), 'invalid', 'claims to be by'],
  ["a stranger's certificate in our log", signed(stranger, { log: open }), 'unverifiable', 'no trusted root has'],
  ['a log that the root lacks', signed(open, { log: stranger }), 'unverifiable', 'log that the trusted root lacks'],
  ["the time by another root's log", signed(closed, { log: open }), 'unverifiable', 'trusted root lacks'],
  [
    'a new kind of entry',
    () => logged(ours, { alter: (entry) => ({ ...entry, apiVersion: '0.0.9' }) }),
    'unverifiable',
    'does not know',
  ],
  [
    'a new kind of bundle',
    () => bundleOf({ mediaType: 'application/vnd.dev.sigstore.bundle.v9+json' }),
    'unverifiable',
    'v9',
  ],
  ['a broken certificate', annotated('certificate', (pem) => pem.slice(0, 200)), 'unverifiable', 'cannot read'],
  ['no certificate', annotated('certificate', () => ''), 'keyed', 'with a key'],
  ['a bundle by a key', () => bundleOf({ verificationMaterial: { publicKey: {} } }), 'keyed', 'with a key'],
])('refuses %s', async (_what, make, kind, words) => {
  expect(judgeKeyless(await make(), a, accepted, trusted)).toEqual({ kind, sentence: expect.stringContaining(words) });
});

test('a root demands what it lists, and always a time', async () => {
  const judge = async (make, root) => judgeKeyless(await make(), a, accepted, rootsOf(root));
  const [stamped, inPrivate] = [signed(open, { timestamps: open }), signed(closed, { timestamps: closed })];
  expect(await judge(stamped, { ...open.root, tlogs: [], ctlogs: [] })).toBe('valid');
  expect((await judge(logged, { ...open.root, tlogs: [] })).kind).toBe('unverifiable');
  expect((await judge(logged, { ...open.root, ctlogs: stranger.root.ctlogs })).kind).toBe('unverifiable');
  expect((await judge(inPrivate, { ...closed.root, ctlogs: open.root.ctlogs })).sentence).toContain('no SCT');
  const late = signed(slow, { timestamps: slow });
  expect((await judge(late, { ...slow.root, tlogs: [] })).sentence).toContain('was not valid when');
  const retired = open.root.certificateAuthorities.map((one) => ({
    ...one,
    validFor: { end: '2021-01-01T00:00:00Z' },
  }));
  expect((await judge(logged, { ...open.root, certificateAuthorities: retired })).kind).toBe('unverifiable');
});

test('a log whose key cannot be read takes nothing from the others, and lifts no demand', async () => {
  const judge = async (make, lists) => judgeKeyless(await make(), a, accepted, rootsOf({ ...open.root, ...lists }));
  const { tlogs, ctlogs } = open.root;
  const unreadable = { ...tlogs[0], publicKey: { rawBytes: base64('a new type of key') } };
  expect(await judge(logged, { tlogs: [unreadable, ...tlogs], ctlogs: [unreadable, ...ctlogs] })).toBe('valid');
  const [both, stamped] = [signed(open, { log: open, timestamps: open }), signed(open, { timestamps: open })];
  expect((await judge(both, { tlogs: [unreadable] })).kind).toBe('unverifiable');
  expect((await judge(stamped, { tlogs: [unreadable] })).sentence).toContain('no transparency log');
  expect((await judge(both, { ctlogs: [unreadable] })).kind).toBe('unverifiable');
});

test('an attestation is no signature, and neither a signature nor a scan is provenance', async () => {
  const wanted = provenancePolicy({ repository: 'github.com/acme/shop' });
  // cosign 2 has the whole envelope timestamped.
  const attest = (predicateType) =>
    attestation(closed, ours, a, { predicateType, predicate: slsa1() }, { timestamps: closed });
  const provenance = await attest('https://slsa.dev/provenance/v1');
  expect(judgeKeyless(provenance, a, wanted, trusted)).toBe('valid');
  expect(judgeKeyless(provenance, b, wanted, trusted).sentence).toContain('another digest');
  expect(judgeKeyless(provenance, a, accepted, trusted)).toBeUndefined();
  expect(judgeKeyless(await logged(), a, wanted, trusted)).toBeUndefined();
  expect(judgeKeyless(await attest('https://example.com/scan/v1'), a, wanted, trusted)).toBeUndefined();
});

test("a signer's text stays one quoted line", async () => {
  const { sentence } = judgeKeyless(await logged({ ...ours, iss: 'a"\n\u001b[2J\u202eb' }), a, accepted, trusted);
  expect(sentence).toContain('of issuer "a? [2J?b" matches');
});

test('a cause names a few findings, the nearest to passing first', () => {
  const findings = ['keyed', 'other', 'other', 'invalid', 'unverifiable'].map((kind) => ({ kind, sentence: kind }));
  expect(mostTelling(findings).map(({ kind }) => kind)).toEqual(['unverifiable', 'invalid', 'other']);
});

test.each([0, 100, 120, 123])('accepts a timestamp at %i ms past the second', async (ms) => {
  const clock = new Date((Math.floor(Date.now() / 1000) + 300) * 1000 + ms);
  const authority = await sigstoreAuthority({ log: false, clock });
  const found = await simpleSignature(authority, ours, a, { timestamps: authority });
  expect(judgeKeyless(found, a, accepted, rootsOf(authority.root))).toBe('valid');
});
