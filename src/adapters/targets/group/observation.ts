import { groupBy, uniqueBy } from '../../../base/collections.ts';
import { invalidArgument } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import { heaviest, type Workload } from '../../../model/diagnose/workload.ts';
import { sameName } from '../../../model/image/reference.ts';
import type { ObservedMember } from '../../../ports/group.ts';
import type { Observation, Source } from '../../../ports/target.ts';
import { idInGroup } from '../../group-places.ts';

/** Makes one observation of the members'. */

const workloadKey = ({ namespace, kind, name }: Workload): string => `${namespace} ${kind} ${name}`;

/** Members often call their containers alike, so a place alone never brings an image to one. */
function usesImage({ sources }: Observation, { image, replaces, at }: ImageSpec): boolean {
  const isOfRepository = (source: Source): boolean =>
    !image || sameName(image, source.image) || (replaces !== undefined && sameName(replaces, source.image));
  return sources.some((source) => isOfRepository(source) && (!at || source.isAt(at) !== false));
}

/** One whose places cannot be seen may use any image. */
export function usesAnyImage(observation: Observation, images: readonly ImageSpec[]): boolean {
  const isUnknown = observation.unobservable !== undefined && observation.sources.length === 0;
  return isUnknown || images.length === 0 || images.some((image) => usesImage(observation, image));
}

function sourcesOf(member: ObservedMember, images: readonly ImageSpec[]): Source[] {
  const { observation } = member;
  const own = new Set(observation.workloads.map(workloadKey));
  const foreign = images
    .filter((image) => !usesImage(observation, image))
    .flatMap(({ at, fallback }) => [at, fallback]);
  return observation.sources.map((source) => ({
    ...source,
    id: idInGroup(member, source.id),
    member: member.title,
    isAt: (at) => !foreign.includes(at) && source.isAt(at),
    feeds: (workload, slot) => own.has(workloadKey(workload)) && source.feeds(workload, slot),
  }));
}

const serverOf = ({ observation }: ObservedMember): string => observation.cluster.api.connection.server;

/** A member whose cluster cannot be reached shows none. */
function requireOneCluster(members: readonly ObservedMember[]): ObservedMember | undefined {
  const seen = members.filter(({ observation }) => !observation.unobservable || observation.workloads.length > 0);
  const clusters = [...groupBy(seen, serverOf)];
  if (clusters.length < 2) return seen[0];
  const places = clusters.map(([server, own]) => `${listed(own.map(({ title }) => title))} to ${server}`);
  const cause = `target.selector chooses members that deploy to different clusters: ${places.slice(0, 3).join('; ')}.`;
  throw invalidArgument(cause, 'Give each cluster a rollout of its own, with a narrower selector.');
}

/** A member that uses none of the images still shows its places, as another writer may have just changed them. */
export function observationOf(
  members: readonly ObservedMember[],
  images: readonly ImageSpec[],
  home: Cluster,
): Observation {
  const users = members.filter(({ observation }) => usesAnyImage(observation, images));
  const first = requireOneCluster(users) ?? users[0] ?? members[0];
  const others = members.filter((member) => !users.includes(member) && first && serverOf(member) === serverOf(first));
  const shown = [...users, ...others];
  const judged = users.map(({ observation }) => observation);
  return {
    // Members come and go, and it is the same group.
    uid: 'group',
    sources: shown.flatMap((member) => sourcesOf(member, images)),
    workloads: uniqueBy(
      shown.flatMap(({ observation }) => observation.workloads),
      workloadKey,
    ),
    cluster: first?.observation.cluster ?? home,
    readOnly: judged.some(({ readOnly }) => readOnly),
    unobservable: judged.find(({ unobservable }) => unobservable)?.unobservable,
    lag: heaviest(judged.map(({ lag }) => lag)),
  };
}
