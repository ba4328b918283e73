import { groupBy } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { type FluxDeployer, fluxTitle } from '../../../model/api/flux.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ImageContext } from '../context.ts';
import { withFluxFixes } from '../fixes.ts';
import type { ImageAutomation, ImagePolicy } from '../kinds.ts';
import { failingAs } from '../status.ts';
import { isCatchingUp } from './delivery.ts';
import { syncsOf } from './deployers.ts';
import { checkedOut, type Destination } from './destination.ts';
import { hasOtherValueFromFlux, notPropagated, passedOver, passedOverWarning } from './lagging.ts';
import { type Link, linksAmong, possibleLinksOf } from './links.ts';
import {
  choicesFor,
  type MarkedImage,
  markedImages,
  markerWarnings,
  outdatedMarkers,
  type Policies,
  placeOf,
  placesWithoutChoice,
} from './marked-images.ts';
import { MarkerTraces } from './marker-traces.ts';
import { withMissingRenders } from './missing-renders.ts';
import type { Finding, Observers } from './observers.ts';
import { gatesOfAutomation, preflightChoice, type Recheck } from './preflight.ts';
import { deployedImages, markersAt, type SyncedFiles, syncedFiles, updatePathOf } from './reader.ts';
import { doubtfulLinks } from './unlinked.ts';
import { pinnedByDigest, renderFindings } from './unreached.ts';

/** Works out what a run would commit, and what it holds back. It pushes nothing. */

export interface RunInputs {
  context: ImageContext;
  observers: Observers;
  automation: ImageAutomation;
  policies: Policies & { objects: ImagePolicy[] };
  deployers: readonly FluxDeployer[];
  /** Those of the last run of this process. */
  earlierWarnings?: readonly Problem[];
}

export interface RunPlan {
  /** `update.path`, from the root. */
  path: string;
  checkout: { commit: string; name?: string };
  /** Absent where the branch is yet to be made. */
  tip: string | undefined;
  /** All that the branch to push has. */
  images: MarkedImage[];
  /** The places of the markers whose policy has chosen nothing. */
  undecided: string[];
  /** Those that no other rollout writes. */
  links: Link[];
  /** Of those, the ones that Flux has applied with no effect. */
  ineffective: Map<Link, Finding>;
  /** They get a preflight, and no rollout, as nothing shows yet that they follow their marker. */
  doubtful: Map<Link, Problem>;
  /** By an image's key, what a render shows to be amiss with it. */
  unreached: Map<string, Finding>;
  /** The policies whose markers may lead to workloads that cannot be read. */
  unreadablePolicies: string[];
  /** By an image's key, why it is not committed. */
  holds: Map<string, Finding>;
  toCommit: MarkedImage[];
  warnings: Problem[];
  rechecks: Recheck[];
}

function notLentFor(image: MarkedImage, { source }: Destination): Finding {
  const cause = `The login of ${fluxTitle(source)} is lent only for files that its own namespace deploys, and ${placeOf(image)} is in none.`;
  return {
    problem: { reason: 'GitDenied', cause, fix: 'Give the automation a GitRepository in its own namespace.' },
    isRefusal: true,
  };
}

async function readDeployedBranches(
  inputs: RunInputs,
  destination: Destination,
  { path, tip, checkout }: Pick<RunPlan, 'path' | 'tip' | 'checkout'>,
): Promise<SyncedFiles[]> {
  const { context, automation, deployers, policies } = inputs;
  const { repository, pushBranch } = destination;
  return syncedFiles(await syncsOf(context, automation, destination, deployers), path, async (branch) => {
    const commit = (branch === pushBranch && tip) || checkout.commit;
    const traces = new MarkerTraces(markedImages(await markersAt(repository, commit, path), policies));
    return { destination, namespace: policies.namespace, branch, commit, traces, choices: choicesFor(traces.images) };
  });
}

/** A marker's policy may be in the same commit, so nothing new is said of markers until Flux has applied that. */
function settledWarnings(
  warnings: Problem[],
  synced: readonly SyncedFiles[],
  { earlierWarnings }: RunInputs,
): Problem[] {
  if (!earlierWarnings || !synced.some(({ sync, branch }) => isCatchingUp({ sync, commit: branch.commit })))
    return warnings;
  const said = new Set(earlierWarnings.map(({ cause }) => cause));
  return warnings.filter(({ cause }) => said.has(cause));
}

function ineffectiveAmong(links: readonly Link[], { observers, automation }: RunInputs): Map<Link, Finding> {
  const pairs = links.filter(hasOtherValueFromFlux).flatMap((link) => {
    const problem = notPropagated(link, observers.isRefused(keyOf(automation.metadata), link, 'NotPropagated'));
    return problem ? [[link, { problem, isRefusal: true }] as const] : [];
  });
  return new Map(pairs);
}

