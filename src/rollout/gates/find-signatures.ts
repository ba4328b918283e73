import { parseJson, valueAt } from '../../base/json.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import type { RepositoryClient } from '../../clients/registry/client.ts';
import type { Signature } from '../../model/gates/cosign.ts';
import { isDigest } from '../../model/image/reference.ts';

const simpleType = 'application/vnd.dev.cosign.simplesigning.v1+json';
const bundlePrefix = 'application/vnd.dev.sigstore.bundle';
/** What a referrer may be listed as, where it holds a signature. The fallback index gives the config's type. */
const referrerTypes = /^(|application\/vnd\.(dev\.(sigstore|cosign)\..*|oci\.(empty|image\.config)\.v1\+json))$/;
/** Of each form, for one digest. */
export const mostSignatures = 100;
/** A signature takes a few kilobytes. A larger bundle is an attestation, such as an SBOM. */
const largestSignature = 256 * 1024;

async function signatureIn(client: RepositoryClient, layer: unknown): Promise<Signature | undefined> {
  const [type, digest, size] = ['mediaType', 'digest', 'size'].map((key) => valueAt(layer, [key]));
  if (typeof type !== 'string' || typeof digest !== 'string' || typeof size !== 'number') return undefined;
  const signature = valueAt(layer, ['annotations', 'dev.cosignproject.cosign/signature']);
  const isSimple = type === simpleType && typeof signature === 'string';
  if (!isDigest(digest) || size > largestSignature || !(isSimple || type.startsWith(bundlePrefix))) return undefined;
  const bytes = await orRefusal(client.blob(digest));
  // One signature that has lost its blob must not hide another.
  if (refusedWith(bytes, 'DigestNotFound')) return undefined;
  if (bytes instanceof Refusal) throw bytes;
  return isSimple ? { form: 'simple', payload: bytes, signature } : { form: 'bundle', bundle: bytes };
}

async function* signaturesAt(client: RepositoryClient, reference: string, most: number): AsyncGenerator<Signature> {
  const layers = valueAt(parseJson((await client.rawManifest(reference))?.toString() ?? ''), ['layers']);
  for (const layer of Array.isArray(layers) ? layers.slice(-most).reverse() : []) {
    const signature = await signatureIn(client, layer);
    if (signature) yield signature;
  }
}

/** The signatures of both forms, read one at a time, so that the caller can stop at the first good one. */
export async function* findSignatures(client: RepositoryClient, digest: string): AsyncGenerator<Signature> {
  yield* signaturesAt(client, `${digest.replace(':', '-')}.sig`, mostSignatures);
  const referrers = (await client.referrers(digest)).filter(({ artifactType }) =>
    referrerTypes.test(artifactType ?? ''),
  );
  for (const referrer of referrers.slice(-mostSignatures).reverse()) yield* signaturesAt(client, referrer.digest, 1);
}
