import { uniqueBy } from '../../base/collections.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { isTarget } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import type { Environment, FilesPlan, ImageMove, Rendered } from '../contract.ts';
import { type Role, rolesAmong } from '../environments/deployed.ts';
import { readersOf } from '../environments/find-readers.ts';
import { distinctReaders, environmentKey, type Reader } from '../environments/readers.ts';
import { changedUnseen, renderBoth } from '../environments/render.ts';
import type { RenderScope } from '../environments/scope.ts';
import { movesBetween } from '../proof.ts';

/** What an edit does to each environment that reads one of its files. */

/** The environment, folder or file that an edit was made for. */
export interface EditSubject {
  environment?: Environment;
  rendered?: Rendered;
  /** Whether its render read this file, or this folder's kustomization. */
  reads?(path: string): boolean;
  /** The reader is the subject, or one of its bases. */
  isPart(reader: Reader): boolean;
  /** If a reader builds on the whole subject, that reader as seen from there. */
  above(reader: Reader): Reader | undefined;
}

export interface PlannedEdit {
  tree: Tree;
  scope: RenderScope;
  plan: FilesPlan;
  subject: EditSubject;
}

export interface ReachedEnvironment {
  reader: Reader;
  buildsOnSubject: boolean;
  /** For one that builds on the subject. */
  role?: Role;
}

export interface Effect extends ReachedEnvironment {
  moves: ImageMove[];
  /** Absent where it needed no render, or could have none. */
  before?: Rendered;
  /** Why it is not known whether anything moves. */
  unknown?: string;
}

export function environmentsReached({ scope, plan, subject }: PlannedEdit): ReachedEnvironment[] {
  const readers = plan.files.flatMap(({ path }) => readersOf(scope.index, path)).filter((one) => !subject.isPart(one));
  const seenFromSubject = readers.map((reader) => subject.above(reader));
  const roles = rolesAmong(scope.index, distinctReaders(seenFromSubject.filter((reader) => reader !== undefined)));
  const others = readers.filter((_reader, position) => !seenFromSubject[position]);
  return [
    ...[...roles].map(([reader, role]) => ({ reader, role, buildsOnSubject: true })),
    ...others.map((reader) => ({ reader, buildsOnSubject: false })),
  ];
}

/** By kind and name alone, as an overlay may give the deployer another namespace. */
export const comesThrough = ({ deployedBy = [] }: ImageMove, deployer: Environment['deployer']): boolean =>
  deployedBy.some((one) => isTarget({ ...one, namespace: undefined }, deployer));

async function effectOn(
  reached: ReachedEnvironment,
  edited: Tree,
  { tree, scope, plan, subject }: PlannedEdit,
): Promise<Effect> {
  const { reader, buildsOnSubject } = reached;
  // What holds the subject's deployer, such as a cluster's folder, has its moves only through that.
  const deployer = buildsOnSubject ? subject.environment?.deployer : undefined;
  const areMovesKnown = plan.moves.length > 0 && plan.moves.every(({ environment }) => !environment);
  if (buildsOnSubject && reader.changesNothing && (deployer || areMovesKnown))
    return { ...reached, moves: deployer ? [] : plan.moves };
  const both = await orRefusal(renderBoth([tree, edited], reader.environment, scope));
  if (refusedWith(both, 'TempFolderUnusable')) throw both;
  if (both instanceof Refusal) return { ...reached, moves: [], unknown: both.problem.cause };
  const moves = movesBetween(...both).filter((move) => !move.isTest && !comesThrough(move, deployer));
  const [unseen] = moves.length === 0 && !deployer ? changedUnseen(...both) : [];
  return { ...reached, moves, before: both[0], unknown: unseen?.whyNotRendered?.cause };
}

export function effectsOf(edit: PlannedEdit, reached: readonly ReachedEnvironment[]): Promise<Effect[]> {
  const edited = edit.tree.fork();
  edited.accept(edit.plan.files);
  const distinct = uniqueBy(reached, ({ reader }) => environmentKey(reader.environment));
  return Promise.all(distinct.map((one) => effectOn(one, edited, edit)));
}

export const mayMove = ({ moves, unknown }: Effect): boolean => moves.length > 0 || unknown !== undefined;
