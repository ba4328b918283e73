import { uniqueBy } from '../../../base/collections.ts';
import { minute, second } from '../../../base/duration.ts';
import { ifEverAvailable, orLastingRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { chainOf } from '../../../clients/flux/chain.ts';
import type { Store } from '../../../clients/kube/store.ts';
import type { FluxDeployer } from '../../../model/api/flux.ts';
import { followAnnotation, followGenerator } from '../../../model/api/follow.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import { sameRepository, splitReference } from '../../../model/image/reference.ts';
import type { Move } from '../../../ports/target.ts';
import type { PlannedEdits } from '../../../ports/writer.ts';
import { waiting } from '../../../rollout/gates/hold.ts';
import type { Gate, Pass } from '../../../rollout/ports.ts';
import { slotsFedBy } from '../../../rollout/sources.ts';
import { generatedFor } from '../../../runtime/generated-rollouts.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import type { ReadingContext } from '../context.ts';
import type { ImageAutomation } from '../kinds.ts';
import type { ImageRef } from '../markers.ts';
import { servedImageKinds } from '../served.ts';
import { failureOf } from '../status.ts';
import { allDeployers, mayReadSourceOf, syncsOf } from './deployers.ts';
import { type Destination, destinationOf, readSourceOf } from './destination.ts';
import { editedAmong } from './edited-markers.ts';
import { containerTitle } from './lagging.ts';
import { type DeployedImage, type Link, possibleLinksOf } from './links.ts';
import { type MarkedImage, markedImages, mayBeRepositoryOf, placeOf } from './marked-images.ts';
import type { MarkerIndex } from './marker-index.ts';
import { MarkerTraces } from './marker-traces.ts';
import { deployedImages, markersAt, syncedFiles, updatePathOf } from './reader.ts';
import { claimedByMarkers } from './unlinked.ts';

/**
 * `--enable follow` gives way to a marker's rollout only once that exists. Until then, as for a new workload or under an
 * automation that has never run, it would write past the marker's policy. So each such write looks at the markers itself.
 */

/** Only where a marker leads matters here. */
const anyVersionOf = (image: string): ImageRef => ({ name: splitReference(image).name, tag: '' });

/** By policy, its repository. It may have chosen nothing yet. */
async function repositoriesOf({ cluster, kinds }: ReadingContext, namespace: string): Promise<Map<string, ImageRef>> {
  const found = new Map<string, ImageRef>();
  for (const { metadata, spec } of await cluster.read.list(kinds.policies, namespace)) {
    const { name, namespace: home = namespace } = spec.imageRepositoryRef;
    const repository = await ifEverAvailable(cluster.read.get(kinds.repositories, { namespace: home, name }));
    if (repository) found.set(metadata.name, anyVersionOf(repository.spec.image));
  }
  return found;
}

/** A marker whose policy has yet to be made is taken to be for the repository that it names, or else the image's. */
function markedImagesFor(
  index: MarkerIndex,
  namespace: string,
  known: Map<string, ImageRef>,
  image: string,
): MarkedImage[] {
  const guessed = new Map<string, ImageRef>();
  for (const { policy, part, value } of [...index.values()].flatMap(({ markers }) => markers)) {
    const namesRepository = part === undefined || part === 'name';
    if (namesRepository || !guessed.has(policy)) guessed.set(policy, anyVersionOf(namesRepository ? value : image));
  }
  const selected = new Map([...guessed, ...known]);
  return markedImages(index, { namespace, selected });
}

/** Nothing where the automation's own status says what is wrong with it. */
async function usableDestination(
  context: ReadingContext,
  automation: ImageAutomation,
): Promise<Destination | undefined> {
  try {
    return await destinationOf(context, automation, await readSourceOf(context, automation));
  } catch (error) {
    // It throws a fault that may pass, so that the check is made again.
    failureOf(context.runtime, error);
    return undefined;
  }
}

async function deployedUnder(
  context: ReadingContext,
  automation: ImageAutomation,
  chain: readonly FluxDeployer[],
  image: string,
): Promise<DeployedImage[]> {
  const destination = await usableDestination(context, automation);
  if (!destination || (await syncsOf(context, automation, destination, chain)).length === 0) return [];
  const { repository } = destination;
  const [{ namespace = '' }, path] = [automation.metadata, updatePathOf(automation)];
  const [known, deployers] = [await repositoriesOf(context, namespace), await allDeployers(context)];
  const synced = await syncedFiles(await syncsOf(context, automation, destination, deployers), path, async (branch) => {
    const commit = await repository.tip(branch, second);
    const images = markedImagesFor(await markersAt(repository, commit, path), namespace, known, image);
    return { destination, namespace, branch, commit, traces: new MarkerTraces(images), choices: [] };
  });
  const isInChain = ({ metadata }: FluxDeployer): boolean => chain.some((one) => one.metadata.uid === metadata.uid);
  return deployedImages(context, synced, deployers, isInChain);
}

function givesWay(image: MarkedImage, what: string): Problem {
  const policy = keyOf({ namespace: image.markers[0].namespace, name: image.policy });
  return {
    reason: 'TargetConflict',
    cause: `The marker of ImagePolicy ${policy} at ${placeOf(image)} can set ${what}, and wins over ${followAnnotation} and RolloutPolicies.`,
    fix: 'Nothing, if the marker should go on setting it. Else remove the marker.',
  };
}

async function conflictWithMarker(
  runtime: Runtime,
  pass: Pass,
  moves: readonly Move[],
  plan: PlannedEdits | undefined,
): Promise<Problem | undefined> {
  const { cluster, target } = pass.ports;
  const { namespace, spec } = pass.request;
  const kinds = await servedImageKinds(cluster.api);
  const object =
    kinds && target.resource && (await cluster.read.get(target.resource, { namespace, name: spec.target.name ?? '' }));
  if (!kinds || !target.resource || !object) return undefined;
  const chain = (await chainOf(cluster, target.resource, object)).map(({ deployer }) => deployer);
  const images = moves.map(({ from }) => from);
  // A value that they share moves other workloads too.
  const moved = moves.flatMap(({ source }) => slotsFedBy(source, pass.observation)).map(({ workload }) => workload);
  const isMoved = ({ consumer: { resource, object: own, writer, deployer }, source }: Link): boolean => {
    const isTarget = [own, writer, deployer].some(({ metadata }) => metadata.uid === object.metadata.uid);
    const isNeighbour = moved.some((one) => one.kind === resource.kind && keyOf(one) === keyOf(own.metadata));
    return (isTarget || isNeighbour) && images.some((image) => sameRepository(image, source.image));
  };
  for (const automation of await cluster.read.list(kinds.automations, runtime.namespace)) {
    if (!chain.some((deployer) => mayReadSourceOf(automation, deployer))) continue;
    for (const image of uniqueBy(images, (one) => splitReference(one).name)) {
      // One with a wrong path, say, must not hold the others' writes.
      const deployed = await orLastingRefusal(deployedUnder({ runtime, cluster, kinds }, automation, chain, image));
      if (deployed instanceof Refusal) break;
      const claimed = claimedByMarkers(possibleLinksOf(deployed)).find(isMoved);
      if (claimed) return givesWay(claimed.image, containerTitle(claimed));
      // Without a render, only the edit may show that it is of a marked value.
      const marked = deployed.map((one) => one.image);
      const edited = plan && editedAmong(marked, plan);
      if (edited) return givesWay(edited, 'the value that would be written');
      const unseen = deployed.find((one) => one.unreadable && mayBeRepositoryOf(one.image, image));
      if (unseen) return unseen.unreadable;
    }
  }
  return undefined;
}

export function markerOverFollowGate(runtime: Runtime, rollouts: Store<ImageRollout>): Gate {
  return {
    coversNeighbours: true,
    async check(pass, moves, plan) {
      if (!generatedFor(pass, followGenerator, rollouts)) return undefined;
      const problem = await conflictWithMarker(runtime, pass, moves, plan);
      if (!problem) return undefined;
      // No watch tells of a marker's removal.
      pass.wakeAt(pass.now + minute);
      return waiting(problem);
    },
  };
}
