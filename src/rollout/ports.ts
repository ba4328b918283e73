import type { Problem } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Lookup } from '../clients/registry/lookup.ts';
import type { Services } from '../clients/services.ts';
import type { OwnerReference } from '../model/api/objects.ts';
import type { Controls } from '../model/api/rollout.ts';
import type { ImageSpec, RolloutSpec } from '../model/api/rollout-spec.ts';
import type { ImageStatus, ImageVersion, RolloutStatus, Stage } from '../model/api/rollout-status.ts';
import type { Puller } from '../ports/puller.ts';
import type { Move, Observation, Source, Target } from '../ports/target.ts';
import type { Writer } from '../ports/writer.ts';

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
}

/** An entry of the spec, the version that should run, and where it goes. */
export interface DesiredImage {
  spec: ImageSpec;
  version: ImageVersion;
  sources: Source[];
  /** Why the version has no digest. Only a node can then show that it exists. */
  unresolved?: Problem;
}

/** Why the write has not been made. */
export interface Hold {
  phase: 'Blocked' | 'Waiting' | 'Progressing';
  stage: Stage;
  problem?: Problem;
}

/** What one `step` and its stages work with. */
export interface Pass {
  readonly request: RolloutRequest;
  readonly ports: Ports;
  readonly now: number;
  readonly observation: Observation;
  /** The next state, changed in place. */
  readonly state: RolloutStatus;
  /** Why images of an independent rollout are left out of this pass. */
  readonly setAside: Problem[];
  /** Asks for another pass no later than this. */
  wakeAt(time: number): void;
  /** Shown in the status for as long as each pass repeats it. */
  warn(problem: Problem): void;
  /** The image's entry in the state. */
  imageStatus(name: string): ImageStatus;
  /** Asks registries as Landfall, for this image. */
  lookup(image: Pick<ImageSpec, 'credentials'>): Lookup;
}

export interface Gate {
  /** May put an earlier version in place of the newest. Called for each image on each pass that resolves. */
  choose?(pass: Pass, want: DesiredImage): ImageVersion;
  /** Called just before a write that restores nothing, with the moves that change something. */
  check(pass: Pass, moves: readonly Move[]): Promise<Hold | undefined>;
}

/** Warms nodes before the write. What only warns goes into `warnings`, which the attempt keeps. */
export type PrePull = (pass: Pass, moves: readonly Move[], warnings: Problem[]) => Promise<Hold | undefined>;

export interface Ports {
  cluster: Cluster;
  services: Services;
  target: Target;
  writer: Writer;
  puller: Puller;
  gates: Gate[];
  prePull?: PrePull;
  /** Names another rollout that has the better claim to the target. */
  rival?(): Promise<Problem | undefined>;
  /** Stores the state. The write waits for it, so that a crash leaves a record of what was about to happen. */
  save(state: RolloutStatus): Promise<void>;
  now(): number;
}
