import { unique, uniqueBy } from '../base/collections.ts';
import { orRefusal, type Reason, Refusal, refusedWith } from '../base/problem.ts';
import { listed } from '../base/text.ts';
import type { Lookup } from '../clients/registry/lookup.ts';
import type { Node } from '../model/api/objects.ts';
import * as tools from '../model/commands/tools.ts';
import { asJudged } from '../model/diagnose/job.ts';
import { isOutdated, isReady, nameOf, type Workload, type WorkloadSlot } from '../model/diagnose/workload.ts';
import { joinReference, parseReference, sameName, shortDigests, splitReference } from '../model/image/reference.ts';
import { type ContainerAt, readNodes } from '../observe/evidence.ts';
import type { Observation, Source } from '../ports/target.ts';
import { slotsFedBy } from '../rollout/sources.ts';
import { runningDigest } from './running-digest.ts';

/** What a target runs in another namespace or cluster, place by place, as images of this side's repositories. */

export interface Side {
  observation: Observation;
  lookup: Lookup;
}

export interface UpstreamSide extends Side {
  /** Such as `namespace staging`. */
  title: string;
  /** The command that shows how it is. */
  check: string;
}

/** A place of this side, and the image that it should get. */
export interface PromotedPlace {
  source: Source;
  image: string;
}

/** A deployer puts the namespace in front of an object that lies outside its own, and the two sides' differ. */
const withoutNamespace = (id: string): string => id.replace(/(^|:)[^/:]+\/(?=[^/:]+\/[^/:]+:)/, '$1');

function counterpartOf({ id }: Source, { observation: { sources }, title }: UpstreamSide): Source {
  const alike = sources.filter((source) => withoutNamespace(source.id) === withoutNamespace(id));
  const found = sources.find((source) => source.id === id) ?? (alike.length === 1 ? alike[0] : undefined);
  if (found) return found;
  const cause = `In ${title} the target has no ${id}. It has ${
    listed(
      sources.map((source) => source.id),
      5,
    ) || 'none'
  }.`;
  const fix = 'Name the containers that both have, with --container, or narrow the selector.';
  throw new Refusal({ reason: 'ImageNotInTarget', cause, fix });
}

function refusal({ title, check }: UpstreamSide, reason: Reason, what: string, advice: string): Refusal {
  return new Refusal({ reason, cause: shortDigests(`In ${title}, ${what}`), fix: `${advice} See how it is: ${check}` });
}

/** Why its pods prove nothing of what its template states. */
function whyUnsettled(workload: Workload): string | undefined {
  const { unfinished, pods } = workload;
  const name = nameOf(workload);
  const outdated = pods.find((pod) => isOutdated(pod, workload));
  if (outdated)
    return `${name} is in the middle of a rollout: pod ${outdated.metadata.name} is of an earlier revision.`;
  const unready = pods.find((pod) => !isReady(pod));
  if (unready) return `pod ${unready.metadata.name} of ${name} is not Ready.`;
  return unfinished && `${name} has not finished rolling out. ${unfinished.problem.cause}`;
}

function settledSlots(source: Source, upstream: UpstreamSide): WorkloadSlot[] {
  return slotsFedBy(source, upstream.observation).map(({ workload: found, slot }) => {
    if (found.unseen) throw new Refusal(found.unseen);
    const workload = asJudged(found, []);
    const why = whyUnsettled(workload);
    if (why) throw refusal(upstream, 'AwaitingUpstream', why, 'Run this again once it is well.');
    return { workload, slot };
  });
}

/** A digest that this side's repository lacks. There is nothing to copy where both sides pull from the same. */
interface Gap {
  cause: string;
  copy?: string;
}

/** A registry that refuses this user's login may still serve the nodes, which the preflight finds out. */
async function gapOf(
  source: Source,
  theirs: Source,
  image: string,
  here: Side,
  upstream: UpstreamSide,
): Promise<Gap | undefined> {
  const reference = parseReference(image);
  const answer = await orRefusal(here.lookup.confirmReference(reference));
  if (!(answer instanceof Refusal) || refusedWith(answer, 'RegistryDenied')) return undefined;
  if (!refusedWith(answer, 'DigestNotFound', 'TagNotFound')) throw answer;
  const { name, tag, digest } = splitReference(image);
  const original = joinReference({ name: splitReference(theirs.image).name, digest });
  const cause = `In ${upstream.title}, ${theirs.id} runs ${shortDigests(original)}, and ${name}, which ${source.id} pulls from here, lacks that digest.`;
  // A copy under the tag would move it, for all who follow it in this repository.
  const isTagTaken = !tag || !refusedWith(await orRefusal(here.lookup.digestOf(reference, tag)), 'TagNotFound');
  const copy = tools.copyImage(original, joinReference(isTagTaken ? { name, digest } : { name, tag }));
  return { cause, copy: sameName(name, original) ? undefined : copy };
}

