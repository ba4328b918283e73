import { type KeyObject, verify } from 'node:crypto';
import { toDSSEBundle } from '@sigstore/bundle';
import { dsse } from '@sigstore/core';
import { toSignedEntity, Verifier } from '@sigstore/verify';
import { listOf, parseJson, valueAt } from '../../base/json.ts';
import { inToto, type Signature, signPredicate, simpleStatement, statementIn } from './statements.ts';

export type SignatureVerdict = 'valid' | 'otherKey' | 'otherDigest' | 'unsigned';

interface SignedClaim {
  signedBytes: Buffer;
  signatures: Buffer[];
  /** Throws, or gives false, unless the key made that signature. */
  verify(signature: Buffer, key: KeyObject): boolean;
  /** The images that it vouches for. */
  digests: unknown[];
}

const curveHashes: Record<string, string> = { secp384r1: 'sha384', secp521r1: 'sha512' };

/** cosign has hashed with SHA-256 for every curve, and with the curve's own size. The library knows only the first. */
export function verifiesWithCurveHash(signedBytes: Buffer, key: KeyObject, signature: Buffer): boolean {
  const curveHash = curveHashes[key.asymmetricKeyDetails?.namedCurve ?? ''];
  return curveHash !== undefined && verify(curveHash, signedBytes, key, signature);
}

function simpleClaim(payload: Buffer, signature: string): SignedClaim | undefined {
  const digests = simpleStatement(payload)?.digests;
  if (!digests) return undefined;
  const signatures = [Buffer.from(signature, 'base64')];
  return { signedBytes: payload, signatures, verify: (bytes, key) => verify(null, payload, key, bytes), digests };
}

/** The key is the whole trust, so what else the bundle came with is left out: log entries, timestamps, a certificate. */
function verifyEnvelope(payload: Buffer, signature: Buffer, publicKey: KeyObject): boolean {
  const trust = { certificateAuthorities: [], timestampAuthorities: [], tlogs: [], ctlogs: [] };
  const verifier = new Verifier(
    { ...trust, publicKey: () => ({ publicKey, validFor: () => true }) },
    { tlogThreshold: 0, ctlogThreshold: 0, timestampThreshold: 0 },
  );
  const bundle = toDSSEBundle({ artifact: payload, artifactType: inToto, signature });
  return verifier.verify(toSignedEntity(bundle)).key === publicKey;
}

function bundleClaim(bundle: Buffer): SignedClaim | undefined {
  const envelope = valueAt(parseJson(bundle.toString()), ['dsseEnvelope']);
  const encoded = valueAt(envelope, ['payload']);
  if (valueAt(envelope, ['payloadType']) !== inToto || typeof encoded !== 'string') return undefined;
  const payload = Buffer.from(encoded, 'base64');
  const statement = statementIn(payload);
  // An attestation by the same key, such as a scan report, is no signature.
  if (statement?.predicateType !== signPredicate) return undefined;
  return {
    signedBytes: dsse.preAuthEncoding(inToto, payload),
    signatures: listOf(valueAt(envelope, ['signatures']))
      .map((entry) => valueAt(entry, ['sig']))
      .flatMap((text) => (typeof text === 'string' ? [Buffer.from(text, 'base64')] : [])),
    verify: (signature, key) => verifyEnvelope(payload, signature, key),
    digests: statement.digests,
  };
}

function claimOf(found: Signature): SignedClaim | undefined {
  if (found.form === 'simple') return simpleClaim(found.payload, found.signature);
  return found.form === 'bundle' ? bundleClaim(found.bundle) : undefined;
}

function isSignedBy(claim: SignedClaim, key: KeyObject): boolean {
  return claim.signatures.some((signature) => {
    try {
      return verifiesWithCurveHash(claim.signedBytes, key, signature) || claim.verify(signature, key);
    } catch {
      // Another key's signature, or a kind of key that cannot sign.
      return false;
    }
  });
}

/** Needs no transparency log: the key is the whole trust. */
export function judgeSignatures(
  signatures: readonly Signature[],
  digest: string,
  keys: readonly KeyObject[],
): SignatureVerdict {
  const claims = signatures.flatMap((found) => claimOf(found) ?? []);
  const trusted = claims.filter((claim) => keys.some((key) => isSignedBy(claim, key)));
  if (trusted.some(({ digests }) => digests.includes(digest))) return 'valid';
  if (trusted.length > 0) return 'otherDigest';
  return claims.length > 0 ? 'otherKey' : 'unsigned';
}
