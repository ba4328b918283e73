import { minute, second } from '../../../base/duration.ts';
import { orLastingRefusal, Refusal } from '../../../base/problem.ts';
import { chainOf } from '../../../clients/flux/chain.ts';
import type { Store } from '../../../clients/kube/store.ts';
import type { FluxDeployer } from '../../../model/api/flux.ts';
import { followAnnotation, followGenerator } from '../../../model/api/follow.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import { sameRepository, splitReference } from '../../../model/image/reference.ts';
import { waiting } from '../../../rollout/gates/hold.ts';
import type { Gate, Pass } from '../../../rollout/ports.ts';
import { generatedFor } from '../../../runtime/generated-rollouts.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import type { ReadingContext } from '../context.ts';
import type { ImageAutomation } from '../kinds.ts';
import type { ImageRef } from '../markers.ts';
import { servedImageKinds } from '../served.ts';
import { failureOf } from '../status.ts';
import { allDeployers, syncsOf } from './deployers.ts';
import { type Destination, destinationOf, readSourceOf } from './destination.ts';
import { type Link, linksOf } from './links.ts';
import { type MarkedImage, markedImages, mayBeRepositoryOf, placeOf } from './marked-images.ts';
import type { MarkerIndex } from './marker-index.ts';
import { deployedImages, markedFilesOf, markersAt, type SyncedFiles, updatePathOf } from './reader.ts';

/**
 * `--enable follow` gives way to a marker's rollout only once that exists. Until then, as for a new workload or under an
 * automation that has never run, it would write past the marker's policy. So each such write looks at the markers itself.
 */

/** A policy may have chosen nothing yet, so each marker is taken to be for the repository that it names, or else the image's. */
function markedImagesFor(index: MarkerIndex, namespace: string, image: string): MarkedImage[] {
  const selected = new Map<string, ImageRef>();
  for (const { policy, part, value } of [...index.values()].flatMap(({ markers }) => markers)) {
    const namesRepository = part === undefined || part === 'name';
    if (namesRepository || !selected.has(policy))
      selected.set(policy, { name: splitReference(namesRepository ? value : image).name, tag: '' });
  }
  return markedImages(index, { namespace, selected }).filter((marked) => mayBeRepositoryOf(marked, image));
}

/** An automation that cannot be used writes nothing either. */
async function usableDestination(
  context: ReadingContext,
  automation: ImageAutomation,
): Promise<Destination | undefined> {
  try {
    return await destinationOf(context, automation, await readSourceOf(context, automation));
  } catch (error) {
    failureOf(context.runtime, error);
    return undefined;
  }
}

async function linksUnder(
  context: ReadingContext,
  automation: ImageAutomation,
  chain: readonly FluxDeployer[],
  images: readonly string[],
): Promise<Link[]> {
  const destination = await usableDestination(context, automation);
  if (!destination) return [];
  const { repository } = destination;
  const { namespace = '' } = automation.metadata;
  const synced: SyncedFiles[] = [];
  for (const sync of await syncsOf(context, automation, destination, chain)) {
    const [commit, path] = [await repository.tip(sync.branch, second), updatePathOf(automation)];
    const index = await markersAt(repository, commit, path);
    const marked = images.flatMap((image) => markedImagesFor(index, namespace, image));
    synced.push({ sync, commit, images: marked, files: await markedFilesOf(repository, commit, path, sync) });
  }
  return linksOf(await deployedImages(context, synced, await allDeployers(context)), () => false);
}

async function markerOver(runtime: Runtime, pass: Pass, images: readonly string[]): Promise<Link | undefined> {
  const { cluster, target } = pass.ports;
  const { namespace, spec } = pass.request;
  const kinds = await servedImageKinds(cluster.api);
  const object =
    kinds && target.resource && (await cluster.read.get(target.resource, { namespace, name: spec.target.name ?? '' }));
  if (!kinds || !target.resource || !object) return undefined;
  const chain = (await chainOf(cluster, target.resource, object)).map(({ deployer }) => deployer);
  if (chain.length === 0) return undefined;
  const isMoved = ({ consumer: { object: own, writer, deployer }, source }: Link): boolean =>
    [own, writer, deployer].some(({ metadata }) => metadata.uid === object.metadata.uid) &&
    images.some((image) => sameRepository(image, source.image));
  for (const automation of await cluster.read.list(kinds.automations, runtime.namespace)) {
    // One with a wrong path, say, must not hold the others' writes.
    const links = await orLastingRefusal(linksUnder({ runtime, cluster, kinds }, automation, chain, images));
    const link = links instanceof Refusal ? undefined : links.find(isMoved);
    if (link) return link;
  }
  return undefined;
}

export function followGate(runtime: Runtime, rollouts: Store<ImageRollout>): Gate {
  return {
    async check(pass, moves) {
      if (!generatedFor(pass, followGenerator, rollouts)) return undefined;
      const link = await markerOver(
        runtime,
        pass,
        moves.map(({ from }) => from),
      );
      if (!link) return undefined;
      // No watch tells of a marker's removal.
      pass.wakeAt(pass.now + minute);
      const policy = keyOf({ namespace: link.image.markers[0].namespace, name: link.image.policy });
      return waiting({
        reason: 'TargetConflict',
        cause: `The marker of ImagePolicy ${policy} at ${placeOf(link.image)} sets this image, and wins over ${followAnnotation} and RolloutPolicies.`,
        fix: 'Nothing, if the marker should go on setting it. Else remove the marker.',
      });
    },
  };
}
