import { second } from '../base/duration.ts';
import { ifAvailable, orRefusal, type Problem, Refusal, refusedWith, tried } from '../base/problem.ts';
import { listed } from '../base/text.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { mendMalformed, type PullSecrets, readPullSecrets } from '../clients/logins/pull-secrets.ts';
import { lookupFor } from '../clients/lookups.ts';
import { expandStreamName } from '../clients/openshift/image-streams.ts';
import { loginsFor } from '../clients/registry/keyring.ts';
import type { Lookup, Poll } from '../clients/registry/lookup.ts';
import type { Services } from '../clients/services.ts';
import type { ImagePullSpec } from '../model/api/image-pull.ts';
import * as kubectl from '../model/commands/kubectl.ts';
import { joinReference, parseReference, splitReference } from '../model/image/reference.ts';
import type { PullTask } from '../ports/puller.ts';
import type { ImageToPull } from './node-pull.ts';

export interface ResolveContext {
  cluster: Cluster;
  namespace: string;
  spec: ImagePullSpec;
  /** How often to ask the registry. Absent: once. */
  intervalMs?: number;
  wakeAt(time: number): void;
  /** Those of this step, to add to. */
  warnings: Problem[];
}

/** A Secret that the spec names must be there. One that a workload or an account lists is skipped, as by the kubelet. */
function secretProblem({ spec, namespace }: ResolveContext, secrets: PullSecrets, image: string): Problem | undefined {
  const [malformed] = secrets.malformed;
  if (malformed) {
    const fix = mendMalformed(namespace, malformed);
    return { reason: 'PullDenied', cause: `The pull secret ${malformed} is malformed, which fails ${image}.`, fix };
  }
  const [missing] = spec.imagePullSecrets?.length ? secrets.missing : [];
  if (!missing) return undefined;
  const cause = `The pull secret ${listed(secrets.missing)} for ${image} does not exist in ${namespace}.`;
  return { reason: 'PullSecretMissing', cause, fix: kubectl.createPullSecret(namespace, missing, image) };
}

/** Says which content each image of one `ImagePull` stands for, and remembers it. */
export class Resolver {
  readonly #asked = new Set<string>();

  constructor(
    private readonly services: Services,
    /** By image, as it is spelled. */
    private readonly digests: Map<string, string>,
  ) {}

  async resolve(context: ResolveContext, name: string, as: PullTask['as']): Promise<ImageToPull> {
    const { cluster, namespace, spec, intervalMs } = context;
    const home = { cluster, namespace, actor: this.services.actor };
    const stream = spec.images?.includes(name) ? await expandStreamName(home, name) : undefined;
    const full = stream?.image ?? name;
    const repository = tried(() => parseReference(full));
    if (repository instanceof Refusal) return { name, reference: name, namespace, as, problem: repository.problem };
    let secrets = await readPullSecrets(cluster, namespace, as, 'cached');
    if (secrets.missing.length + secrets.malformed.length > 0)
      secrets = await readPullSecrets(cluster, namespace, as, 'fresh');
    const pods = [{ cluster, namespace, identity: as }];
    const polls = intervalMs ? { push: ({ staleAt }: Poll) => context.wakeAt(staleAt) } : undefined;
    const lookupWithin = (maxAgeMs: number): Lookup =>
      lookupFor(this.services, { home, pods, maxAgeMs, polls: maxAgeMs ? polls : undefined });
    const tag = repository.tag ?? 'latest';
    const lookup = lookupWithin(intervalMs ?? 10 * second);
    const version = repository.digest ? { digest: repository.digest } : { tag };
    const image: ImageToPull = {
      ...{ name, namespace, as, lookup },
      reference: joinReference({ name: splitReference(full).name, ...version }),
      digest: repository.digest ?? this.digests.get(name),
      logins: loginsFor(secrets.entries, repository)
        .map(({ id }) => id)
        .join(),
      problem: secretProblem(context, secrets, name),
      hasMoved: async () => {
        const current = await ifAvailable(lookupWithin(0).digestOf(repository, tag));
        if (current) this.digests.set(name, current);
        return current !== undefined && current !== image.digest;
      },
    };
    if (image.problem) return image;
    if (!repository.digest && (intervalMs || !image.digest)) {
      // What someone else was told before this pull was asked for may be from before a push.
      if (!this.#asked.has(name)) await orRefusal(lookupWithin(0).digestOf(repository, tag));
      this.#asked.add(name);
      const answer = await orRefusal(lookup.digestOf(repository, tag));
      if (!(answer instanceof Refusal)) this.digests.set(name, answer);
      else if (refusedWith(answer, 'TagNotFound', 'NotAManifest') && spec.imagePullPolicy !== 'IfNotPresent')
        image.problem = answer.problem;
      else context.warnings.push(unchecked(name, image.digest, (answer as Refusal).problem));
      image.digest = this.digests.get(name);
    }
    if (image.digest) image.content = await ifAvailable(lookup.contentOf(repository, image.digest));
    return image;
  }
}

function unchecked(name: string, last: string | undefined, { reason, cause, fix }: Problem): Problem {
  if (last) return { reason, cause: `${name} may have moved on from ${last}. ${cause}`, fix };
  return { reason: 'DigestUnknown', cause: `Nodes are compared only with each other for ${name}. ${cause}`, fix };
}
