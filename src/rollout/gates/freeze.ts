import { unique } from '../../base/collections.ts';
import { ifAvailable } from '../../base/problem.ts';
import { count } from '../../base/text.ts';
import { imageRollouts, managedApps } from '../../clients/kube/landfall-kinds.ts';
import type { Restriction } from '../../model/api/control-status.ts';
import { controlAnnotations } from '../../model/api/rollout.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { approvedDigests } from '../../model/gates/approval.ts';
import { describeRestriction, strictestFirst } from '../../model/gates/freeze.ts';
import { waitOrEnd } from '../controls/restrictions.ts';
import type { Gate, Moving, Pass, RolloutRequest } from '../ports.ts';
import { isMove } from '../rules/earlier-versions.ts';
import type { Hold } from '../state.ts';
import { type Footprint, footprintOf } from './freeze-places.ts';
import { waiting } from './hold.ts';

/** What a write brings. An image that no registry names has no digest. */
export type Digests = readonly (string | undefined)[];

export interface FreezeSource {
  /** The freezes that cover the write now. With `isFresh`, read past every cache. */
  covering(pass: Pass, footprint: Footprint, isFresh: boolean): Promise<Restriction[]>;
  /** Whether the write was asked for as a hotfix. */
  isHotfix(request: RolloutRequest, digests: Digests): boolean;
  /** Told at the moment of a write that these freezes let through as a hotfix. */
  onHotfix?(pass: Pass, passed: Restriction[]): Promise<void>;
  /** Set for a command that has no way to ask for one. */
  lacksHotfixes?: boolean;
}

/** Each digest must be named, so that nothing else rides along with a hotfix. */
export function isNamedAsHotfix({ controls }: RolloutRequest, digests: Digests): boolean {
  const named = approvedDigests(controls?.hotfix);
  return digests.length > 0 && digests.every((digest) => digest !== undefined && named.includes(digest));
}

function hotfixAdvice({ namespace, owner }: RolloutRequest, digests: Digests): string | undefined {
  if (!owner) return 'run the command again with --hotfix --reason REASON';
  const known = unique(digests.filter((digest) => digest !== undefined));
  if (known.length === 0 || digests.includes(undefined)) return undefined;
  if (owner.kind === imageRollouts.kind) return landfall.hotfix(namespace, owner.name, known);
  return kubectl.annotate(namespace, managedApps.plural, owner.name, [[controlAnnotations.hotfix, known.join(',')]]);
}

export function freezeHold(
  request: RolloutRequest,
  freezes: readonly Restriction[],
  digests: Digests,
  { lacksHotfixes }: Pick<FreezeSource, 'lacksHotfixes'> = {},
): Hold | undefined {
  const [first, ...others] = strictestFirst(freezes);
  if (!first) return undefined;
  const more = others.length > 0 ? ` It is under ${count(others.length, 'more freeze')}.` : '';
  const hotfix = first.allowsHotfixes && !lacksHotfixes && hotfixAdvice(request, digests);
  const fix = hotfix ? `Wait for its end. For a hotfix: ${hotfix}` : waitOrEnd(first);
  return waiting({ reason: 'Frozen', cause: `${describeRestriction(first)}${more}`, fix });
}

export function freezeGate(source: FreezeSource): Gate {
  const holdFor = async (
    pass: Pass,
    footprint: Footprint,
    digests: Digests,
    isAtWrite: boolean,
  ): Promise<Hold | undefined> => {
    const { request } = pass;
    const freezes = await source.covering(pass, footprint, isAtWrite);
    const isHotfix = freezes.length > 0 && source.isHotfix(request, digests);
    const holding = freezes.filter(({ allowsHotfixes }) => !(isHotfix && allowsHotfixes));
    for (const { until } of holding) if (until) pass.wakeAt(Date.parse(until));
    if (isAtWrite && isHotfix && holding.length === 0) await source.onHotfix?.(pass, freezes);
    return freezeHold(request, holding, digests, source);
  };
  const holdForAttempt = async (pass: Pass, attempt: Moving, isAtWrite: boolean): Promise<Hold | undefined> => {
    if (pass.request.spec.dryRun) return undefined;
    const { changes = [], neighbours = [] } = attempt;
    const moved = changes.filter(isMove);
    const sourceIds = moved.map((change) => change.source);
    const digests = [...moved, ...neighbours].map(({ digest }) => digest);
    return holdFor(pass, await footprintOf(pass, sourceIds, neighbours), digests, isAtWrite);
  };
  return {
    coversNeighbours: true,
    async check(pass, moves) {
      const { request, ports, observation } = pass;
      const digests = moves.map(({ version }) => version.digest);
      const footprint = { request, ports, observation, sources: moves.map((move) => move.source) };
      const holding = holdFor(pass, footprint, digests, false);
      if (!request.spec.dryRun) return holding;
      const hold = await ifAvailable(holding);
      if (hold) pass.warn({ ...hold.problem, reason: 'Frozen' });
      return undefined;
    },
    recheck: (pass, attempt) => holdForAttempt(pass, attempt, true),
    checkMerge: (pass, attempt) => holdForAttempt(pass, attempt, false),
  };
}
