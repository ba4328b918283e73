import { sign, X509Certificate } from 'node:crypto';
import { entryOf } from './log-entries.ts';
import { base64, identityToken, newKeyPair, sha256 } from './sigstore.ts';

/** Signatures made in this process, for the cases that the real cosign will not make. */

const payloadType = 'application/vnd.in-toto+json';

/** A certificate for the claims, and a way to sign with its key. */
export async function certified(authority, claims) {
  const { publicKey, privateKey } = newKeyPair();
  const [certificate] = await authority.certify(
    identityToken(claims),
    publicKey.export({ type: 'spki', format: 'pem' }),
  );
  return { certificate, signatureOf: (bytes) => sign('sha256', Buffer.from(bytes), privateKey) };
}

export function simplePayload(digest: string) {
  const critical = { type: 'cosign container image signature', image: { 'docker-manifest-digest': digest } };
  return Buffer.from(JSON.stringify({ critical }));
}

export const statementPayload = (digest: string, statement) =>
  Buffer.from(JSON.stringify({ ...statement, subject: [{ digest: { sha256: digest.split(':')[1] } }] }));

/** The parts of a signature with no envelope. It is made anew unless it is given. */
export const bare = ({ certificate, signatureOf }, payload: Buffer, signature = signatureOf(payload)) => ({
  certificate,
  payload,
  signedBytes: payload,
  signature,
});

/** The same in a DSSE envelope. */
export function enveloped({ certificate, signatureOf }, payload: Buffer, given?: Buffer) {
  const signedBytes = Buffer.from(`DSSEv1 28 ${payloadType} ${payload.length} ${payload}`);
  const signature = given ?? signatureOf(signedBytes);
  const envelope = { payloadType, payload: base64(payload), signatures: [{ sig: base64(signature) }] };
  return { certificate, payload, signedBytes, signature, envelope: Buffer.from(JSON.stringify(envelope)) };
}

/** The form of cosign 2. `log` and `timestamps` are the authorities that witness it. */
export async function asLayer({ certificate, payload, signature, envelope }, entry, { log, timestamps }) {
  const annotations = { 'dev.sigstore.cosign/certificate': certificate };
  if (log) {
    const [{ verification, ...Payload }] = Object.values(await log.log(entry));
    const promise = { SignedEntryTimestamp: verification.signedEntryTimestamp, Payload };
    annotations['dev.sigstore.cosign/bundle'] = JSON.stringify(promise);
  }
  if (timestamps) {
    const SignedRFC3161Timestamp = base64(await timestamps.timestamp(sha256(envelope ?? signature)));
    annotations['dev.sigstore.cosign/rfc3161timestamp'] = JSON.stringify({ SignedRFC3161Timestamp });
  }
  if (envelope) return { form: 'envelope', envelope, annotations };
  return { form: 'simple', payload, signature: base64(signature), annotations };
}

/** The form of cosign 3, around an entry that is already logged. */
export async function asBundle({ certificate, signature, envelope }, loggedEntry, timestamps?) {
  const stamps = timestamps ? [{ signedTimestamp: base64(await timestamps.timestamp(sha256(signature))) }] : [];
  const bundle = {
    mediaType: 'application/vnd.dev.sigstore.bundle.v0.3+json',
    verificationMaterial: {
      certificate: { rawBytes: base64(new X509Certificate(certificate).raw) },
      tlogEntries: [loggedEntry],
      timestampVerificationData: { rfc3161Timestamps: stamps },
    },
    dsseEnvelope: JSON.parse(envelope),
  };
  return { form: 'bundle', bundle: Buffer.from(JSON.stringify(bundle)) };
}

/** `alter` may change the entry before it is logged. */
export async function simpleSignature(authority, claims, digest, { alter = (entry) => entry, ...witnesses }) {
  const signed = bare(await certified(authority, claims), simplePayload(digest));
  return asLayer(signed, alter(entryOf['hashedrekord 0.0.1'](signed)), witnesses);
}

export async function attestation(authority, claims, digest, statement, witnesses) {
  const signed = enveloped(await certified(authority, claims), statementPayload(digest, statement));
  return asLayer(signed, entryOf['dsse 0.0.1'](signed), witnesses);
}
