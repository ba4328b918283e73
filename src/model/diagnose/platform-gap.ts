import { getOrCreate, unique } from '../../base/collections.ts';
import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Node } from '../api/objects.ts';
import { howToWaive } from '../api/waivers.ts';
import { type Content, isLoneManifest, lacksBuildFor, listPlatforms } from '../image/content.ts';
import { describePlatform } from '../image/platform.ts';
import { shortDigests } from '../image/reference.ts';
import { platformKey, platformOfNode } from './placement.ts';
import { nameOf, type Workload } from './workload.ts';

export interface PlatformFacts {
  isWaived?: boolean;
  image: string;
  content: Content;
  workload: Workload;
  /** Where its pods could run. */
  nodes: readonly Node[];
  /** What a Ready pod of it runs, by the name of its node. */
  running: ReadonlyMap<string, Content>;
  /** What the new image would replace. */
  present?: Content;
  /** Every pod was Ready on this very image before. */
  hasRun?: boolean;
  /** Landfall goes back to it by itself, from an image that has failed. */
  isRollback?: boolean;
}

export interface PlatformGap {
  refuses: boolean;
  problem: Problem;
}

export function nodesLacking(content: Content | undefined, nodes: readonly Node[]): Node[] {
  // Thousands of nodes have a few platforms between them.
  const lacks = new Map<string, boolean>();
  return nodes.filter((node) => {
    const platform = platformOfNode(node);
    if (!content || !platform) return false;
    const key = `${describePlatform(platform)} ${platform.runtime}`;
    return getOrCreate(lacks, key, () => lacksBuildFor(platform, content));
  });
}

/** Those where a Ready pod runs an image that has no build for them, as under emulation or Hyper-V isolation. */
export function emulatingNodes(nodes: readonly Node[], running: PlatformFacts['running']): Node[] {
  return nodes.filter((node) => nodesLacking(running.get(node.metadata.name), [node]).length > 0);
}

/** That a lone manifest runs says nothing of an index, which the runtime would refuse to pull. */
function runsWherever(content: Content, running: Content | undefined): boolean {
  if (!running || (isLoneManifest(running) && !isLoneManifest(content))) return false;
  const platforms = content.builds.map(({ platform }) => describePlatform(platform));
  return running.builds.every(({ platform }) => platforms.includes(describePlatform(platform)));
}

/** A lost platform is refused. A gap that the present image has too only warns, unless a pod is in trouble there. */
export function platformGap(facts: PlatformFacts): PlatformGap | undefined {
  const { image, content, workload, nodes, running, present, hasRun, isRollback } = facts;
  const lacking = nodesLacking(content, nodes);
  if (lacking.length === 0) return undefined;
  const nameOfNode = ({ metadata }: Node): string => metadata.name;
  const shown = emulatingNodes(lacking, running).filter((node) => runsWherever(content, running.get(nameOfNode(node))));
  const others = lacking.filter((node) => !shown.includes(node));
  const isInUse = workload.pods.some(({ spec }) => others.some((node) => nameOfNode(node) === spec.nodeName));
  // A tag that has moved names the new image already, which is no evidence of itself.
  const isLikePresent = present?.digest !== content.digest && runsWherever(content, present);
  const isWorse =
    nodesLacking(present, others).length < others.length || (others.length === nodes.length && !isLikePresent);
  // It may have run on other nodes than these, if they are seen to run builds of their own.
  const runsNative = (node: Node): boolean =>
    running.has(nameOfNode(node)) && emulatingNodes([node], running).length === 0;
  const isProven = hasRun && (isRollback || !others.some(runsNative));
  const refuses = !isProven && (isInUse || isWorse);
  const named = refuses ? others : lacking;
  const needs = listed(unique(named.flatMap((node) => platformKey(node) ?? [])).sort());
  const gap = `${shortDigests(image)} is built for ${listPlatforms(content)}, but ${nameOf(workload)} can run on ${needs}: ${listed(named.map(nameOfNode).sort())}.`;
  const evidence = ` Ready pods on ${listed(shown.map(nameOfNode).sort())} run such an image already.`;
  const mend = `Build it for ${needs}, or keep the pods off those nodes with a nodeSelector.`;
  const cause = !refuses && shown.length > 0 ? gap + evidence : gap;
  const fix = refuses && !facts.isWaived ? `${mend} If they can run it all the same, ${howToWaive('Platform')}.` : mend;
  return { refuses, problem: { reason: 'PlatformMissing', cause, fix } };
}
