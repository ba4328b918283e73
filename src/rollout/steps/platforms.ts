import { getOrCreate } from '../../base/collections.ts';
import { ifAvailable, ifEverAvailable } from '../../base/problem.ts';
import { nodes as nodeKind } from '../../clients/kube/builtin.ts';
import type { Lookup } from '../../clients/registry/lookup.ts';
import type { Node } from '../../model/api/objects.ts';
import type { ImageStatus } from '../../model/api/rollout-status.ts';
import { isWaived } from '../../model/api/waivers.ts';
import { isEligible, platformKey, platformsOf } from '../../model/diagnose/placement.ts';
import { emulatingNodes, nodesLacking, type PlatformGap, platformGap } from '../../model/diagnose/platform-gap.ts';
import { isReady, slotInPod, statusOf, type Workload, type WorkloadSlot } from '../../model/diagnose/workload.ts';
import { type Content, parseImageId } from '../../model/image/content.ts';
import type { NodePlatform } from '../../model/image/platform.ts';
import {
  parseReference,
  sameImage,
  sameRepository,
  tryParseReference,
  withoutDigest,
} from '../../model/image/reference.ts';
import type { Move, Observation } from '../../ports/target.ts';
import type { Pass, TrackedImage } from '../ports.ts';
import { isOnItsRegistry, slotsFedBy } from '../sources.ts';

/** None without the right to read nodes. */
export async function eligibleNodes({ cluster }: Observation, workload: Workload): Promise<Node[]> {
  const all = (await ifEverAvailable(cluster.read.list(nodeKind))) ?? [];
  return all.filter((node) => isEligible(node, workload.template.spec));
}

/** What Ready pods run, by node. Their digests are asked for, as the tag that they name may have moved on. */
async function runningContent(
  lookup: Lookup,
  image: string,
  { workload, slot }: WorkloadSlot,
): Promise<Map<string, Content>> {
  const reference = tryParseReference(image);
  const asked = new Map<string, Promise<Content | undefined>>();
  const running = new Map<string, Content>();
  if (!reference) return running;
  for (const pod of workload.pods.filter(isReady)) {
    const id = parseImageId(statusOf(pod, slot)?.imageID);
    const digest = tryParseReference(slotInPod(pod, slot)?.image ?? '')?.digest ?? (id?.repository && id.digest);
    if (!digest || !pod.spec.nodeName) continue;
    const content = await getOrCreate(asked, digest, () => ifEverAvailable(lookup.contentOf(reference, digest)));
    if (content) running.set(pod.spec.nodeName, content);
  }
  return running;
}

/** A tag that names the new image already may have moved there. Only a record of what it named before can tell. */
async function contentReplaced(
  lookup: Lookup,
  { from, version }: Move,
  { written, lastVerified }: ImageStatus,
): Promise<Content | undefined> {
  const reference = tryParseReference(from);
  if (!reference) return undefined;
  const digest = await lookup.resolve(reference);
  const recorded = [written, lastVerified].find((known) => known && sameImage(withoutDigest(known.image), from));
  const before = digest === version.digest && recorded?.digest;
  return (
    (before && (await ifEverAvailable(lookup.contentOf(reference, before)))) || lookup.contentOf(reference, digest)
  );
}

export async function checkPlatforms(
  pass: Pass,
  move: Move,
  place: WorkloadSlot,
  nodes: Node[],
  isRollback: boolean,
): Promise<PlatformGap | undefined> {
  const { spec, from, to, version } = move;
  if (!version.digest || nodes.length === 0) return undefined;
  const content = await ifEverAvailable(pass.lookup(spec).contentOf(parseReference(to), version.digest));
  if (!content || nodesLacking(content, nodes).length === 0) return undefined;
  const lookup = pass.lookup(isOnItsRegistry(spec, from) ? spec : {});
  const running = await runningContent(lookup, from, place);
  // Where no node has a build, the refusal must not come and go with the registry.
  const orNothing = nodesLacking(content, nodes).length === nodes.length ? ifAvailable : ifEverAvailable;
  const status = pass.imageStatus(spec.name);
  const [present = await orNothing(contentReplaced(lookup, move, status))] = running.values();
  const hasRun = [status.lastVerified, status.previous].some((earlier) => earlier?.digest === version.digest);
  const facts = { image: to, content, workload: place.workload, nodes, running, present, hasRun, isRollback };
  return platformGap({ ...facts, isWaived: isWaived(pass.request.spec, 'Platform') });
}

/** The platforms that a tag needs a build for, to be chosen. Preflight judges those that pods are seen to do without. */
export async function requiredPlatforms(pass: Pass, { spec, sources }: TrackedImage): Promise<NodePlatform[]> {
  if (isWaived(pass.request.spec, 'Platform')) return [];
  const required: Node[] = [];
  for (const source of sources) {
    for (const place of slotsFedBy(source, pass.observation)) {
      const nodes = await eligibleNodes(pass.observation, place.workload);
      const isSameImage = sameRepository(spec.image, source.image);
      const running = isSameImage ? await runningContent(pass.lookup(spec), source.image, place) : new Map();
      const emulating = emulatingNodes(nodes, running).map(platformKey);
      required.push(...nodes.filter((node) => !emulating.includes(platformKey(node))));
    }
  }
  return platformsOf(required);
}
