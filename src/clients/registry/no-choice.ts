import { type Problem, Refusal } from '../../base/problem.ts';
import { count } from '../../base/text.ts';
import { repositoryName } from '../../model/image/reference.ts';
import { settingToFollow } from '../../model/select/advice.ts';
import type { Skipped } from '../../model/select/arrange.ts';
import { flavourEnded } from '../../model/select/ended.ts';
import type { Candidates, PassedOver } from './candidates.ts';
import { allowDowngradeFix } from './unplaced.ts';

/** No tag won. */
export class NoChoice extends Refusal {
  constructor(
    problem: Problem,
    readonly skipped: () => Skipped[],
  ) {
    super(problem);
  }
}

/** `undefined` when no tag was passed over for that. */
export function lackOfPlatform(name: string, passedOver: PassedOver[], outcome: string): Problem | undefined {
  const lacking = passedOver.find(({ lacksPlatform }) => lacksPlatform);
  const fix = 'Build it for that platform, keep the pods off those nodes, or set select.platforms.';
  return lacking && { reason: 'PlatformMissing', cause: `${name}:${lacking.tag} has ${lacking.why}${outcome}.`, fix };
}

async function noTagMatches(pool: Candidates, name: string): Promise<Problem> {
  const { semver, bump, allow, order = 'semver' } = pool.request.selection;
  const { groups, hasMore, hasFlavours, hasOtherPrefix } = await pool.losses();
  const asked = [semver && `range ${semver}`, bump && `bump ${bump}`, allow && `pattern ${allow}`];
  const rules = [`order ${order}`, ...asked].filter(Boolean).join(', ');
  const ways = [
    'Widen the selection',
    hasFlavours && 'name the flavour to follow',
    hasOtherPrefix && "drop the prefix with --allow '^v?[0-9]' --flavour none",
  ];
  return {
    reason: 'NoTagMatches',
    cause:
      pool.tags.length === 0
        ? `${name} has no tags.`
        : `No tag of ${name} passes (${rules}). It has ${count(pool.tags.length, 'tag')}: ${groups.join('; ')}${hasMore ? '; …' : '.'}`,
    fix: `${ways.filter(Boolean).join(', ')}, or push a tag that passes it.`,
  };
}

/** `alias` is the name under which the running tag runs, where its content showed which version that is. */
export async function whyNone(pool: Candidates, alias?: string): Promise<Problem> {
  const { request, list, passedOver, behind } = pool;
  const { repository, selection, running } = request;
  const name = repositoryName(repository);
  const lack = lackOfPlatform(name, passedOver, ', and no other candidate is fit to run');
  if (lack) return lack;
  const bestOlder = behind[0]?.tag ?? list.bestOlder;
  const runs = alias === undefined ? running : `${alias}, which is ${running}`;
  const problem: Problem =
    bestOlder === undefined || passedOver.length > 0
      ? await noTagMatches(pool, name)
      : {
          reason: 'WouldDowngrade',
          cause: `The best listed tag of ${name}, ${bestOlder}, is older than the running ${runs}.`,
          fix: `If going back is intended, ${allowDowngradeFix}`,
        };
  if (list.ending) {
    const { cause, fix } = flavourEnded(name, list.ending);
    return { ...problem, cause: `${problem.cause} ${cause}`, fix };
  }
  const setting = running === undefined ? undefined : settingToFollow(selection, running);
  return { ...problem, fix: setting ?? problem.fix };
}
