import { unique } from '../../base/collections.ts';
import { formatDuration } from '../../base/duration.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import { keyOf } from '../../model/api/objects.ts';
import { controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import type { ImageStatus, RolloutStatus } from '../../model/api/rollout-status.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { rejectionsOf } from '../../model/api/versions.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { caveatsOf } from '../../rollout/caveats.ts';
import { requestLines, restrictionLines, restrictionMarks } from './controls.ts';
import { paint, paintOutcome, plain, section } from './print.ts';
import { releaseLines } from './release.ts';
import { podsOf, resultLines } from './rollout.ts';
import { settingsLines, whereToSetLines } from './settings.ts';
import { table } from './table.ts';

const urgency = ['Failed', 'RolledBack', 'Blocked', 'Unconfirmed', 'Waiting', 'Progressing'];

/** Those with a fix are among the warnings too. */
function caveats({ metadata, status }: ImageRollout, areWarningsShown = false): string[] {
  return caveatsOf(status, metadata.generation)
    .filter(({ fix }) => !(fix && areWarningsShown))
    .flatMap(({ condition, reason, cause, fix }) => [
      shortDigests(condition ? `Not ${condition} (${reason}): ${cause}` : cause),
      ...(fix ? [`fix: ${fix}`] : []),
    ])
    .map(plain);
}

/** It leaves the phase as it was, so a list must say it. */
function withdrawals({ status }: ImageRollout): string[] {
  const warnings = status?.warnings?.filter(({ reason }) => reason === 'ProofWithdrawn') ?? [];
  return warnings.flatMap(({ reason, cause, fix }) => [`Warning (${reason}): ${cause}`, `fix: ${fix}`]).map(plain);
}

export function problemsFirst(rollouts: readonly ImageRollout[]): ImageRollout[] {
  const rank = (rollout: ImageRollout): number => {
    const position = urgency.indexOf(rollout.status?.phase ?? '');
    return position >= 0
      ? position
      : urgency.length + Number(caveats(rollout).length + withdrawals(rollout).length === 0);
  };
  return rollouts.toSorted((a, b) => rank(a) - rank(b) || keyOf(a.metadata).localeCompare(keyOf(b.metadata)));
}

function phaseOf(rollout: ImageRollout): string {
  const { metadata, spec, status } = rollout;
  const suspended = spec.suspend || controlsOf(metadata.annotations).suspend === 'true';
  const marks = [...(suspended && status?.reason !== 'Suspended' ? ['suspended'] : []), ...restrictionMarks(rollout)];
  return paintOutcome(status?.phase ?? '-') + (marks.length > 0 ? ` (${marks.join(', ')})` : '');
}

export function rolloutsLines(
  rollouts: readonly ImageRollout[],
  scope: string | undefined,
  freezes: readonly RolloutFreeze[] = [],
): string[] {
  if (rollouts.length === 0)
    return [
      `There is no ImageRollout in ${scope ? `namespace ${scope}` : 'the cluster'}.`,
      ...restrictionLines([], freezes),
    ];
  const title = ({ metadata }: ImageRollout): string => (scope ? metadata.name : keyOf(metadata));
  const rows = rollouts.map((rollout) => {
    const { summary, reason = '' } = rollout.status ?? {};
    const [target, image] = [plain(titleOfTarget(rollout.spec.target)), plain(summary?.image ?? '-')];
    return [title(rollout), target, image, summary?.pods ?? '-', phaseOf(rollout), reason];
  });
  const explained = rollouts.flatMap((rollout) => {
    const { phase = '', cause, fix = '' } = rollout.status ?? {};
    const lines = [
      ...(cause && phase !== 'Progressing' ? [shortDigests(cause), `fix: ${fix}`].map(plain) : []),
      ...whereToSetLines(rollout),
      ...caveats(rollout),
      ...withdrawals(rollout),
    ];
    return section(title(rollout), lines);
  });
  return [
    ...table([['NAME', 'TARGET', 'IMAGE', 'PODS', 'PHASE', 'REASON'], ...rows]),
    ...restrictionLines(rollouts, freezes, title),
    ...explained,
  ];
}

function imageLines(status: ImageStatus): string[] {
  const { name, wanted, written, lastVerified, lookupLogin, pullLogin } = status;
  const facts = {
    ...{ wanted: wanted?.image, written: written?.image, verified: lastVerified?.image },
    ...{ 'looked up with': lookupLogin, 'pods pull with': pullLogin, rejected: rejectionsOf(status).join(', ') },
  };
  const rows = Object.entries(facts).flatMap(([label, value]) => (value ? [[label, plain(shortDigests(value))]] : []));
  return ['', paint('bold', `Image ${plain(name)}`), ...table(rows, '  ')];
}

function historyRows({ history = [] }: RolloutStatus, now: number): string[][] {
  return history.map(({ startedAt, phase = '', reason = '', changes = [] }) => [
    `${formatDuration(now - Date.parse(startedAt))} ago`,
    paintOutcome(phase),
    reason,
    plain(shortDigests(unique(changes.map(({ to }) => to)).join(', '))),
  ]);
}

export function rolloutLines(rollout: ImageRollout, now: number): string[] {
  const { metadata, spec, status = {} } = rollout;
  const pods = podsOf(status).map(({ name, node = '', digest = '', verdict }) => [
    name,
    node,
    shortDigests(digest),
    paintOutcome(verdict),
  ]);
  return [
    `${paint('bold', keyOf(metadata))} for ${plain(titleOfTarget(spec.target))}: ${phaseOf(rollout)}`,
    ...(status.phase ? resultLines(status, true) : []),
    ...whereToSetLines(rollout),
    ...caveats(rollout, true),
    ...restrictionLines([rollout], []),
    ...settingsLines(rollout),
    ...(status.images ?? []).flatMap(imageLines),
    ...section('Pods', table(pods)),
    ...releaseLines(status, now),
    ...section('History', table(historyRows(status, now))),
    ...requestLines(rollout, now),
  ];
}
