import type { Problem } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Lookup } from '../clients/registry/lookup.ts';
import type { Services } from '../clients/services.ts';
import type { OwnerReference, Secret } from '../model/api/objects.ts';
import type { CheckSpec } from '../model/api/release-spec.ts';
import type { Controls } from '../model/api/rollout.ts';
import type { ImageSpec, RolloutSpec } from '../model/api/rollout-spec.ts';
import type { Change, ImageStatus, ImageVersion, Neighbour, RolloutStatus } from '../model/api/rollout-status.ts';
import type { TargetRef } from '../model/api/target.ts';
import type { Steering } from '../model/commands/landfall.ts';
import type { Sample } from '../model/release/samples.ts';
import type { Puller } from '../ports/puller.ts';
import type { Move, Observation, Source, Target } from '../ports/target.ts';
import type { PlannedEdits, Writer } from '../ports/writer.ts';
import type { Hold } from './state.ts';

export type SteeringCommands = Record<Exclude<Steering, 'status'>, string>;

export interface RolloutRequest {
  namespace: string;
  /** With no images, it is for the tags that the target has. */
  spec: RolloutSpec;
  controls?: Controls;
  generation?: number;
  /**
   * Set by a command, to when it gives up. A command resolves once, and what is merely slow at that time stays
   * `Progressing`. Without it, tags are followed and `verify.timeout` applies.
   */
  deadline?: number;
  /** Never write: wait for someone else to. */
  observeOnly?: boolean;
  /** The resource that the rollout is for. It owns the pods that pull. */
  owner?: OwnerReference;
  /** How an owner is steered that is no `ImageRollout`. */
  commands?: SteeringCommands;
  /** Why another rollout has the better claim to the target. */
  conflictingRollout?: Problem;
  /** Why the driver cannot say which images are wanted. What was written is still verified. */
  refusal?: Problem;
}

/** An entry of the spec, and the places that it goes to. */
export interface TrackedImage {
  spec: ImageSpec;
  sources: Source[];
}

/** The same, with the version that should run there. */
export interface DesiredImage extends TrackedImage {
  version: ImageVersion;
  /** Why the version has no digest. Only a node can then show that it exists. */
  unresolved?: Problem;
}

/** What the steps of one pass work with. They find facts, and change no attempt. */
export interface Pass {
  readonly request: RolloutRequest;
  readonly ports: Ports;
  readonly now: number;
  readonly observation: Observation;
  /** Asks for another pass no later than this. */
  wakeAt(time: number): void;
  /** Shown in the status for as long as each pass repeats it. */
  warn(problem: Problem): void;
  imageStatus(name: string): Readonly<ImageStatus>;
  /** Keeps what was learnt of an image. */
  noteImage(name: string, learnt: Pick<ImageStatus, 'wanted' | 'seen' | 'lookupLogin' | 'pullLogin'>): void;
  /** Asks registries as Landfall, for this image. */
  lookup(image: Pick<ImageSpec, 'credentials'> & { isFresh?: boolean }): Lookup;
}

/** What a pass has observed, and the means to look further. */
export type View = Pick<Pass, 'request' | 'ports'> & { observation: Observation & { isFresh?: boolean } };

/** What an attempt moves, asked for or not. */
export interface Moving {
  changes?: readonly Change[];
  neighbours?: readonly Neighbour[];
}

/** The write that waits, or else all that one could move. Absent where the target could not be observed. */
export interface Prospect {
  view: View;
  sourceIds: string[];
  neighbours?: readonly Neighbour[];
}

export interface Gate {
  /** May put an earlier version in place of the newest. Called for each image on each pass that resolves. */
  choose?(pass: Pass, image: DesiredImage): ImageVersion;
  /** Called before a write that is no rollback or undo, with the moves that change something. */
  check(pass: Pass, moves: readonly Move[], plan?: PlannedEdits): Promise<Hold | undefined>;
  /** It is also given the images that the write moves unasked. */
  coversNeighbours?: boolean;
  /** It also holds a write that no rollout makes, such as the commit of Flux's image automation. */
  holdsAnyWriter?: boolean;
  /** For a gate that can close at any time: asked again, past every cache, at the moment of the patch or push. */
  recheck?(pass: Pass, attempt: Moving): Promise<Hold | undefined>;
  /** For a gate that cannot stop a merge: what it would hold the open pull request for. */
  checkMerge?(pass: Pass, attempt: Moving): Promise<Hold | undefined>;
}

/** Warms nodes before the write. */
export interface PrePull {
  /** What only warns goes into `warnings`, which the attempt keeps. */
  run(pass: Pass, moves: readonly Move[], warnings: Problem[]): Promise<Hold | undefined>;
  /** Ends the pulls that the rollout's pass did not ask for again. */
  endPass(request: RolloutRequest): void;
}

export interface Ports {
  cluster: Cluster;
  services: Services;
  target: Target;
  /** Another object of the rollout's namespace, only to be observed. */
  openNeighbour?(target: TargetRef): Promise<Target>;
  writer: Writer;
  puller: Puller;
  gates: Gate[];
  prePull?: PrePull;
  /** Puts an HTTP or Prometheus check to its server, once. */
  askServer(check: CheckSpec, secret?: Secret): Promise<Sample>;
  /** The controls and generation that the API server has now. `undefined` once the resource is being deleted. */
  latestRequest?(): Promise<Pick<RolloutRequest, 'controls' | 'generation'> | undefined>;
  /** The write waits for this, so that a crash leaves a record of it. Gives a problem where a part was not stored. */
  save(status: RolloutStatus, prospect?: Prospect): Promise<Problem | undefined>;
  now(): number;
}
