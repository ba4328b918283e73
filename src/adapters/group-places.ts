import { groupBy, unique } from '../base/collections.ts';
import { type Problem, Refusal } from '../base/problem.ts';
import { ApiError } from '../clients/kube/errors.ts';
import type { Attempt } from '../model/api/rollout-status.ts';
import { carries } from '../model/diagnose/rollout.ts';
import type { Member, ObservedMember } from '../ports/group.ts';
import type { Move } from '../ports/target.ts';

/** How the places of a group are called, and how its moves and attempts are divided among its members. */

/** `deployment/api:app`. */
export const idInGroup = ({ title }: Pick<Member, 'title'>, id: string): string => `${title}:${id}`;

/** No kind or name has a colon. */
const titleIn = (id: string): string => id.slice(0, id.indexOf(':'));
const ownId = (id: string): string => id.slice(id.indexOf(':') + 1);

/** The titles of the members that a group's attempt is for. */
export const membersIn = ({ changes = [] }: Pick<Attempt, 'changes'> = {}): string[] =>
  unique(changes.map(({ source }) => titleIn(source)));

/** A member, and the moves that are its own. They name its sources as it does. */
export interface Share {
  member: ObservedMember;
  moves: Move[];
}

/** In the members' order. The moves of one that has left are nobody's. */
export function sharesOf(members: readonly ObservedMember[], moves: readonly Move[]): Share[] {
  const byMember = groupBy(moves, ({ source }) => titleIn(source.id));
  return members.flatMap((member) => {
    const own = byMember.get(member.title)?.map((move): Move => {
      const id = ownId(move.source.id);
      return { ...move, source: member.observation.sources.find((one) => one.id === id) ?? { ...move.source, id } };
    });
    return own ? [{ member, moves: own }] : [];
  });
}

/** The attempt as the member would have made it by itself. */
export function attemptOf({ title }: Member, attempt: Attempt): Attempt {
  const changes = attempt.changes
    ?.filter(({ source }) => titleIn(source) === title)
    .map((change) => ({ ...change, source: ownId(change.source) }));
  return { ...attempt, changes };
}

/** Whether the member lacks some of what the attempt wrote to it. */
export function isBehind(member: ObservedMember, attempt: Attempt): boolean {
  const { changes = [] } = attemptOf(member, attempt);
  return changes.some(
    (change) => !member.observation.sources.some(({ id, image }) => id === change.source && carries(image, change)),
  );
}

/** Says which member a refusal is about. One of the API server's stays one, as drivers go by its status. */
export function naming(title: string, error: unknown): unknown {
  if (!(error instanceof Refusal) || error.problem.cause.startsWith(title)) return error;
  const problem: Problem = { ...error.problem, cause: `${title}: ${error.problem.cause}` };
  if (error instanceof ApiError) return new ApiError(error.status, error.detail, problem);
  return new Refusal(problem, { retryAt: error.retryAt, cause: error });
}

export function forMember<T>({ title }: Pick<Member, 'title'>, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => Promise.reject(naming(title, error)));
}
