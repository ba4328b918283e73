import { withinBudget } from '../../../base/budget.ts';
import { valueAt } from '../../../base/json.ts';
import { ifAvailable } from '../../../base/problem.ts';
import { deployerOf } from '../../../clients/flux/chain.ts';
import { attemptedRelease, manifestIn } from '../../../clients/flux/helm-storage.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { deployerName, type FluxDeployer, labelsOf } from '../../../model/api/flux.ts';
import { isTrue, type Labels } from '../../../model/api/objects.ts';
import { selects } from '../../../model/api/selector.ts';
import { isUpgrading, releaseFailure, releaseObstacle } from '../../../model/diagnose/flux-conditions.ts';
import { isHotfix } from '../../../model/diagnose/flux-left-alone.ts';
import { heaviest, type Obstacle } from '../../../model/diagnose/workload.ts';
import { isTarget } from '../../../model/edit/manifests.ts';
import type { ObjectName } from '../../../model/edit/wanted.ts';
import { sameImage, sameName, splitReference, withoutDigest } from '../../../model/image/reference.ts';
import type { Observation, Source, Target, TargetContext } from '../../../ports/target.ts';
import type { RenderedImage, Values } from '../../../render/contract.ts';
import { parseRendered, renderedFrom } from '../../../render/images.ts';

/** What the state of a Helm release adds to what its objects show. */

export interface ReleaseState {
  release: FluxDeployer;
  /** Its objects may lack what Flux last tried to give them. */
  hasFailed: boolean;
  /** The images of that release, where Helm's record of it can be read and no newer one is under way. */
  attempted?: RenderedImage[];
}

/** None where Helm's record cannot be read, or is too large to be. */
async function attemptedObjects(cluster: Cluster, release: FluxDeployer): Promise<Values[]> {
  const packed = await attemptedRelease(cluster, release);
  if (!packed) return [];
  const read = async (): Promise<Values[]> => (await parseRendered(await manifestIn(packed), 'helm')).objects;
  return (await ifAvailable(withinBudget(read))) ?? [];
}

export async function readRelease(cluster: Cluster, release: FluxDeployer): Promise<ReleaseState> {
  const hasFailed = releaseFailure(release) !== undefined;
  const objects = hasFailed && !isUpgrading(release) ? await attemptedObjects(cluster, release) : [];
  // A tenant may have written the status that names the Secret. Only Flux could have put these labels into it.
  const selector = { matchLabels: labelsOf(release) };
  const own = objects.filter((object) =>
    selects(selector, valueAt(object, ['metadata', 'labels']) as Labels | undefined),
  );
  return { release, hasFailed, attempted: own.length > 0 ? renderedFrom(own).images : undefined };
}

/** After a rollback of Flux's, Git still has the new image. That is a failure of the write, and no other writer's doing. */
function asAttempted(source: Source, object: ObjectName, { hasFailed, attempted }: ReleaseState): Source {
  if (!hasFailed) return source;
  const own = attempted?.filter((use) => isTarget(use.object, object)) ?? [];
  const use =
    own.find(({ container }) => container === source.id) ??
    own.find(({ container, image }) => !container && sameName(image, source.image));
  if (isHotfix(source)) return source;
  return use ? { ...source, image: use.image } : { ...source, guessed: true };
}

/** A canary's abort says more than Helm's timeout, and a canary that only takes longer than that is not at fault. */
function besideOwn(ofRelease: Obstacle | undefined, own: Obstacle | undefined): Obstacle | undefined {
  if (own?.isPlanned && ofRelease?.abort?.isByDeadline)
    return { ...ofRelease, abort: { ...ofRelease.abort, isBlameless: true } };
  return heaviest(own?.abort ? [own, ofRelease] : [ofRelease, own]);
}

/** The observation of one object of a release. */
export function withinRelease(observation: Observation, object: ObjectName, state: ReleaseState): Observation {
  const { sources, workloads } = observation;
  return {
    ...observation,
    sources: sources.map((source) => asAttempted(source, object, state)),
    workloads: workloads.map((workload) => ({
      ...workload,
      release: deployerName(state.release),
      unfinished: besideOwn(releaseObstacle(state.release, [workload, object]), workload.unfinished),
    })),
  };
}

/** A tag stands for any pin of it. */
function mayBeSame(one: string, other: string): boolean {
  return sameImage(one, other) || sameImage(withoutDigest(one), other) || sameImage(one, withoutDigest(other));
}

/** Admission may pin an image or move it to a mirror, but gives it no other version. */
function isOtherVersion(one: string, other: string): boolean {
  const [first, second] = [splitReference(one), splitReference(other)];
  const differs = (part: 'tag' | 'digest'): boolean => !!first[part] && !!second[part] && first[part] !== second[part];
  return differs('tag') || differs('digest');
}

/**
 * A wait for a hotfix, or for the image that Flux has rolled back to, is not about the release that failed. Where
 * nothing shows that the object has left that release behind, it may be.
 */
export function awaitsOtherImages(
  { sources }: Observation,
  object: ObjectName,
  state: ReleaseState,
  awaited: readonly string[],
): boolean {
  const { release, hasFailed } = state;
  if (!hasFailed || isUpgrading(release)) return false;
  const isOfHotfix = (one: string): boolean =>
    sources.some((source) => isHotfix(source) && mayBeSame(one, source.image));
  if (awaited.length > 0 && awaited.every(isOfHotfix)) return true;
  const differing = sources
    .map((source) => ({ live: source.image, tried: asAttempted(source, object, state).image }))
    .filter(({ live, tried }) => !sameImage(live, tried));
  const isLeftBehind =
    isTrue(release.status?.conditions, 'Remediated') ||
    differing.some(({ live, tried }) => isOtherVersion(live, tried));
  const isTakenBack = (one: string): boolean =>
    differing.some(({ live, tried }) => mayBeSame(one, tried) && !(one.includes('@') && sameImage(one, live)));
  return isLeftBehind && !awaited.some(isTakenBack);
}

/** An image that the object lacks may be the failed release's under another name, so a timeout gives that failure. */
function withFailureAsLag(observation: Observation, release: FluxDeployer, awaited: readonly string[]): Observation {
  const { problem } = releaseObstacle(release) ?? {};
  const hasAll = awaited.every((one) => observation.sources.some(({ image }) => mayBeSame(one, image)));
  return hasAll || !problem ? observation : { ...observation, lag: observation.lag ?? { weight: 'stuck', problem } };
}

/** For a workload or a custom resource that is written to in Git or waited for, and that a HelmRelease may deploy. */
export function withHelmRelease(target: Target, { namespace, spec, observeOnly }: TargetContext): Target {
  const { resource } = target;
  if (!resource) return target;
  const named = { kind: resource.kind, namespace, name: target.name ?? spec.target.name };
  return {
    ...target,
    async observe(cluster) {
      const observation = await target.observe(cluster);
      const object = await cluster.read.get(resource, named);
      const deployer = object && (await deployerOf(cluster, resource.kind, object));
      if (deployer?.kind !== 'HelmRelease') return observation;
      const state = await readRelease(cluster, deployer);
      const awaited = spec.images.flatMap(({ image }) => image || []);
      return observeOnly && awaitsOtherImages(observation, named, state, awaited)
        ? withFailureAsLag(observation, deployer, awaited)
        : withinRelease(observation, named, state);
    },
  };
}
