import { getOrCreate } from '../../../base/collections.ts';
import { ifEverAvailable, type Problem } from '../../../base/problem.ts';
import { takeTurn } from '../../../base/tenant.ts';
import { listed } from '../../../base/text.ts';
import { nodes } from '../../../clients/kube/builtin.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { lookupFor } from '../../../clients/lookups.ts';
import { unlessGone } from '../../../clients/registry/build-dates.ts';
import { missingPlatforms } from '../../../clients/registry/choose.ts';
import type { Lookup } from '../../../clients/registry/lookup.ts';
import { mostInspected } from '../../../clients/registry/shortlist.ts';
import type { Services } from '../../../clients/services.ts';
import { isEligible, platformsOf } from '../../../model/diagnose/placement.ts';
import type { Platform } from '../../../model/image/platform.ts';
import { parseReference, type Reference, repositoryName } from '../../../model/image/reference.ts';
import { whatRuns } from '../../../observe/evidence.ts';
import { templateOf } from '../../../observe/workloads.ts';
import type { Found } from '../choices.ts';
import { bestFirst, followsDigest, movesFrom, type Policy, type RankedTag } from '../policy.ts';
import type { SubjectImage } from './subjects.ts';

/** So many steps of a pattern take a few milliseconds. */
const stepsInOneTurn = 200_000;

/** The catalog gives the same array for as long as a listing is the same, so an idle poll ranks nothing. */
const rankings = new WeakMap<string[], WeakMap<Policy, Promise<RankedTag[]>>>();

async function rankInTurns(tags: readonly string[], policy: Policy): Promise<RankedTag[]> {
  const ranked: RankedTag[] = [];
  let steps = 0;
  for (const tag of tags) {
    const one = /^sha(256|512)-[a-f0-9]{64}/.test(tag) ? undefined : policy.rank(tag);
    if (one) ranked.push(one);
    steps += policy.cost * tag.length;
    if (steps < stepsInOneTurn) continue;
    steps = 0;
    await takeTurn();
  }
  return ranked.sort(bestFirst);
}

export interface Asking {
  services: Services;
  cluster: Cluster;
  namespace: string;
  maxAgeMs: number;
}

/** Asks the registry about one image. */
export class ImageAtRegistry {
  readonly warnings: Problem[] = [];
  readonly #lookup: Lookup;
  readonly #reference: Reference;
  readonly #cluster: Cluster;

  constructor(
    { services, cluster, namespace, maxAgeMs }: Asking,
    private readonly image: SubjectImage,
  ) {
    const { pullSecret, containers, running } = image;
    const pods = containers.map(({ object }) => ({
      cluster,
      namespace: object.metadata.namespace ?? '',
      identity: templateOf(object).spec,
    }));
    const credentials = pullSecret ? { secretRef: { name: pullSecret } } : undefined;
    this.#lookup = lookupFor(services, { home: { cluster, namespace }, credentials, pods, maxAgeMs });
    this.#reference = parseReference(running);
    this.#cluster = cluster;
  }

  /** `known` is the digest that the running tag had when it was last dealt with. */
  async poll(policy: Policy, known: string | undefined): Promise<Found | undefined> {
    const { tag } = this.image;
    if (!followsDigest(policy)) return this.#bestTag(policy);
    if (tag.includes(':')) return undefined;
    const digest = await this.#lookup.digestOf(this.#reference, tag);
    if (!this.#reference.digest && digest === known) return { tag, digest, isMove: false };
    const runs = await this.#runs(digest);
    // At first sight, only pods that run other content are a reason to restart.
    return { tag, digest, isMove: known === undefined ? runs === false : runs !== true };
  }

  /** Refuses a tag that the registry lacks. */
  async pushed(tag: string): Promise<Found> {
    const digest = await this.#lookup.digestOf(this.#reference, tag);
    return { tag, digest, isMove: tag !== this.image.tag || (await this.#runs(digest)) !== true };
  }

  /** Whether the containers have this content. `undefined` with no pod, with pods that differ, or where none tells. */
  async #runs(digest: string): Promise<boolean | undefined> {
    if (this.#reference.digest) return this.#reference.digest === digest;
    const { read } = this.#cluster;
    const matches: string[] = [];
    for (const { kind, object, slot } of this.image.containers) {
      const workload = await kind.read(object, read);
      for (const pod of workload.pods) {
        const { nodeName: name } = pod.spec;
        const node = name ? await ifEverAvailable(read.get(nodes, { name })) : undefined;
        const wanted = { repository: this.#reference, digest };
        const { match } = await whatRuns(this.#lookup, wanted, { workload, pod, slot, node });
        if (match !== 'notStarted') matches.push(match);
      }
    }
    if (matches.length === 0) return undefined;
    if (matches.every((match) => match === 'same')) return true;
    return matches.every((match) => match === 'different') ? false : undefined;
  }

  async #platforms(): Promise<Platform[]> {
    const all = (await ifEverAvailable(this.#cluster.read.list(nodes))) ?? [];
    const templates = this.image.containers.map(({ object }) => templateOf(object).spec);
    return platformsOf(all.filter((node) => templates.some((spec) => isEligible(node, spec))));
  }

  async #bestTag(policy: Policy): Promise<Found | undefined> {
    const tags = await this.#lookup.tagsOf(this.#reference);
    const byPolicy = getOrCreate(rankings, tags, () => new WeakMap<Policy, Promise<RankedTag[]>>());
    const ranked = await getOrCreate(byPolicy, policy, () => rankInTurns(tags, policy));
    let inspected = 0;
    for (const tag of movesFrom(policy, this.image.tag, ranked)) {
      const digest = await unlessGone(this.#digestIfFit(tag));
      if (digest) return { tag, digest, isMove: true };
      if (++inspected === mostInspected) break;
    }
    return undefined;
  }

  async #digestIfFit(tag: string): Promise<string | undefined> {
    const digest = await this.#lookup.digestOf(this.#reference, tag);
    const manifest = await this.#lookup.manifestOf(this.#reference, digest);
    const isForVolume = this.image.containers.every(({ slot }) => slot.role === 'volume');
    if (manifest.kind === 'image' && manifest.isArtifact && !isForVolume) return undefined;
    const missing = await missingPlatforms(this.#lookup, this.#reference, digest, await this.#platforms());
    if (missing.length === 0) return digest;
    const cause = `${repositoryName(this.#reference)}:${tag} has no build for ${listed(missing)}, and is passed over.`;
    const fix = 'Build it for that platform, or keep the pods off those nodes.';
    if (this.warnings.length === 0) this.warnings.push({ reason: 'PlatformMissing', cause, fix });
    return undefined;
  }
}
