import { X509Certificate } from 'node:crypto';
import { storedEntryV2 } from './rekor-v2.ts';
import { base64, sha256 } from './sigstore.ts';

const hashOf = (bytes) => ({ algorithm: 'sha256', value: sha256(bytes).toString('hex') });
const verifierOf = (certificate: string) => ({
  keyDetails: 'PKIX_ECDSA_P256_SHA_256',
  x509Certificate: { rawBytes: base64(new X509Certificate(certificate).raw) },
});

/** What Rekor stores of a signature, for each kind and version of entry. The certificate is in PEM. */
export const entryOf = {
  'hashedrekord 0.0.1': ({ signature, signedBytes, certificate }) => ({
    apiVersion: '0.0.1',
    kind: 'hashedrekord',
    spec: {
      data: { hash: hashOf(signedBytes) },
      signature: { content: base64(signature), publicKey: { content: base64(certificate) } },
    },
  }),
  'dsse 0.0.1': ({ signature, payload, envelope, certificate }) => ({
    apiVersion: '0.0.1',
    kind: 'dsse',
    spec: {
      envelopeHash: hashOf(envelope),
      payloadHash: hashOf(payload),
      signatures: [{ signature: base64(signature), verifier: base64(certificate) }],
    },
  }),
  'intoto 0.0.1': ({ payload, envelope, certificate }) => ({
    apiVersion: '0.0.1',
    kind: 'intoto',
    spec: { content: { hash: hashOf(envelope), payloadHash: hashOf(payload) }, publicKey: base64(certificate) },
  }),
  'intoto 0.0.2': ({ signature, payload, envelope, certificate }) => ({
    apiVersion: '0.0.2',
    kind: 'intoto',
    spec: {
      content: {
        envelope: {
          payloadType: JSON.parse(envelope).payloadType,
          signatures: [{ publicKey: base64(certificate), sig: base64(base64(signature)) }],
        },
        hash: hashOf(envelope),
        payloadHash: hashOf(payload),
      },
    },
  }),
  'hashedrekord 0.0.2': ({ signature, signedBytes, certificate }) =>
    storedEntryV2({
      hashedRekordRequestV002: {
        digest: base64(sha256(signedBytes)),
        signature: { content: base64(signature), verifier: verifierOf(certificate) },
      },
    }),
  'dsse 0.0.2': ({ envelope, certificate }) =>
    storedEntryV2({ dsseRequestV002: { envelope: JSON.parse(envelope), verifiers: [verifierOf(certificate)] } }),
};
