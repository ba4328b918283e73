import { listed } from '../../base/text.ts';
import { followAnnotation } from '../api/follow.ts';
import type { RolloutPolicy } from '../api/rollout-policy.ts';
import {
  annotateCommand,
  type FollowAnnotations,
  type Followable,
  invalidSetting,
  type Setting,
  titleOf,
} from './annotations.ts';
import type { ImageUse } from './entries.ts';
import { coversImage, saysNever } from './policies.ts';

/** A container's annotation beats the object's, and that beats a policy. */

export interface Settings {
  subject: Followable;
  annotations?: FollowAnnotations;
  /** Those that select the object, and cover one of its images. */
  policies: readonly RolloutPolicy[];
}

export function policiesCovering(selecting: readonly RolloutPolicy[], uses: readonly ImageUse[]): RolloutPolicy[] {
  return selecting.filter((policy) => uses.some(({ image }) => coversImage(policy, image)));
}

/** One value may set the image of several containers. */
function containerSetting({ subject, annotations }: Settings, { containers }: ImageUse): Setting | undefined {
  const named = containers.filter((name) => annotations?.byContainer.has(name));
  const [first, ...others] = named.flatMap((name) => annotations?.byContainer.get(name) ?? []);
  if (others.every(({ value }) => value === first?.value)) return first;
  const cause = `The containers ${listed(named)} of ${titleOf(subject)} take their image from one place, and their annotations differ.`;
  const removals = named.slice(1).map((name): [string, null] => [`${followAnnotation}.${name}`, null]);
  return { problem: invalidSetting(cause, annotateCommand(subject, ...removals)) };
}

/** A policy's `images` narrow the object's annotation too, so that a sidecar does not start to move with it. */
function isAmongImages(policies: readonly RolloutPolicy[], image: string): boolean {
  const narrowing = policies.filter((policy) => policy.spec.images && !saysNever(policy));
  return narrowing.length === 0 || narrowing.some((policy) => coversImage(policy, image));
}

/** What the object's own annotations say of an image. */
export function ownSetting(settings: Settings, use: ImageUse): Setting | undefined {
  const { annotations, policies } = settings;
  const [mistake] = annotations?.mistakes ?? [];
  if (mistake) return { problem: mistake };
  return containerSetting(settings, use) ?? (isAmongImages(policies, use.image) ? annotations?.forAll : undefined);
}
