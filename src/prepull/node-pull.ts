import { nodeProblem } from '../adapters/pullers/problems.ts';
import type { Problem } from '../base/problem.ts';
import { matchContent } from '../clients/registry/identity.ts';
import type { Lookup } from '../clients/registry/lookup.ts';
import { isTrue, type Node, type Toleration } from '../model/api/objects.ts';
import * as kubectl from '../model/commands/kubectl.ts';
import { isDown, platformOfNode } from '../model/diagnose/placement.ts';
import { type Content, lacksBuildFor, listPlatforms, type Match, parseImageId } from '../model/image/content.ts';
import { describePlatform } from '../model/image/platform.ts';
import { parseReference } from '../model/image/reference.ts';
import type { PullTask } from '../ports/puller.ts';

/** An image, as one identity would pull it. */
export interface ImageToPull {
  /** As its author spelled it. */
  name: string;
  /** What nodes are asked for. */
  reference: string;
  namespace: string;
  as: PullTask['as'];
  /** Absent where the registry could not be asked, so that only nodes can say. */
  digest?: string;
  content?: Content;
  /** Changes with the logins, so that a mended Secret is tried at once. */
  logins?: string;
  /** Why no node need try. */
  problem?: Problem;
  lookup?: Lookup;
  /** Asks the registry afresh whether the tag has left `digest`. */
  hasMoved?(): Promise<boolean>;
}

/** One node should hold one image. */
export interface NodePull {
  image: ImageToPull;
  node: string;
  /** Absent where nodes may not be read, or there is none of that name. */
  object?: Node;
  /** Why this node need not try. */
  obstacle?: Problem;
}

/** What can be known without a pull. A lone manifest for another platform would pull well, and never run. */
export function obstacleOf({ name: image, content, problem }: ImageToPull, node: Node): Problem | undefined {
  const { name } = node.metadata;
  if (problem) return problem;
  if (isDown(node)) return nodeProblem('NodeNotReady', name, `Node ${name} is not Ready, so it cannot pull ${image}.`);
  if (isTrue(node.status.conditions, 'DiskPressure'))
    return nodeProblem('NodeFull', name, `Node ${name} is short of disk, so it would not keep ${image}.`);
  const platform = platformOfNode(node);
  if (!platform || !content || !lacksBuildFor(platform, content)) return undefined;
  const cause = `Node ${name} is ${describePlatform(platform)}, and ${image} is built for ${listPlatforms(content)}.`;
  const fix = `Build it for ${describePlatform(platform)}, or leave that node out with a selector.`;
  return { reason: 'PlatformMissing', cause, fix };
}

export function missingNode(name: string, image: string, how: string): Problem {
  const cause = `Node ${name} ${how}, so it does not hold ${image}.`;
  return { reason: 'NodeNotFound', cause, fix: kubectl.listNodes() };
}

/** A pod that names its node passes every taint but these, which would delete it. */
export function tolerationsFor({ image, object }: NodePull): Toleration[] | undefined {
  const evicting = (object?.spec.taints ?? []).filter(({ effect }) => effect === 'NoExecute');
  if (evicting.length === 0) return image.as.tolerations;
  return [...(image.as.tolerations ?? []), ...evicting.map(({ key, effect }) => ({ key, effect, operator: 'Exists' }))];
}

/** Whether what a node reports after a pull is the wanted content. */
export async function matchPulled({ image, object }: NodePull, imageId: string): Promise<Match> {
  const { digest, lookup } = image;
  const repository = parseReference(image.reference);
  // A runtime checks a pull by digest itself. With no digest to compare, nodes can only be compared with each other.
  if (repository.digest || !digest || !lookup) return 'same';
  const id = parseImageId(imageId);
  return id ? matchContent(lookup, id, { repository, digest }, platformOfNode(object)) : 'unknown';
}

export function staleContent({ image, node }: NodePull, imageId: string): Problem {
  const held = parseImageId(imageId)?.digest ?? imageId;
  const cause = `Node ${node} pulled ${image.name} and got ${held}, while the registry serves ${image.digest}. A mirror or cache between them holds old content.`;
  const fix = `Purge the tag from the mirror that ${node} uses, or pull by digest: ${image.reference}@${image.digest}`;
  return { reason: 'StaleMirror', cause, fix };
}
