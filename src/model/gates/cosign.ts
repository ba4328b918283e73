import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import { parseJson, valueAt } from '../../base/json.ts';

/** A signature as a registry holds it. */
export type Signature =
  /** cosign 2: a layer of the `.sig` tag, and the annotation that signs its bytes. */
  | { form: 'simple'; payload: Buffer; signature: string }
  /** cosign 3: a Sigstore bundle, found among the referrers. */
  | { form: 'bundle'; bundle: Buffer };

export type SignatureVerdict = 'valid' | 'otherKey' | 'otherDigest' | 'unsigned';

interface SignedClaim {
  signedBytes: Buffer;
  signatures: string[];
  /** The images that it vouches for. */
  digests: unknown[];
}

const inToto = 'application/vnd.in-toto+json';
const signPredicate = 'https://sigstore.dev/cosign/sign/v1';
const curveHashes: Record<string, string> = { secp384r1: 'sha384', secp521r1: 'sha512' };

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** Every public key in the text. A private key is not one, though Node would derive its public half. */
export function parsePublicKeys(pem: string): KeyObject[] {
  const blocks = pem.matchAll(/-----BEGIN ((?:RSA )?PUBLIC KEY)-----([^-]+)-----END \1-----/g);
  return [...blocks].flatMap(([, label, body = '']) => {
    try {
      const type = label === 'PUBLIC KEY' ? 'spki' : 'pkcs1';
      return [createPublicKey({ key: Buffer.from(body, 'base64'), format: 'der', type })];
    } catch {
      return [];
    }
  });
}

function simpleClaim(payload: Buffer, signature: string): SignedClaim | undefined {
  const critical = valueAt(parseJson(payload.toString()), ['critical']);
  if (valueAt(critical, ['type']) !== 'cosign container image signature') return undefined;
  const digest = (key: string): unknown => valueAt(critical, ['image', key]);
  // The specification's example has a capital.
  const digests = [digest('docker-manifest-digest') ?? digest('Docker-manifest-digest')];
  return { signedBytes: payload, signatures: [signature], digests };
}

function bundleClaim(bundle: Buffer): SignedClaim | undefined {
  const envelope = valueAt(parseJson(bundle.toString()), ['dsseEnvelope']);
  const encoded = valueAt(envelope, ['payload']);
  if (valueAt(envelope, ['payloadType']) !== inToto || typeof encoded !== 'string') return undefined;
  const payload = Buffer.from(encoded, 'base64');
  const statement = parseJson(payload.toString());
  // An attestation by the same key, such as a scan report, is no signature.
  if (valueAt(statement, ['predicateType']) !== signPredicate) return undefined;
  return {
    signedBytes: Buffer.concat([Buffer.from(`DSSEv1 ${inToto.length} ${inToto} ${payload.length} `), payload]),
    signatures: listOf(valueAt(envelope, ['signatures']))
      .map((entry) => valueAt(entry, ['sig']))
      .filter((signature) => typeof signature === 'string'),
    digests: listOf(valueAt(statement, ['subject'])).flatMap((subject) =>
      Object.entries(valueAt(subject, ['digest']) ?? {}).flatMap(([algorithm, hex]) =>
        typeof hex === 'string' ? `${algorithm}:${hex}` : [],
      ),
    ),
  };
}

/** cosign has hashed with SHA-256 for every curve, and with the curve's own size. */
function hashesFor({ asymmetricKeyType, asymmetricKeyDetails }: KeyObject): (string | null)[] {
  if (asymmetricKeyType === 'ed25519') return [null];
  const ownHash = curveHashes[asymmetricKeyDetails?.namedCurve ?? ''];
  return ownHash ? ['sha256', ownHash] : ['sha256'];
}

function isSignedBy({ signedBytes, signatures }: SignedClaim, key: KeyObject): boolean {
  try {
    return signatures.some((signature) =>
      hashesFor(key).some((hash) => verify(hash, signedBytes, key, Buffer.from(signature, 'base64'))),
    );
  } catch {
    // A kind of key that cannot sign.
    return false;
  }
}

/** Needs no transparency log: the key is the whole trust. */
export function judgeSignatures(
  signatures: readonly Signature[],
  digest: string,
  keys: readonly KeyObject[],
): SignatureVerdict {
  const claims = signatures.flatMap(
    (found) =>
      (found.form === 'simple' ? simpleClaim(found.payload, found.signature) : bundleClaim(found.bundle)) ?? [],
  );
  const trusted = claims.filter((claim) => keys.some((key) => isSignedBy(claim, key)));
  if (trusted.some(({ digests }) => digests.includes(digest))) return 'valid';
  if (trusted.length > 0) return 'otherDigest';
  return claims.length > 0 ? 'otherKey' : 'unsigned';
}
