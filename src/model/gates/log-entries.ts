import { createHash } from 'node:crypto';
import type { TransparencyLogEntry } from '@sigstore/bundle';
import { pem } from '@sigstore/core';
import type { TrustMaterial } from '@sigstore/verify';
import { verifyTLogInclusion } from '@sigstore/verify/dist/tlog/index.js';
import { parseJson, textAt, valueAt } from '../../base/json.ts';
import type { Evidence } from './evidence.ts';

type Logs = TrustMaterial['tlogs'];

const sha256 = (bytes: Buffer): Buffer => createHash('sha256').update(bytes).digest();

/** The bytes at a dotted path in an entry's `spec`. */
type Field = (path: string, encoding?: 'hex') => Buffer;
type Pair = [logged: Buffer, own: Buffer | undefined];

const fromPem = (bytes: Buffer): Buffer => pem.toDER(bytes.toString());

/**
 * What each kind of entry must have in common with the signature. The library's own comparison leaves out the
 * certificate, the oldest kind of attestation, and an envelope that Rekor v2 has logged as a `hashedrekord`.
 */
const kinds: Record<string, (field: Field, evidence: Evidence, certificate: Buffer) => Pair[]> = {
  'hashedrekord 0.0.1': (field, { signature, signedBytes }, certificate) => [
    [field('signature.content'), signature],
    [field('data.hash.value', 'hex'), sha256(signedBytes)],
    [fromPem(field('signature.publicKey.content')), certificate],
  ],
  'hashedrekord 0.0.2': (field, { signature, signedBytes }, certificate) => [
    [field('hashedRekordV002.signature.content'), signature],
    [field('hashedRekordV002.data.digest'), sha256(signedBytes)],
    [field('hashedRekordV002.signature.verifier.x509Certificate.rawBytes'), certificate],
  ],
  'dsse 0.0.1': (field, { signature, payload }, certificate) => [
    [field('signatures.0.signature'), signature],
    [field('payloadHash.value', 'hex'), sha256(payload)],
    [fromPem(field('signatures.0.verifier')), certificate],
  ],
  'dsse 0.0.2': (field, { signature, payload }, certificate) => [
    [field('dsseV002.signatures.0.content'), signature],
    [field('dsseV002.payloadHash.digest'), sha256(payload)],
    [field('dsseV002.signatures.0.verifier.x509Certificate.rawBytes'), certificate],
  ],
  'intoto 0.0.1': (field, { envelope }, certificate) => [
    [field('content.hash.value', 'hex'), envelope && sha256(envelope)],
    [fromPem(field('publicKey')), certificate],
  ],
  'intoto 0.0.2': (field, { signature, payload }, certificate) => [
    // It is encoded twice.
    [Buffer.from(field('content.envelope.signatures.0.sig').toString(), 'base64'), signature],
    [field('content.payloadHash.value', 'hex'), sha256(payload)],
    [fromPem(field('content.envelope.signatures.0.publicKey')), certificate],
  ],
};

/** `undefined` for a kind of entry, or a hash, that is not known. */
export function isEntryFor(entry: TransparencyLogEntry, evidence: Evidence): boolean | undefined {
  const body = parseJson(entry.canonicalizedBody.toString());
  const spec = valueAt(body, ['spec']);
  const field: Field = (path, encoding) => Buffer.from(textAt(spec, ...path.split('.')) ?? '', encoding ?? 'base64');
  const hash = textAt(spec, 'data', 'hash', 'algorithm') ?? textAt(spec, 'hashedRekordV002', 'data', 'algorithm');
  if (hash !== undefined && !hash.endsWith('256')) return undefined;
  const pairsOf = kinds[`${textAt(body, 'kind')} ${textAt(body, 'apiVersion')}`];
  const pairs = pairsOf?.(field, evidence, evidence.certificate.root.toDER());
  return pairs?.every(([logged, own]) => own?.equals(logged));
}

/** A root may name a log by only the first four bytes of its ID, as checkpoints do. */
export function isFromOneOf({ logId }: TransparencyLogEntry, logs: Logs): boolean {
  return logs.some(({ logID }) => logID.subarray(0, 4).equals(logId.keyId.subarray(0, 4)));
}

const mostCheckpointSignatures = 20;

/** The library takes a signer's name for a regular expression, with which a bundle could hold the event loop. */
function withPlainSigners(checkpoint: string): string {
  const noteEnd = checkpoint.indexOf('\n\n') + 2;
  const lines = checkpoint.slice(noteEnd).split('\n');
  const plain = lines.filter((line) => /^\u2014 [\w.:/-]+ \S+$/.test(line)).slice(0, mostCheckpointSignatures);
  return `${checkpoint.slice(0, noteEnd)}${plain.join('\n')}\n`;
}

/** Throws unless one of the logs has promised or proved that it holds the entry. */
export function verifyInclusion(entry: TransparencyLogEntry, logs: Logs): void {
  const proof = entry.inclusionProof;
  // The oldest bundles have a proof with no checkpoint, beside their promise.
  const checkpoint = proof?.checkpoint && { envelope: withPlainSigners(proof.checkpoint.envelope) };
  verifyTLogInclusion({ ...entry, inclusionProof: proof && checkpoint && { ...proof, checkpoint } }, logs);
}
