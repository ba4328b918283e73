import type { KeyObject } from 'node:crypto';
import { unique, uniqueBy } from '../../base/collections.ts';
import { fingerprint } from '../../base/json.ts';
import { invalidArgument, orRefusal, Refusal } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { secretValue } from '../../clients/kube/secrets.ts';
import type { RepositoryClient } from '../../clients/registry/client.ts';
import { entryNamed } from '../../model/api/entries.ts';
import type { Gates, SigningKey } from '../../model/api/gates.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as tools from '../../model/commands/tools.ts';
import type { Signature, SignatureVerdict } from '../../model/gates/cosign.ts';
import { parsePublicKeys } from '../../model/gates/public-keys.ts';
import { parseReference, shortDigests, splitReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import { intervalOf } from '../interval.ts';
import type { Gate, Pass } from '../ports.ts';
import { findSignatures } from './find-signatures.ts';
import { noDigest } from './hold.ts';

type Policy = NonNullable<Gates['signature']>;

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
  for await (const signature of findSignatures(client, digest)) {
    if (judgeSignatures([signature], digest, keys) === 'valid') return 'valid';
    others.push(signature);
  }
  return judgeSignatures(others, digest, keys);
}

async function requireSignature(pass: Pass, move: Move, signers: SigningKey[], repository?: string): Promise<void> {
  const { digest, image } = move.version;
  if (!digest) throw new Refusal(noDigest(move, 'signature'));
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
    unsigned: `has no cosign signature${repository ? ` in ${repository}` : ''}`,
    otherKey: `is signed, but by no key in ${secrets}`,
    otherDigest: `has a signature by a key in ${secrets}, but it was made for another digest`,
  };
  const cause = `${shortDigests(image)} ${faults[verdict]}.`;
  const fix = `If the image is yours: ${tools.signImage(`${splitReference(image).name}@${digest}`, repository)}`;
  throw new Refusal({ reason: 'SignatureInvalid', cause, fix });
}

export function signatureGate({ keys, repository }: Policy): Gate {
  return {
    coversNeighbours: true,
    async check(pass, moves) {
      const names = pass.request.spec.images.map(({ name }) => name);
      // A mistyped name would leave its image unchecked.
      const stray = keys.flatMap(({ images = [] }) => images).find((name) => !names.includes(name));
      if (stray !== undefined) {
        const cause = `gates.signature names the image "${stray}", which spec.images lacks.${didYouMean(stray, names)}`;
        throw invalidArgument(cause, `Use one of ${listed(names, 10)}.`);
      }
      for (const move of uniqueBy(moves, ({ spec, version }) => `${spec.name} ${version.image}`)) {
        const entry = entryNamed(pass.request.spec.images, move.spec.name)?.name ?? move.spec.name;
        const signers = keys.filter(({ images }) => images?.includes(entry) ?? true);
        if (signers.length > 0) await requireSignature(pass, move, signers, repository);
      }
      return undefined;
    },
  };
}
