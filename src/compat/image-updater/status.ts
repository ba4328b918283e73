import { groupBy, uniqueBy } from '../../base/collections.ts';
import { isoTime } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { count, listed, oneLine } from '../../base/text.ts';
import { type ConditionFact, conditionsFrom } from '../../model/api/conditions.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { conditionOf } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { Attempt, Change, RolloutStatus } from '../../model/api/rollout-status.ts';
import { shortDigests, splitReference } from '../../model/image/reference.ts';
import type { UpdaterSelector } from './refs.ts';
import type { RecentUpdate, UpdaterStatus } from './resource.ts';

/** One Application that an `ImageUpdater` selects. */
export interface SelectedApplication {
  application: string;
  /** A pattern selected it, so it may well use none of the images. */
  byPattern: boolean;
  /** A problem stands where none could be made. */
  rollout?: ImageRollout | StoredProblem;
}

type ApplicationState = 'settled' | 'unused' | 'underWay' | Pick<StoredProblem, 'reason' | 'cause'>;
type JudgedApplication = SelectedApplication & { state: ApplicationState };
type AttemptRecord = Pick<Attempt, 'stage' | 'writtenAt' | 'changes'> & { phase?: string };

const mostRecent = 20;

/** The changes of a write that the pods were seen to take, or that had no pods to reach. */
function updatesIn({ phase = '', stage, writtenAt, changes = [] }: AttemptRecord): Change[] {
  // Blocked after a write means that only the images which were set aside are missing.
  const hasArrived = stage === 'verify' && writtenAt && ['Verified', 'NoPods', 'Blocked'].includes(phase);
  const moved = hasArrived ? changes.filter(({ from, to }) => from !== to) : [];
  return uniqueBy(moved, ({ name }) => name);
}

/** Those of the latest attempt, less any that it took over from an earlier one which had delivered them already. */
export function newUpdatesIn({ attempt, phase, history = [] }: RolloutStatus): Change[] {
  const earlier = history.flatMap(updatesIn);
  const updates = attempt ? updatesIn({ ...attempt, phase }) : [];
  return updates.filter(({ name, to }) => earlier.find((change) => change.name === name)?.to !== to);
}

/** As Image Updater prints it: a pinned tag is its digest. */
export function versionIn(image: string): string {
  const { tag, digest } = splitReference(image);
  return digest ?? tag ?? 'latest';
}

function stateOf({ rollout, byPattern }: SelectedApplication): ApplicationState {
  if (!rollout) return 'underWay';
  if ('reason' in rollout) return rollout;
  const { status = {} } = rollout;
  const { phase = 'Progressing', reason = phase, cause = '', conditions, attempt } = status;
  if (status.observedGeneration !== rollout.metadata.generation || phase === 'Progressing') return 'underWay';
  const isUnused = reason === 'ImageNotInTarget' && attempt?.stage === 'resolve';
  if (byPattern && isUnused && rollout.spec.images.every(({ optional }) => optional)) return 'unused';
  if (!['Verified', 'NoPods', 'Waiting'].includes(phase)) return { reason, cause };
  const resolved = conditionOf(conditions, 'Resolved');
  if (resolved?.status === 'False') return { reason: resolved.reason ?? '', cause: resolved.message ?? '' };
  return phase === 'Waiting' ? 'underWay' : 'settled';
}

function recentUpdatesOf(statuses: readonly RolloutStatus[]): RecentUpdate[] {
  const all = statuses.flatMap(({ attempt, phase, history = [] }) => {
    const records: AttemptRecord[] = [...(attempt ? [{ ...attempt, phase }] : []), ...history];
    const updates = records.flatMap((record) =>
      updatesIn(record).map((change) => ({ ...change, at: record.writtenAt ?? '' })),
    );
    return uniqueBy(updates, ({ name }) => name);
  });
  const newestFirst = all.sort((a, b) => b.at.localeCompare(a.at));
  return [...groupBy(newestFirst, ({ name, to }) => `${name} ${to}`).values()].slice(0, mostRecent).map((group) => {
    const [{ name, from, to, at }] = group;
    return {
      ...{ alias: name, image: splitReference(to).name, newVersion: versionIn(to), applicationsUpdated: group.length },
      updatedAt: at.replace(/\.[0-9]+Z$/, 'Z'),
      message: shortDigests(`Moved from ${versionIn(from)} to ${versionIn(to)}.`),
    };
  });
}

function conditionFacts({ fault, notes }: UpdaterSelector, all: readonly JudgedApplication[]): ConditionFact[] {
  const failing = all.flatMap(({ application, state }) =>
    typeof state === 'string' ? [] : `${application} (${state.reason}): ${oneLine(shortDigests(state.cause), 600)}`,
  );
  const underWay = all.flatMap(({ application, state }) => (state === 'underWay' ? application : []));
  const more = failing.length > 3 ? [`And ${failing.length - 3} more; landfall status lists them.`] : [];
  const errors = fault ? `${fault.cause} ${fault.fix}` : [...failing.slice(0, 3), ...more].join(' ');
  const isLost =
    fault !== undefined ||
    (failing.length > 0 && !all.some(({ state }) => state === 'settled' || state === 'underWay'));
  const busy = { reason: 'Reconciling', message: `Not yet verified: ${listed(underWay)}.` };
  const checked = [`${count(all.length, 'Application')} selected.`, ...notes.map(({ cause }) => cause)].join(' ');
  const ready = (): Omit<ConditionFact, 'type'> => {
    if (isLost) return { holds: false, reason: 'ReconcileFailed', message: errors };
    if (underWay.length > 0) return { holds: false, ...busy };
    if (errors) return { holds: true, reason: 'ReconcileCompletedWithErrors', message: errors };
    return { holds: true, reason: 'ReconcileSucceeded', message: checked };
  };
  return [
    { type: 'Ready', ...ready() },
    { type: 'Reconciling', ...(underWay.length > 0 ? { holds: true, ...busy } : { holds: false, reason: 'Idle' }) },
    errors
      ? { type: 'Error', holds: true, reason: isLost ? 'ReconcileError' : 'PartialErrors', message: errors }
      : { type: 'Error', holds: false, reason: 'NoErrors' },
  ];
}

/** Projects the generated rollouts back. With nothing new, it gives the very status that the resource has. */
export function updaterStatus(
  selector: UpdaterSelector,
  selected: readonly SelectedApplication[],
  now: number,
): UpdaterStatus {
  const { metadata, status: before = {} } = selector.updater;
  const all = selected
    .map((entry) => ({ ...entry, state: stateOf(entry) }))
    .sort((a, b) => a.application.localeCompare(b.application));
  const rollouts = all.flatMap(({ rollout }) => (rollout && 'spec' in rollout ? rollout : []));
  const found = recentUpdatesOf(rollouts.flatMap(({ status }) => status ?? []));
  const recentUpdates = found.length > 0 ? found : before.recentUpdates;
  const status: UpdaterStatus = {
    observedGeneration: metadata.generation,
    lastCheckedAt: before.lastCheckedAt,
    lastUpdatedAt: found[0]?.updatedAt ?? before.lastUpdatedAt,
    applicationsMatched: all.length,
    imagesManaged: rollouts.reduce((sum, { spec }) => sum + (spec.dryRun ? 0 : spec.images.length), 0),
    recentUpdates,
    conditions: conditionsFrom(conditionFacts(selector, all), before.conditions, metadata.generation, now),
  };
  return sameJson(status, before) ? before : { ...status, lastCheckedAt: isoTime(now) };
}