function refusalFor(gaps: readonly Gap[]): Refusal {
  const copies = unique(gaps.flatMap(({ copy }) => copy ?? []));
  const fixes = [
    ...(gaps.some(({ copy }) => !copy) ? ['Push that image again, or roll out another there first.'] : []),
    ...(copies.length > 0 ? [`Copy ${copies.length > 1 ? 'them' : 'it'}: ${copies.join(' && ')}`] : []),
  ];
  return new Refusal({
    reason: 'DigestNotFound',
    cause: gaps.map(({ cause }) => cause).join(' '),
    fix: fixes.join(' '),
  });
}

/** Nothing where no pod runs it. */
async function imageFor(
  source: Source,
  theirs: Source,
  here: Side,
  upstream: UpstreamSide,
  nodes: Map<string, Node>,
): Promise<string | undefined> {
  const containers = settledSlots(theirs, upstream).flatMap(({ workload, slot }) =>
    workload.pods.map((pod): ContainerAt => ({ workload, slot, pod, node: nodes.get(pod.spec.nodeName ?? '') })),
  );
  if (containers.length === 0) return undefined;
  const stated = parseReference(theirs.image);
  const tag = stated.tag ?? (stated.digest ? undefined : 'latest');
  const { name } = splitReference(source.image);
  const found = await runningDigest(
    containers,
    { lookup: upstream.lookup, reference: { ...stated, tag } },
    { lookup: here.lookup, reference: parseReference(joinReference({ name, tag })) },
  );
  if (found.digest === undefined) {
    const { reported } = found;
    const advice = 'Roll out one digest there first.';
    if (reported.length > 1)
      throw refusal(
        upstream,
        'MixedDigests',
        `the pods of ${theirs.id} run different content: ${listed(reported)}.`,
        advice,
      );
    const what = reported[0] ? `report ${reported[0]}, for which no registry shows a manifest` : 'report no digest';
    throw refusal(upstream, 'DigestUnknown', `the pods of ${theirs.id} ${what}.`, advice);
  }
  return joinReference({ name, tag, digest: found.digest });
}

export async function promotedPlaces(
  sources: readonly Source[],
  here: Side,
  upstream: UpstreamSide,
): Promise<PromotedPlace[]> {
  const { unobservable, lag, cluster } = upstream.observation;
  if (unobservable) throw new Refusal({ ...unobservable, cause: `In ${upstream.title}: ${unobservable.cause}` });
  if (lag)
    throw refusal(
      upstream,
      'AwaitingUpstream',
      `the target is in the middle of a rollout. ${lag.problem.cause}`,
      'Run this again once it is well.',
    );
  const nodes = await readNodes(cluster);
  const places: { source: Source; theirs: Source; image?: string }[] = [];
  for (const source of sources) {
    const theirs = counterpartOf(source, upstream);
    places.push({ source, theirs, image: await imageFor(source, theirs, here, upstream, nodes) });
  }
  const found = await Promise.all(
    uniqueBy(places, ({ image }) => image ?? '').map(({ source, theirs, image }) =>
      image ? gapOf(source, theirs, image, here, upstream) : undefined,
    ),
  );
  const gaps = found.filter((gap) => gap !== undefined);
  if (gaps.length > 0) throw refusalFor(gaps);
  return places.map(({ source, theirs, image: own }) => {
    // A CronJob that has not run, or a worker that is scaled to zero, goes with the pods that were given the same image.
    const alike = places.filter(
      (other) => other.theirs.image === theirs.image && sameName(other.source.image, source.image),
    );
    const [shared, another] = new Set(alike.flatMap(({ image }) => image ?? []));
    const image = own ?? (another ? undefined : shared);
    if (image) return { source, image };
    const advice = 'Start one, or leave that out with --container or a narrower selector.';
    throw refusal(
      upstream,
      'AwaitingUpstream',
      `no pod runs ${theirs.id}, so nothing shows which digest it has.`,
      advice,
    );
  });
}
