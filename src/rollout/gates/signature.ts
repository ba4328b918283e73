import type { KeyObject } from 'node:crypto';
import { unique } from '../../base/collections.ts';
import { fingerprint } from '../../base/json.ts';
import { invalidArgument, orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { secretValue } from '../../clients/kube/secrets.ts';
import type { RepositoryClient } from '../../clients/registry/client.ts';
import type { Identity, SignaturePolicy, SigningKey } from '../../model/api/gates.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as tools from '../../model/commands/tools.ts';
import type { SignatureVerdict } from '../../model/gates/cosign.ts';
import { parsePublicKeys } from '../../model/gates/public-keys.ts';
import type { Signature } from '../../model/gates/statements.ts';
import { parseReference, shortDigests } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import { intervalOf } from '../interval.ts';
import type { Gate, Pass } from '../ports.ts';
import { findSignatures } from './find-signatures.ts';
import { noDigest } from './hold.ts';
import { distinctImages, isFor, refuseStrayNames } from './image-scope.ts';
import { fixForUnsigned, type ImageToVerify } from './mirror-signatures.ts';

const unsigned = (repository?: string): string => `has no cosign signature${repository ? ` in ${repository}` : ''}`;

async function readKeys({ ports, request }: Pass, { secretRef: { name, key } }: SigningKey): Promise<KeyObject[]> {
  const { namespace } = request;
  const secret = await ports.cluster.secrets.get({ namespace, name }, 'fresh');
  const entries = key ? [key] : Object.keys(secret?.data ?? {}).filter((entry) => entry.endsWith('.pub'));
  const keys = entries.flatMap((entry) => parsePublicKeys((secret && secretValue(secret, entry)) ?? ''));
  if (keys.length > 0) return keys;
  const fault = secret ? `holds no public key in PEM under ${key ?? 'a name that ends in .pub'}` : 'does not exist';
  const cause = `No signature can be checked, as Secret ${name} ${fault}.`;
  const fix = `${secret ? 'Set secretRef.key, or make it anew: ' : ''}${kubectl.createKeySecret(namespace, name, key)}`;
  throw new Refusal({ reason: 'SignatureInvalid', cause, fix });
}

async function verdictOf(client: RepositoryClient, digest: string, keys: KeyObject[]): Promise<SignatureVerdict> {
  const { judgeSignatures } = await import('../../model/gates/cosign.ts');
  const others: Signature[] = [];
  for await (const signature of findSignatures(client, digest, 'signature')) {
    if (judgeSignatures([signature], digest, keys) === 'valid') return 'valid';
    others.push(signature);
  }
  return judgeSignatures(others, digest, keys);
}

async function requireKey(
  pass: Pass,
  { move, digest, repository }: ImageToVerify,
  signers: SigningKey[],
): Promise<void> {
  const { image } = move.version;
  // While keys are rotated, one Secret may be gone. The others still count.
  const read = await Promise.all(signers.map((signer) => orRefusal(readKeys(pass, signer))));
  const keys = read.flatMap((result) => (result instanceof Refusal ? [] : result));
  const unusable = read.find((result) => result instanceof Refusal);
  if (unusable && keys.length === 0) throw unusable;
  const pems = keys.map((key) => key.export({ type: 'spki', format: 'pem' }));
  const about = `signature ${digest} ${fingerprint(pems, 64)}`;
  const verdict = await pass
    .lookup(move.spec)
    .ask(parseReference(repository ?? image), about, intervalOf(pass.request), (client) =>
      verdictOf(client, digest, keys),
    );
  if (verdict === 'valid') return;
  if (unusable) throw unusable;
  const secrets = `Secret ${listed(unique(signers.map(({ secretRef }) => secretRef.name)))}`;
  const faults = {
    unsigned: unsigned(repository),
    otherKey: `is signed, but by no key in ${secrets}`,
    otherDigest: `has a signature by a key in ${secrets}, but it was made for another digest`,
  };
  const cause = `${shortDigests(image)} ${faults[verdict]}.`;
  const fix = await fixForUnsigned(
    pass,
    { move, digest, repository },
    (signed) => `If the image is yours: ${tools.signImage(signed, repository)}`,
  );
  throw new Refusal({ reason: 'SignatureInvalid', cause, fix });
}

/** `byKey` is why no listed key will do, where there are any. */
async function requireIdentity(
  pass: Pass,
  { move, digest, repository }: ImageToVerify,
  identities: Identity[],
  byKey?: Refusal,
): Promise<void> {
  const { image } = move.version;
  const keyless = await import('./keyless.ts');
  const [trust, subject] = [await keyless.trustFor(pass), `The signature of ${shortDigests(image)}`];
  if (trust.roots.length === 0 && !byKey) throw keyless.noTrust(subject, trust);
  const about = `keyless signature ${digest} ${fingerprint([identities, trust.id], 64)}`;
  const accepted = keyless.identityPolicy(identities);
  const verdict = await pass
    .lookup(move.spec)
    .ask(parseReference(repository ?? image), about, intervalOf(pass.request), (client) =>
      keyless.judgeEach(findSignatures(client, digest, 'signature'), digest, accepted, trust),
    );
  if (verdict === 'valid') return;
  const findings = verdict.filter(({ kind }) => !byKey || kind !== 'keyed');
  if (byKey && findings.length === 0) throw byKey;
  const fault = findings.length > 0 ? 'has no valid signature by a listed identity' : unsigned(repository);
  const cause = byKey?.problem.cause ?? `${shortDigests(image)} ${fault}.`;
  const sign = await fixForUnsigned(
    pass,
    { move, digest, repository },
    (signed) => `To sign it, run as a listed identity: ${tools.signKeyless(signed, repository)}`,
  );
  const list = findings[0]?.kind === 'other' ? 'If that signer is yours, add it to gates.signature.identities. ' : '';
  const fix = `${list}${sign}`;
  throw keyless.refusalWith({ reason: 'SignatureInvalid', cause, fix }, subject, findings, trust);
}

async function requireSignature(pass: Pass, move: Move, policy: SignaturePolicy): Promise<void> {
  const keys = policy.keys?.filter((key) => isFor(pass, move, key)) ?? [];
  const identities = policy.identities?.filter((identity) => isFor(pass, move, identity)) ?? [];
  if (keys.length + identities.length === 0) return;
  const { digest } = move.version;
  if (!digest) throw new Refusal(noDigest(move, 'signature'));
  const subject = { move, digest, repository: policy.repository };
  if (keys.length === 0) return requireIdentity(pass, subject, identities);
  try {
    await requireKey(pass, subject, keys);
  } catch (error) {
    if (identities.length === 0 || !refusedWith(error, 'SignatureInvalid', 'Forbidden')) throw error;
    await requireIdentity(pass, subject, identities, error);
  }
}

export function signatureGate(policy: SignaturePolicy): Gate {
  const { keys = [], identities = [] } = policy;
  return {
    coversNeighbours: true,
    async check(pass, moves) {
      if (keys.length + identities.length === 0)
        throw invalidArgument('gates.signature needs keys or identities.', 'List who may sign, or remove the gate.');
      refuseStrayNames(pass, 'gates.signature', [...keys, ...identities]);
      // The whole list, so that a fault is named by its place in the spec, whichever images move.
      if (identities.length > 0) (await import('./keyless.ts')).identityPolicy(identities);
      for (const move of distinctImages(moves)) await requireSignature(pass, move, policy);
      return undefined;
    },
  };
}