/** A policy that is held holds back no other. */
async function preflightOutdated(inputs: RunInputs, plan: RunPlan, isFresh: boolean): Promise<void> {
  const { context, automation, observers, policies } = inputs;
  const outdated = plan.images.filter((image) => outdatedMarkers(image).length > 0 && !plan.holds.has(image.key));
  if (outdated.length === 0) return;
  const key = keyOf(automation.metadata);
  // A trial pod belongs to the rollout, and a hotfix is asked of it.
  await observers.keep(
    key,
    plan.links.filter(({ consumer }) => !observers.find(key, consumer)),
  );
  const gates = await gatesOfAutomation(context, automation);
  plan.rechecks.push(gates.recheck);
  const checks = [...groupBy(outdated, ({ policy }) => policy)].map(async ([name, images]) => {
    const policy = policies.objects.find(({ metadata }) => metadata.name === name) as ImagePolicy;
    const links = [...plan.links, ...plan.doubtful.keys()].filter(({ image }) =>
      images.some((one) => one.key === image.key),
    );
    const choice = {
      policy,
      ref: images[0].ref,
      links,
      observerOf: ({ consumer }: Link) => observers.find(key, consumer),
    };
    return { images, ...(await preflightChoice(context, choice, isFresh)) };
  });
  const automationHold = gates.hold && { problem: gates.hold.problem as Problem };
  for (const { images, hold: ownHold, warnings, rechecks } of await Promise.all(checks)) {
    plan.warnings.push(...warnings);
    // The pause, or a freeze that covers the automation, holds every policy.
    const hold = ownHold ?? automationHold;
    if (hold) for (const image of images) plan.holds.set(image.key, hold);
    else plan.rechecks.push(...rechecks);
  }
  plan.toCommit = outdated.filter((image) => !plan.holds.has(image.key));
}

/** Without `isFresh`, the branches are taken to be where they were last seen. */
export async function planRun(inputs: RunInputs, destination: Destination, isFresh: boolean): Promise<RunPlan> {
  const { context, automation, observers, policies, deployers } = inputs;
  const { repository, pushBranch, source, isBorrowed } = destination;
  const path = await failingAs('UpdateFailed', () => updatePathOf(automation), true);
  const tip = await failingAs('GitOperationFailed', () =>
    withFluxFixes(repository.tipIfAny(pushBranch, isFresh ? 0 : Number.POSITIVE_INFINITY)),
  );
  const checkout = await failingAs('GitOperationFailed', () => withFluxFixes(checkedOut(destination)));
  const index = await failingAs('UpdateFailed', () => markersAt(repository, tip ?? checkout.commit, path));
  const images = markedImages(index, policies);
  const synced = await failingAs('UpdateFailed', () =>
    readDeployedBranches(inputs, destination, { path, tip, checkout }),
  );
  const warnings = settledWarnings(markerWarnings(index, policies), synced, inputs);
  const key = keyOf(automation.metadata);
  const deployed = withMissingRenders(await deployedImages(context, synced, deployers), observers.neededRender(key));
  const holds = new Map<string, Finding>();
  // What cannot be read may be frozen, or another rollout's.
  for (const { image, unreadable } of deployed) if (unreadable) holds.set(image.key, { problem: unreadable });
  if (isBorrowed) {
    const lent = new Set(
      synced.flatMap(({ sync, files }) =>
        sync.deployer.metadata.namespace === source.metadata.namespace ? files.map(({ file }) => file) : [],
      ),
    );
    for (const image of images) if (!lent.has(image.file)) holds.set(image.key, notLentFor(image, destination));
  }
  // While another rollout's commit is on its way, the pods have another tag than Git, and so no link.
  const possible = possibleLinksOf(deployed);
  for (const link of possible) {
    const problem = observers.conflictOf(link);
    if (problem) holds.set(link.image.key, { problem, isRefusal: true });
  }
  const links = linksAmong(possible, observers.wasLinked(key));
  const ended = passedOver(links);
  const pinned = pinnedByDigest(links);
  warnings.push(...ended.map(passedOverWarning), ...pinned.values());
  const free = links.filter((link) => !ended.includes(link) && !pinned.has(link) && !observers.conflictOf(link));
  const undecided = placesWithoutChoice(index, policies);
  const plan: RunPlan = {
    path,
    checkout,
    tip,
    images,
    undecided,
    links: free,
    ineffective: ineffectiveAmong(free, inputs),
    doubtful: new Map([...doubtfulLinks(possible, links), ...pinned]),
    unreached: renderFindings(deployed, possible),
    unreadablePolicies: deployed.flatMap(({ image, unreadable }) => (unreadable ? image.policy : [])),
    holds,
    toCommit: [],
    warnings,
    rechecks: [],
  };
  await preflightOutdated(inputs, plan, isFresh);
  return plan;
}
