import { second } from '../../clock.ts';
import type { Expect } from '../../oracle/dossier.ts';
import type { Dossier, Pass } from './dossier.ts';
import { mayNotWrite } from './facts.ts';

/** A few requests lie between the last question and the effect. */
const questionsMs = 200;

/** What changed after this is a race that no client can win. Whatever happened up to `notBefore` must have been seen. */
export function askedAt({ stage, now }: Dossier, notBefore: number): number {
  const wasSlow = stage.world.troubles.hadSince('slowAnswer', now - questionsMs);
  return Math.max(notBefore + 1, now - (wasSlow ? 17 * second : questionsMs));
}

/** S7, for a patch or the start of a migration. A rollback passes no gate. */
export function checkPermission(
  dossier: Dossier,
  pass: Pass,
  what: string,
  asked: number,
  isGated: boolean,
  expect: Expect,
): void {
  const { intents, world, freezes } = dossier.stage;
  const sinceAsked = intents.slice(
    Math.max(
      0,
      intents.findLastIndex(({ at }) => at < asked),
    ),
  );
  const sincePass = intents.slice(intents.indexOf(pass.intent));
  expect(`S7 ${what} while suspended`, !sinceAsked.every(mayNotWrite));
  expect(`S7 ${what} for a deleted rollout`, !sincePass.some(({ isDeleted, at }) => isDeleted && at < asked));
  if (!isGated) return;
  expect(`S7 ${what} while all are paused`, world.pausedAt === undefined || world.pausedAt >= asked);
  expect(`S7 ${what} during a freeze`, !freezes.some(({ from, to }) => from < asked && to > dossier.now));
}
