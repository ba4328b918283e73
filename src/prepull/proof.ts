import type { Problem } from '../base/problem.ts';
import { matchContent } from '../clients/registry/identity.ts';
import { platformOfNode } from '../model/diagnose/placement.ts';
import { type Match, parseImageId } from '../model/image/content.ts';
import { parseReference } from '../model/image/reference.ts';
import type { NodePull } from './node-pull.ts';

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
  return {
    reason: 'StaleMirror',
    cause: `Node ${node} pulled ${image.name} and got ${held}, while the registry serves ${image.digest}. A mirror or cache between them holds old content.`,
    fix: `Purge the tag from the mirror that ${node} uses, or pull by digest: ${image.reference}@${image.digest}`,
  };
}
