import type { ImageRollout } from '../../../src/model/api/rollout.ts';
import type { RolloutStatus } from '../../../src/model/api/rollout-status.ts';
import type { Images } from '../../world/pod.ts';
import type { Intent } from '../../world/requests.ts';
import type { StageSettings } from '../history.ts';
import type { Member, Stage } from '../world/stage.ts';
import type { StepJob } from '../world/step-job.ts';
import type { Sight } from './sight.ts';

/** Digests by the name of their image, which is also the name of its containers. */
export type Release = Readonly<Record<string, string>>;

export interface Pass {
  at: number;
  rollout: ImageRollout;
  /** What was asked in the copy of the rollout that the pass works from. */
  intent: Intent<StageSettings>;
  hasThrown: boolean;
  hasLookedUp: boolean;
}

export interface Patch {
  at: number;
  before: Images;
  /** Only the containers that it changed. */
  after: Images;
}

/** The patches with which one pass brings a stage to a release. */
export interface Write {
  at: number;
  pass: Pass;
  release: Release;
  kind: 'forward' | 'rollback' | 'undo';
  /** The members that it set out to change. */
  meantFor: Member[];
  /** What they held then. */
  replaces: string[];
  /** Without those that were put back. */
  patches: Map<Member, Patch>;
  /** Landfall has said that it runs, or that there is no pod to run it. */
  isProved: boolean;
}

/** Landfall has said that a release is verified, and that was checked against the world. */
export interface Verdict {
  at: number;
  /** When what the pass worked from was asked. */
  askedAt: number;
  release: Release;
}

/** What the oracle remembers of one stage's rollout. */
export class Dossier {
  status: RolloutStatus = {};
  statusAt = 0;
  /** Those of which something was left in the target, at least for a while. */
  readonly writes: Write[] = [];
  /** The forward writes that it has said it is about to make, each with the images that it would move to. */
  readonly announced: (Pick<Write, 'at' | 'release'> & { images: string[] })[] = [];
  readonly verdicts: Verdict[] = [];
  /** When a person asked for a resume or a retry. */
  readonly resumes: number[] = [];
  /** By member, the containers that hold a value that Landfall has written or verified since the last resume. */
  readonly own = new Map<Member, Record<string, string>>();
  /** The migrations of the present attempt, each with what was asked in the pass that made it. */
  readonly spent = new Map<StepJob, Intent<StageSettings>>();
  /** The migrations that were started and are not reversible, until a later write is verified. */
  irreversible: StepJob[] = [];
  /** When people or admission last did something that may stand in a rollback's way. */
  hinderedAt = 0;
  /** Another writer has changed a member's images, or brought in a member with its own. */
  hasOtherWriter = false;

  constructor(
    readonly stage: Stage,
    readonly sight: Sight,
    /** When the rollout was made. */
    readonly since: number,
    private readonly all: ReadonlyMap<Stage, Dossier>,
  ) {}

  get now(): number {
    return this.stage.world.clock.now;
  }

  get upstreams(): Dossier[] {
    return this.stage.upstreams.flatMap((stage) => this.all.get(stage) ?? []);
  }
}
