import type { KubeObject, Labels } from './objects.ts';
import type { RolloutSpec } from './rollout-spec.ts';
import type { RolloutStatus } from './rollout-status.ts';

export interface ImageRollout extends KubeObject {
  spec: RolloutSpec;
  status?: RolloutStatus;
}

/** Rollouts may be kept in Git, so people steer them through annotations, and Landfall never writes a spec. */
export const controlAnnotations = {
  /** `true` while suspended. */
  suspend: 'landfall.dev/suspend',
  /** Each new value starts a new attempt, even after a revert or an override. */
  resume: 'landfall.dev/resume',
  /** Each new value forgets the rejected digests and moves. */
  retry: 'landfall.dev/retry',
  /** Each new value goes back to the image before. */
  undo: 'landfall.dev/undo',
  /** The approved digests, separated by commas. */
  approve: 'landfall.dev/approve',
  /** The digests that may pass a freeze, separated by commas. */
  hotfix: 'landfall.dev/hotfix',
  /** Each new value lets an upstream's images through now. */
  promote: 'landfall.dev/promote',
  /** `true` on a rollout that is generated to verify what something else writes. It never writes. */
  observeOnly: 'landfall.dev/observe-only',
  /** `true` on a rollout whose generator stores each write in the Helm release. Helm is then no owner to make way for. */
  keepsHelmRelease: 'landfall.dev/keeps-helm-release',
  /** On a generated rollout: what its generator could not carry over, as JSON. */
  findings: 'landfall.dev/findings',
} as const;

export type Controls = Partial<Record<keyof typeof controlAnnotations, string>>;

export const onlyObserves = ({ metadata }: KubeObject): boolean =>
  metadata.annotations?.[controlAnnotations.observeOnly] === 'true';

export function controlsOf(annotations: Labels | undefined): Controls {
  return Object.fromEntries(Object.entries(controlAnnotations).map(([name, key]) => [name, annotations?.[key]]));
}
