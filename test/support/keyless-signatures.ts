import { sign } from 'node:crypto';
import { base64, identityToken, newKeyPair, sha256, storedEntry } from './sigstore.ts';

/** Signatures made in this process, in the forms of cosign 2, for the cases that the real one will not make. */

const payloadType = 'application/vnd.in-toto+json';

async function annotationsFor(certificate: string, entry, stamped: Buffer, { log, timestamps }) {
  const annotations = { 'dev.sigstore.cosign/certificate': certificate };
  if (log) {
    const [{ verification, ...Payload }] = Object.values(await log.log(storedEntry(entry)));
    const promise = { SignedEntryTimestamp: verification.signedEntryTimestamp, Payload };
    annotations['dev.sigstore.cosign/bundle'] = JSON.stringify(promise);
  }
  if (timestamps) {
    const SignedRFC3161Timestamp = base64(await timestamps.timestamp(sha256(stamped)));
    annotations['dev.sigstore.cosign/rfc3161timestamp'] = JSON.stringify({ SignedRFC3161Timestamp });
  }
  return annotations;
}

async function certified(authority, claims) {
  const { publicKey, privateKey } = newKeyPair();
  const [certificate] = await authority.certify(
    identityToken(claims),
    publicKey.export({ type: 'spki', format: 'pem' }),
  );
  return { certificate, signatureOf: (bytes) => sign('sha256', Buffer.from(bytes), privateKey) };
}

/** `log` and `timestamps` are the authorities that witness it. `alter` may change the entry before it is logged. */
export async function simpleSignature(authority, claims, digest, { alter = (entry) => entry, ...witnesses }) {
  const { certificate, signatureOf } = await certified(authority, claims);
  const critical = { type: 'cosign container image signature', image: { 'docker-manifest-digest': digest } };
  const payload = Buffer.from(JSON.stringify({ critical }));
  const signature = signatureOf(payload);
  const spec = {
    data: { hash: { algorithm: 'sha256', value: sha256(payload).toString('hex') } },
    signature: { content: base64(signature), publicKey: { content: base64(certificate) } },
  };
  const entry = alter({ apiVersion: '0.0.1', kind: 'hashedrekord', spec });
  const annotations = await annotationsFor(certificate, entry, signature, witnesses);
  return { form: 'simple', payload, signature: base64(signature), annotations };
}

export async function attestation(authority, claims, digest, statement, witnesses) {
  const { certificate, signatureOf } = await certified(authority, claims);
  const text = JSON.stringify({ ...statement, subject: [{ digest: { sha256: digest.split(':')[1] } }] });
  const signatures = [{ sig: base64(signatureOf(`DSSEv1 28 ${payloadType} ${text.length} ${text}`)) }];
  const envelope = Buffer.from(JSON.stringify({ payloadType, payload: base64(text), signatures }));
  const proposedContent = { envelope: envelope.toString(), verifiers: [base64(certificate)] };
  const entry = { apiVersion: '0.0.1', kind: 'dsse', spec: { proposedContent } };
  return { form: 'envelope', envelope, annotations: await annotationsFor(certificate, entry, envelope, witnesses) };
}
