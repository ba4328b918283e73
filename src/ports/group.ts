import type { ObjectName } from '../model/edit/wanted.ts';
import type { GitAwareTarget } from './git.ts';
import type { Observation, TargetContext } from './target.ts';

/** One object of a group, opened as the target that it would be by itself. */
export interface Member {
  /** The object that holds the images, where the one with the labels may only refer to it. */
  object: ObjectName;
  /** Such as `deployment/api`. */
  title: string;
  context: TargetContext;
  target: GitAwareTarget;
}

export interface ObservedMember extends Member {
  observation: Observation;
}

/** The objects that a selector chooses, as one target. */
export interface GroupTarget extends GitAwareTarget {
  /** As of the last observation. */
  members(): readonly ObservedMember[];
}
