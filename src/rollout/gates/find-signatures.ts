import { listOf, parseJson, textAt, valueAt } from '../../base/json.ts';
import { mebibyte } from '../../base/memory.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import type { RepositoryClient } from '../../clients/registry/client.ts';
import type { Signature } from '../../model/gates/statements.ts';
import { isDigest } from '../../model/image/reference.ts';

const simpleType = 'application/vnd.dev.cosign.simplesigning.v1+json';
const envelopeType = 'application/vnd.dsse.envelope.v1+json';
const bundlePrefix = 'application/vnd.dev.sigstore.bundle';
/** What a referrer may be listed as, where it holds a signature. The fallback index gives the config's type. */
const referrerTypes = /^(|application\/vnd\.(dev\.(sigstore|cosign)\..*|oci\.(empty|image\.config)\.v1\+json))$/;
/** Of each form, for one digest. */
export const mostSignatures = 100;

/** The tag's suffix in cosign 2, and the size above which a layer is something else, such as an SBOM. */
const sought = {
  signature: { suffix: 'sig', largest: mebibyte / 4 },
  provenance: { suffix: 'att', largest: mebibyte },
};

/** How to take a layer's bytes. `undefined` for a layer of another kind. */
function formOf(layer: unknown): ((bytes: Buffer) => Signature) | undefined {
  const [type, annotations] = [textAt(layer, 'mediaType'), valueAt(layer, ['annotations'])];
  const signature = textAt(annotations, 'dev.cosignproject.cosign/signature');
  if (type === simpleType && signature !== undefined)
    return (payload) => ({ form: 'simple', payload, signature, annotations });
  if (type === envelopeType) return (envelope) => ({ form: 'envelope', envelope, annotations });
  return type?.startsWith(bundlePrefix) ? (bundle) => ({ form: 'bundle', bundle }) : undefined;
}

async function signatureIn(client: RepositoryClient, layer: unknown, largest: number): Promise<Signature | undefined> {
  const [digest, size, form] = [textAt(layer, 'digest') ?? '', valueAt(layer, ['size']), formOf(layer)];
  if (!form || !isDigest(digest) || typeof size !== 'number' || size > largest) return undefined;
  const bytes = await orRefusal(client.blob(digest));
  // One signature that has lost its blob must not hide another.
  if (refusedWith(bytes, 'DigestNotFound')) return undefined;
  if (bytes instanceof Refusal) throw bytes;
  return bytes.length > largest ? undefined : form(bytes);
}

export const tagOf = (digest: string, suffix: string): string => `${digest.replace(':', '-')}.${suffix}`;

async function signingReferrers(client: RepositoryClient, digest: string): Promise<string[]> {
  const referrers = (await client.referrers(digest)).filter(({ artifactType }) =>
    referrerTypes.test(artifactType ?? ''),
  );
  return referrers.slice(-mostSignatures).map((referrer) => referrer.digest);
}

/** Those of both forms, read one at a time, so that the caller can stop at the first good one. */
export async function* findSignatures(
  client: RepositoryClient,
  digest: string,
  what: keyof typeof sought,
): AsyncGenerator<Signature> {
  const { suffix, largest } = sought[what];
  async function* lastLayersOf(reference: string, most: number): AsyncGenerator<Signature> {
    const layers = valueAt(parseJson((await client.rawManifest(reference))?.toString() ?? ''), ['layers']);
    for (const layer of listOf(layers).slice(-most).reverse()) {
      const signature = await signatureIn(client, layer, largest);
      // An attestation's envelope is no signature, wherever it has been put.
      if (signature && (what === 'provenance' || signature.form !== 'envelope')) yield signature;
    }
  }
  yield* lastLayersOf(tagOf(digest, suffix), mostSignatures);
  for (const referrer of (await signingReferrers(client, digest)).reverse()) yield* lastLayersOf(referrer, 1);
}

/** What holds the signatures, each as the end of a reference: `:TAG` for cosign 2, and `@DIGEST` for a referrer. */
export async function signatureManifests(client: RepositoryClient, digest: string): Promise<string[]> {
  const tag = tagOf(digest, sought.signature.suffix);
  const [tagged, referrers] = await Promise.all([client.rawManifest(tag), signingReferrers(client, digest)]);
  return [...referrers.map((referrer) => `@${referrer}`), ...(tagged ? [`:${tag}`] : [])];
}
