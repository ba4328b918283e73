import { groupBy } from '../../base/collections.ts';
import { formatDuration } from '../../base/duration.ts';
import { listed, oneLine } from '../../base/text.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import { describeRequester } from '../../model/api/requesters.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { describeRestriction, describeStanding, hasEnded, isPause } from '../../model/gates/freeze.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { restrictionsOf } from '../../rollout/controls/restrictions.ts';
import { plain, section } from './print.ts';
import { table } from './table.ts';

/** `paused` and `frozen`, where the reason does not say so already. */
export function restrictionMarks(rollout: ImageRollout): string[] {
  const [restrictions, reason] = [restrictionsOf(rollout), rollout.status?.reason];
  return [
    ...(restrictions.some(isPause) && reason !== 'Paused' ? ['paused'] : []),
    ...(!restrictions.every(isPause) && reason !== 'Frozen' ? ['frozen'] : []),
  ];
}

/** Each that covers one of the rollouts, once. Then the other `freezes`, which may hold a command, or lie ahead. */
export function restrictionLines(
  rollouts: readonly ImageRollout[],
  freezes: readonly RolloutFreeze[],
  title?: (rollout: ImageRollout) => string,
): string[] {
  const now = Date.now();
  const pairs = rollouts.flatMap((rollout) => restrictionsOf(rollout).map((restriction) => ({ rollout, restriction })));
  const byUid = groupBy(pairs, ({ restriction }) => restriction.uid);
  const covering = [...byUid.values()].map((group) => {
    const covered = title ? ` It covers ${listed(group.map(({ rollout }) => title(rollout)))}.` : '';
    return `${describeRestriction(group[0].restriction)}${covered}`;
  });
  const others = freezes.filter(({ metadata, spec }) => !byUid.has(metadata.uid ?? '') && !hasEnded(spec, now));
  return section('Freezes and the pause', [...covering, ...others.map((one) => describeStanding(one, now))].map(plain));
}

export function requestLines({ status }: ImageRollout, now: number): string[] {
  const rows = (status?.requests ?? []).map((request) => {
    const { time, event, source, changes = [], reason = '' } = request;
    const subject = source ?? shortDigests(changes.join(', '));
    const age = `${formatDuration(Math.max(0, now - Date.parse(time)))} ago`;
    return [age, event, describeRequester(request), subject, reason].map((cell) => oneLine(cell));
  });
  return section('Requests', table(rows));
}
