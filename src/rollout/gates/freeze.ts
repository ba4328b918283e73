import { unique } from '../../base/collections.ts';
import { count } from '../../base/text.ts';
import { imageRollouts, managedApps } from '../../clients/kube/landfall-kinds.ts';
import type { Restriction } from '../../model/api/control-status.ts';
import { controlAnnotations } from '../../model/api/rollout.ts';
import type { Change } from '../../model/api/rollout-status.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { approvedDigests } from '../../model/gates/approval.ts';
import { describeRestriction, strictestFirst } from '../../model/gates/freeze.ts';
import type { Gate, Pass, RolloutRequest } from '../ports.ts';
import { isMove } from '../rules/earlier-versions.ts';
import type { Hold } from '../state.ts';
import { waiting } from './hold.ts';

/** What a write brings. An image that no registry names has no digest. */
export type Digests = readonly (string | undefined)[];

export interface FreezeSource {
  /** The freezes that cover the rollout now. With `isFresh`, read past every cache. */
  covering(pass: Pass, isFresh: boolean): Promise<Restriction[]>;
  /** Whether the write was asked for as a hotfix. */
  isHotfix(request: RolloutRequest, digests: Digests): boolean;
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
): Hold | undefined {
  const [first, ...others] = strictestFirst(freezes);
  if (!first) return undefined;
  const more = others.length > 0 ? ` It is under ${count(others.length, 'more freeze')}.` : '';
  const hotfix = first.allowsHotfixes && hotfixAdvice(request, digests);
  const fix = hotfix
    ? `Wait for its end. For a hotfix: ${hotfix}`
    : `Wait for its end, or end it: ${landfall.unfreeze(first.namespace, first.name)}`;
  return waiting({ reason: 'Frozen', cause: `${describeRestriction(first)}${more}`, fix });
}

export function freezeGate(source: FreezeSource): Gate {
  const holdFor = async (pass: Pass, digests: Digests, isFresh: boolean): Promise<Hold | undefined> => {
    const { request } = pass;
    if (request.spec.dryRun) return undefined;
    const freezes = await source.covering(pass, isFresh);
    const isHotfix = freezes.length > 0 && source.isHotfix(request, digests);
    const holding = freezes.filter(({ allowsHotfixes }) => !(isHotfix && allowsHotfixes));
    for (const { until } of holding) if (until) pass.wakeAt(Date.parse(until));
    return freezeHold(request, holding, digests);
  };
  const digestsOf = (changes: readonly Change[]): Digests => changes.filter(isMove).map(({ digest }) => digest);
  return {
    check: (pass, moves) =>
      holdFor(
        pass,
        moves.map(({ version }) => version.digest),
        false,
      ),
    recheck: (pass, changes) => holdFor(pass, digestsOf(changes), true),
  };
}
