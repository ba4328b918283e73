import { allInOrder, uniqueBy } from '../../../base/collections.ts';
import { sameJson, stableJson } from '../../../base/json.ts';
import { invalidArgument, Refusal } from '../../../base/problem.ts';
import { openRepository } from '../../../clients/git/repositories.ts';
import { isSameRepository, parseGitUrl } from '../../../clients/git/url.ts';
import type { Services } from '../../../clients/services.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import type { RolloutSpec } from '../../../model/api/rollout-spec.ts';
import { requirementsOf } from '../../../model/api/selector.ts';
import { type TargetSpec, titleOfTarget } from '../../../model/api/target.ts';
import type { GitDestination, GitSubject, GitWriterOptions } from '../../../ports/git.ts';
import type { GroupTarget, ObservedMember } from '../../../ports/group.ts';
import type { Move } from '../../../ports/target.ts';
import { attemptOf, forMember, isBehind, sharesOf } from '../../group-places.ts';
import { filesOptions } from './files-options.ts';
import { groupPlanner } from './group-planner.ts';

/** A group's commit goes where each of its members' would, and is followed through each one's deployer. */

interface Route {
  member: ObservedMember;
  moves: Move[];
  options: GitWriterOptions;
  destination: GitDestination;
}

/** Its name is fit for a branch, as a template may put it there: `shop`, for app.kubernetes.io/part-of=shop. */
export function groupSubject(namespace: string, target: TargetSpec): GitSubject {
  const { selector = {} } = target;
  // The API server sorts the labels, and a command keeps them as they were typed.
  const matchLabels = Object.fromEntries(
    Object.entries(selector.matchLabels ?? {}).sort(([a], [b]) => (a < b ? -1 : 1)),
  );
  const sorted = { ...selector, matchLabels };
  const values = requirementsOf(sorted).flatMap(({ operator, values = [] }) => (operator === 'In' ? values : []));
  const name =
    values
      .join('-')
      .replace(/[^\w-]/g, '-')
      .slice(0, 63)
      .replace(/^-+|-+$/g, '') || 'group';
  return { namespace, kind: 'Group', name, title: titleOfTarget({ ...target, selector: sorted }) };
}

function apart(what: string, routes: readonly [Route, Route], values: readonly string[]): Refusal {
  const [first, second] = routes.map(({ member }, position) => `${values[position]} for ${member.title}`);
  const cause = `target.selector chooses members that need different ${what}: ${first}, and ${second}. One commit cannot change both.`;
  const own = what === 'logins' ? 'Name one login in git.secretRef, or give' : 'Give';
  return invalidArgument(cause, `${own} each a rollout of its own, with a narrower selector.`);
}

async function checkSameDestination(services: Services, pair: readonly [Route, Route]): Promise<void> {
  const both = pair.map(({ destination }) => destination);
  const [{ destination: first }, { destination: other }] = pair;
  if (!isSameRepository(first.url, other.url))
    throw apart(
      'repositories',
      pair,
      both.map(({ url }) => parseGitUrl(url).shown),
    );
  if (!sameJson([first.credentials, first.signing], [other.credentials, other.signing]))
    throw apart(
      'logins',
      pair,
      both.map(({ credentialsFrom }) => credentialsFrom ?? 'no Secret'),
    );
  if (first.branch === other.branch) return;
  // One may name the default branch, and the other leave it out.
  const branches = await Promise.all(both.map(({ branch }) => openRepository(services, first).branchNamed(branch)));
  if (branches[0] !== branches[1]) throw apart('branches', pair, branches);
}

export function groupOptions(
  { namespace, spec, services }: { namespace: string; spec: RolloutSpec; services: Services },
  group: GroupTarget,
  git: GitSpec,
): GitWriterOptions {
  // As of the last destination, which is asked for before a push and before a write is followed.
  let routes: Route[] = [];

  async function destination(all: readonly Move[]): Promise<GitDestination> {
    routes = await allInOrder(
      sharesOf(group.members(), all).map(async ({ member, moves }) => {
        const options = member.target.gitOptions?.(git) ?? filesOptions(member.context, member.target, git);
        return { member, moves, options, destination: await forMember(member, options.destination(moves)) };
      }),
    );
    const [first, ...others] = routes;
    if (!first) {
      const cause = 'Each member that the write is for has left the group.';
      throw new Refusal({ reason: 'TargetNotFound', cause, fix: 'Give them their labels again.' });
    }
    for (const other of others) await checkSameDestination(services, [first, other]);
    // What holds for a login that is lent to one member holds for the commit.
    const strictest = routes.find((route) => route.destination.borrowedCredentials) ?? first;
    const warnings = routes.flatMap((route) => route.destination.warnings ?? []);
    return {
      ...strictest.destination,
      warnings: uniqueBy(warnings, stableJson),
      planner: groupPlanner(routes.map(({ member, destination: { planner } }) => ({ member, planner }))),
    };
  }

  return {
    ...{ services, images: spec.images, interval: spec.interval, destination },
    subject: groupSubject(namespace, spec.target),
    async afterPush(commit) {
      await allInOrder(routes.map(async ({ options }) => options.afterPush?.(commit)));
    },
    membersBehind: (attempt) =>
      routes
        .filter(({ member }) => isBehind(member, attempt))
        .map(({ member, moves, options }) => ({
          ...{ options, moves, observation: member.observation },
          attempt: attemptOf(member, attempt),
        })),
  };
}
