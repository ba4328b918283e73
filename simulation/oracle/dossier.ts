import type { ImageRollout } from '../../src/model/api/rollout.ts';
import type { RolloutStatus } from '../../src/model/api/rollout-status.ts';
import type { App, Intent } from '../world/app.ts';
import type { Images } from '../world/pod.ts';
import type { World } from '../world/world.ts';

export interface Pass {
  at: number;
  /** The same, but for a command, which has many passes: its last one is not known, and is taken to be recent. */
  lookedFrom: number;
  rollout: ImageRollout;
  /** What was asked in the copy of the rollout that the pass works from. */
  intent: Intent;
  /** What the target or Git held when it began. */
  source: Images;
  hasThrown: boolean;
}

/** One of Landfall's writes, as the world saw it. */
export interface Write {
  at: number;
  /** When its pass began. A push may wait long for its turn. */
  begunAt: number;
  /** Only the containers that it changed. */
  images: Images;
  /** What they meant then. A bare tag may have moved since, or be gone. */
  digests: Record<string, string | undefined>;
  before: Images;
  /** A rollback or an undo. */
  isRestore: boolean;
  /** The last request to undo, as its pass saw it. */
  undo: string | undefined;
  /** Landfall has said that it runs, or that there is no pod to run it. */
  isProved: boolean;
  /** The containers whose image has left the spec, and that Landfall has stopped following. */
  letGo: Set<string>;
  /** Another writer has replaced it, and a person has let it be replaced. With both it is over, even if its value comes back. */
  wasDisplaced?: boolean;
  wasReleased?: boolean;
  /** Landfall has said that it soaks. */
  hasSoaked: boolean;
  /** It failed by its own fault under `RollBack`, with an earlier image to go back to. */
  isOwedRollback: boolean;
}

/** What the oracle remembers of one rollout. */
export class Dossier {
  status: RolloutStatus = {};
  /** When that status was stored, and what was asked then. */
  statusAt = 0;
  statusIntent: Intent | undefined;
  /** When the last pass ended, if it worked from an older status and stored none. */
  outdatedPassAt: number | undefined;
  /** Since when the phase has been what it is. */
  phaseAt = 0;
  readonly writes: Write[] = [];
  /** Digests that Landfall has said to run. */
  readonly proved = new Set<string>();
  /** Those of them whose image has left the spec since, and with it the status. */
  readonly forgotten = new Set<string>();
  /** The outcomes that have been claimed, so that one that is shown again is told from a new one. */
  readonly claimed = new Set<string>();
  /** The version of the rollout that last allowed another writer's value to be replaced. */
  licence = 0;
  /** By container, the digests that Landfall has written or verified under that licence. */
  readonly own = new Map<string, string | undefined>();
  /** The attempt whose pods Landfall last began to judge. */
  takenUp: string | undefined;
  /** The containers in which another writer has since put something else. */
  readonly overridden = new Set<string>();
  /** The last failure was claimed while the deployer stood aborted. */
  failedByAbort = false;
  /** When people or admission last did something that may stand in a rollback's way. */
  hinderedAt = 0;

  constructor(
    readonly world: World,
    readonly app: App,
  ) {}

  get lastWrite(): Write | undefined {
    return this.writes.at(-1);
  }

  digestOf(reference: string | undefined): string | undefined {
    return reference === undefined ? undefined : this.world.registry.resolve(reference)?.digest;
  }
}

/** The invariant, and which way it was broken. The table of a run counts by this. */
export type Kind = `${'S1' | 'S2' | 'S3' | 'S4' | 'S5' | 'S6' | 'S7' | 'S8' | 'S9' | 'S10' | 'L1' | 'L2'} ${string}`;

/** Says that a check applied, and whether it held. Both are counted, so a check that never applies shows. */
export type Expect = (kind: Kind, holds: boolean) => void;
