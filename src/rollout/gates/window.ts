import { LRUCache } from 'lru-cache';
import { timeText } from '../../base/duration.ts';
import { stableJson } from '../../base/json.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { currentTenant, takeTurn } from '../../base/tenant.ts';
import type { TimeWindow } from '../../model/api/gates.ts';
import { parseWindow, type Window, windowState } from '../../model/gates/windows.ts';
import type { Gate, Pass } from '../ports.ts';
import type { Hold } from '../state.ts';
import { waiting } from './hold.ts';

/** Checking a time zone is slow, and every pass of every rollout needs its windows. */
const parsed = new LRUCache<string, Window[], readonly TimeWindow[]>({
  max: 500,
  memoMethod: (_key, _stale, { context }) => context.map(parseWindow),
});

export function windowGate(given: readonly TimeWindow[]): Gate {
  const windows = (): Window[] => parsed.memo(stableJson(given), { context: given });
  const check = async (pass: Pass): Promise<Hold | undefined> => {
    if (currentTenant() !== undefined) await takeTurn();
    const state = windowState(windows(), pass.ports.now());
    if (state.open) return undefined;
    const { deniedBy, opensAt } = state;
    const closed = deniedBy ? `The window ${deniedBy} denies writes.` : 'No window is open.';
    if (opensAt !== undefined) pass.wakeAt(opensAt);
    return waiting({
      reason: 'OutsideWindow',
      cause: `${closed} ${opensAt === undefined ? 'No opening is in sight.' : `The next opening is at ${timeText(opensAt)}.`}`,
      fix: 'Wait, or change gates.windows.',
    });
  };
  return {
    // A typo should show now, not on the day that there is something to write.
    choose(pass, { version }) {
      const parsedWindows = tried(windows);
      if (parsedWindows instanceof Refusal) pass.warn(parsedWindows.problem);
      return version;
    },

    check,
    recheck: check,
  };
}
