import { createHash, createPublicKey, generateKeyPairSync, X509Certificate } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { ASN1Obj } from '@sigstore/core';
import { fulcioHandler, initializeCA, initializeCTLog, initializeTLog, initializeTSA } from '@sigstore/mock';
import { rekorV2, storedEntryV2 } from './rekor-v2.ts';
import { serve } from './servers.ts';

const logUrl = 'https://rekor.example.com';
const sha256Oid = '2.16.840.1.101.3.4.2.1';

export const newKeyPair = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
export const sha256 = (bytes) => createHash('sha256').update(bytes).digest();
export const base64 = (bytes) => Buffer.from(bytes).toString('base64');

/** The claims of GitHub's token for a workflow, with the subject as Fulcio spells it. */
export const workflow = (repository = 'acme/shop', ref = 'refs/heads/main') => ({
  iss: 'https://token.actions.githubusercontent.com',
  sub: `https://github.com/${repository}/.github/workflows/release.yaml@${ref}`,
  repository,
  ref,
});

/** The test's authority believes any token. */
export function identityToken(claims) {
  const parts = [{ alg: 'RS256' }, claims, 'unsigned'];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

export const slsa1 = (repository = 'https://github.com/acme/shop', ref = 'refs/heads/main') => ({
  buildDefinition: { buildType: 'https://example.com/build', externalParameters: { workflow: { repository, ref } } },
  runDetails: { builder: { id: 'https://example.com/builder' } },
});

export const slsa02 = (uri = 'git+https://github.com/acme/shop@refs/heads/main') => ({
  builder: { id: 'https://example.com/builder' },
  buildType: 'https://example.com/build',
  invocation: { configSource: { uri } },
});

/** Rekor v1's answer, as a bundle has it. */
function asBundleEntry({ kind, apiVersion }, { body, logID, logIndex, integratedTime, verification }) {
  const { inclusionProof: proof, signedEntryTimestamp } = verification;
  const rootHash = base64(Buffer.from(proof.rootHash, 'hex'));
  return {
    logIndex,
    logId: { keyId: base64(Buffer.from(logID, 'hex')) },
    kindVersion: { kind, version: apiVersion },
    integratedTime,
    inclusionPromise: { signedEntryTimestamp },
    inclusionProof: { ...proof, rootHash, checkpoint: { envelope: proof.checkpoint } },
    canonicalizedBody: body,
  };
}

/**
 * A Sigstore in this process, and its trusted root. Its log is a Rekor of each version. `clock` is the time by Rekor v1
 * and by its timestamp authority.
 */
export async function sigstoreAuthority({ log = true, timestamps = true, certificateLog = true, clock } = {}) {
  const ctLog = certificateLog ? await initializeCTLog(newKeyPair()) : undefined;
  const ca = await initializeCA(newKeyPair(), ctLog);
  const tlog = await initializeTLog(logUrl, newKeyPair(), clock);
  const tlogV2 = rekorV2();
  const tsa = await initializeTSA(newKeyPair(), clock);
  const validFor = { start: '2020-01-01T00:00:00Z' };
  const chainOf = (...chain) => ({
    certChain: { certificates: chain.map((der) => ({ rawBytes: base64(der) })) },
    validFor,
  });
  const logOf = ({ publicKey }) => ({
    baseUrl: logUrl,
    hashAlgorithm: 'SHA2_256',
    publicKey: { rawBytes: base64(publicKey), keyDetails: 'PKIX_ECDSA_P256_SHA_256', validFor },
    logId: { keyId: base64(sha256(publicKey)) },
  });
  return {
    root: {
      mediaType: 'application/vnd.dev.sigstore.trustedroot+json;version=0.1',
      certificateAuthorities: [chainOf(ca.rootCertificate)],
      tlogs: log ? [logOf(tlog), tlogV2.instance] : [],
      ctlogs: ctLog ? [logOf(ctLog)] : [],
      timestampAuthorities: timestamps ? [chainOf(tsa.intCertificate, tsa.rootCertificate)] : [],
    },
    /** The certificate and its issuer, in PEM. */
    async certify(token: string, publicKey: string): Promise<string[]> {
      const request = {
        credentials: { oidcIdentityToken: token },
        publicKeyRequest: { publicKey: { content: publicKey } },
      };
      const { response } = await fulcioHandler(ca).fn(JSON.stringify(request));
      const { certificates } = JSON.parse(response).signedCertificateEmbeddedSct.chain;
      return certificates.map((pem) => new X509Certificate(pem).toString());
    },
    log: (entry) => tlog.log(entry),
    /** Logs it, and gives the entry as a bundle has it. */
    async bundleEntry(entry, rekor: 1 | 2) {
      return rekor === 2 ? tlogV2.log(entry) : asBundleEntry(entry, Object.values(await tlog.log(entry))[0]);
    },
    timestamp: (artifactHash: Buffer, certReq = false) =>
      tsa.timestamp({ artifactHash, hashAlgorithmOID: sha256Oid, nonce: 1, policyOID: '1.2.3', certReq }),
  };
}

/** Rekor keeps an envelope's hashes and signatures in place of the envelope. */
function storedEntry(proposed) {
  if (proposed.kind !== 'dsse') return proposed;
  const { envelope, verifiers } = proposed.spec.proposedContent;
  const { payload, signatures } = JSON.parse(envelope);
  const hashOf = (bytes) => ({ algorithm: 'sha256', value: sha256(bytes).toString('hex') });
  const spec = {
    envelopeHash: hashOf(envelope),
    payloadHash: hashOf(Buffer.from(payload, 'base64')),
    signatures: [{ signature: signatures[0].sig, verifier: verifiers[0] }],
  };
  return { ...proposed, spec };
}

/** Serves it on loopback as Fulcio, Rekor and a timestamp authority. The mock's own handlers know only sigstore-js. */
export function serveAuthority(authority) {
  const tokenOf = ({ headers }) => headers.authorization.replace('Bearer ', '');
  const routes = {
    async '/api/v1/signingCert'(body, request) {
      const key = Buffer.from(JSON.parse(body).publicKey.content, 'base64');
      const parsed = createPublicKey(key.includes('BEGIN') ? key : { key, format: 'der', type: 'spki' });
      const chain = await authority.certify(tokenOf(request), parsed.export({ type: 'spki', format: 'pem' }));
      return [201, 'application/pem-certificate-chain', chain.join('')];
    },
    async '/api/v2/signingCert'(body, request) {
      const certificates = await authority.certify(
        tokenOf(request),
        JSON.parse(body).publicKeyRequest.publicKey.content,
      );
      return [200, 'application/json', JSON.stringify({ signedCertificateEmbeddedSct: { chain: { certificates } } })];
    },
    async '/api/v1/log/entries'(body) {
      const entries = await authority.log(storedEntry(JSON.parse(body)));
      return [201, 'application/json', JSON.stringify(entries), { etag: Object.keys(entries)[0] }];
    },
    async '/api/v2/log/entries'(body) {
      return [201, 'application/json', JSON.stringify(await authority.bundleEntry(storedEntryV2(JSON.parse(body)), 2))];
    },
    async '/api/v1/timestamp'(body) {
      const [, messageImprint] = ASN1Obj.parseBuffer(body).subs;
      return [201, 'application/timestamp-reply', await authority.timestamp(messageImprint.subs[1].value, true)];
    },
  };
  return serve(async (request, response) => {
    const route = routes[request.url] ?? (async () => [404, 'text/plain', request.url]);
    const [status, type, body, headers] = await route(await buffer(request), request).catch((error) => [
      400,
      'text/plain',
      error.stack,
    ]);
    response.writeHead(status, { 'content-type': type, ...headers }).end(body);
  });
}
