import { LRUCache } from 'lru-cache';
import { withinBudget } from '../../../base/budget.ts';
import { minute, second } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { cacheBytes } from '../../../base/memory.ts';
import { isWithin } from '../../../base/path.ts';
import { Refusal, refusedWith } from '../../../base/problem.ts';
import { didYouMean } from '../../../base/text.ts';
import type { FileToCommit } from '../../../clients/git/commits.ts';
import { checkPath, checkReachable, escapingLink } from '../../../clients/git/names.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import type { Checkout } from '../../../clients/git/types.ts';
import { placeOfMove } from '../../../model/api/moves.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { FilePlan, GitDestination } from '../../../ports/git.ts';
import type { Move } from '../../../ports/target.ts';
import {
  notingSubmodules,
  type SubmoduleAccess,
  SubmoduleUnreadable,
  withSubmodules,
} from '../../../render/submodules.ts';
import { checkOutsideSubmodules } from './submodule-edits.ts';

/** What one rollout wants of a repository's files. */
export interface FileChangeRequest extends Pick<GitDestination, 'planner' | 'path'> {
  moves: readonly Move[];
  /** The branch that is deployed. */
  branch: string;
  submodules: SubmoduleAccess;
}

export interface ProvedPlan extends FilePlan {
  files: FileToCommit[];
}

export interface PlanAtTip {
  tip: string;
  plan: ProvedPlan;
}

function requirePath(checkout: Checkout, tree: Tree, path: string): void {
  checkReachable(checkout, tree.resolve(path));
  if (tree.kindOf(path)) return;
  const parts = path.split('/');
  const known = parts.findIndex((_part, at) => !tree.kindOf(parts.slice(0, at + 1).join('/')));
  const folder = parts.slice(0, known).join('/');
  const hint = didYouMean(parts.slice(0, known + 1).join('/'), tree.list(folder));
  const cause = `The repository has no ${path} at commit ${checkout.commit.slice(0, 12)}.${hint}`;
  const fix = "Give the path from the repository's root, and check the branch.";
  throw new Refusal({ reason: 'PathNotFound', cause, fix });
}

export function planOn(checkout: Checkout, tree: Tree, change: FileChangeRequest): Promise<ProvedPlan> {
  return withinBudget(() =>
    withSubmodules(tree, change.submodules, (mounted) => planForCommit(checkout, mounted, change)),
  );
}

/** Plans on a tree, and holds the planner to files that a commit can take. */
async function planForCommit(checkout: Checkout, tree: Tree, change: FileChangeRequest): Promise<ProvedPlan> {
  const { planner, moves, branch, path = '.' } = change;
  const folder = checkPath(path);
  requirePath(checkout, tree, folder);
  const plan = await planner.plan(tree.fork(), moves, branch).catch((error: unknown) => {
    if (error instanceof SubmoduleUnreadable) throw error;
    // The planner cannot see the link that it misses.
    const link = checkout.escapingLinks.find((candidate) => isWithin(candidate, folder));
    throw link && refusedWith(error, 'ImageNotInTarget', 'InvalidArgument', 'RenderUnavailable')
      ? escapingLink(link)
      : notingSubmodules(error, tree, folder);
  });
  const files = plan.files.flatMap(({ path: given, content }) => {
    const real = checkPath(tree.resolve(given));
    checkReachable(checkout, real);
    const parents = real.split('/').map((_part, at, parts) => parts.slice(0, at).join('/'));
    // Git would replace whatever is in the way.
    if (tree.kindOf(real) === 'folder' || parents.some((parent) => tree.kindOf(parent) === 'file')) {
      const cause = `${real} cannot be a file in this repository.`;
      throw new Refusal({ reason: 'FileInvalid', cause, fix: 'Name another.' });
    }
    const isSame = tree.read(real)?.equals(Buffer.from(content));
    if (isSame) return [];
    checkOutsideSubmodules(tree, real);
    return { path: real, content, executable: checkout.executables.has(real) };
  });
  return { ...plan, files, edits: files.length > 0 ? plan.edits : [] };
}

const plans = new LRUCache<string, Promise<ProvedPlan>>({
  max: 20_000,
  maxSize: cacheBytes(40),
  // A remote chart or base may change, or come back, with no commit here.
  ttl: 5 * minute,
});

const sizeOf = ({ files, edits, moves = [] }: ProvedPlan): number =>
  files.reduce((sum, { content }) => sum + content.length, 1000 + 300 * (edits.length + moves.length));

/** The plan for a commit as it is. A rollout that waits asks on each pass, and pays once. */
export function planAt(repository: GitRepository, commit: string, change: FileChangeRequest): Promise<ProvedPlan> {
  const moves = change.moves.map(({ spec, source, from, to }) => [spec, source.id, from, to]);
  const key = fingerprint([repository.clone.folder, commit, change.branch, change.path, change.planner.key, moves], 40);
  const known = plans.get(key);
  if (known) return known;
  const plan = repository.withCheckout(commit, (checkout) => planOn(checkout, checkout.tree, change));
  plans.set(key, plan, { size: 1000 });
  plan.then(
    // A new promise, as the cache does not measure a value that it holds again.
    (made) => plans.set(key, Promise.resolve(made), { size: sizeOf(made) }),
    () => plans.set(key, plan, { size: 1000, ttl: 30 * second }),
  );
  return plan;
}

/** The edits are made again on the newest tip. A value that came since the plan may be a hotfix, so it is judged first. */
export function checkAsPlanned(
  { edits: planned, neighbours = [] }: Attempt,
  { edits, unasked = [] }: ProvedPlan,
): void {
  const changed = edits.find(({ where, from }) => planned?.every((edit) => edit.where !== where || edit.from !== from));
  // Nor may it move an image that has not been through preflight.
  const added = unasked.find(
    (move) => !neighbours.some((one) => placeOfMove(one) === placeOfMove(move) && one.to === move.to),
  );
  const place = changed?.where ?? (added && placeOfMove(added));
  if (!place) return;
  const cause = `A commit changed ${place} while the write was prepared.`;
  throw new Refusal({ reason: 'WriteRejected', cause, fix: 'Wait: Landfall looks again.' }, { retryAt: 0 });
}
