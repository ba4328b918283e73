import { valueAt } from '../../base/json.ts';
import { type FluxDeployer, type FluxLink, type FluxSource, followedBranch } from '../api/flux.ts';
import { splitReference } from '../image/reference.ts';

/** Chooses the repository to write to, where the Kustomizations on the way to a target read several. */

/** A Kustomization whose source follows a branch, so that a commit can reach it. */
export interface BranchLink extends FluxLink {
  source: FluxSource;
  branch: string;
}

/** Innermost first. */
export function branchLinks(chain: readonly FluxLink[]): BranchLink[] {
  return chain.flatMap(({ deployer, source }) => {
    const branch = source && followedBranch(source);
    return source && branch ? { deployer, source, branch } : [];
  });
}

/** What its own spec lays over its files comes last, and is in the repository that applies that spec. */
function setsImage({ spec }: FluxDeployer, image: string): boolean {
  const { name, tag } = splitReference(image);
  const isEntry = (entry: unknown): boolean =>
    ['name', 'newName'].some((key) => valueAt(entry, [key]) === name) &&
    ['newTag', 'digest'].some((key) => valueAt(entry, [key]));
  const words = JSON.stringify([spec.patches, spec.postBuild?.substitute]).split(/\\n|[^\w.-]+/);
  return (spec.images ?? []).some(isEntry) || (tag !== undefined && words.includes(tag));
}

/** The innermost, unless a Kustomization sets one of the images over its files. `images` are the old and the new. */
export function linkToWrite(chain: readonly FluxLink[], images: readonly string[]): BranchLink | undefined {
  const overriding = chain.findLastIndex(({ deployer }) => images.some((image) => setsImage(deployer, image)));
  return branchLinks(chain.slice(overriding + 1))[0] ?? branchLinks(chain)[0];
}
