import { groupBy } from '../../../base/collections.ts';
import { second } from '../../../base/duration.ts';
import type { Problem } from '../../../base/problem.ts';
import type { Store } from '../../../clients/kube/store.ts';
import { followGenerator } from '../../../model/api/follow.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import { sameRepository } from '../../../model/image/reference.ts';
import type { Move } from '../../../ports/target.ts';
import { waiting } from '../../../rollout/gates/hold.ts';
import type { Gate } from '../../../rollout/ports.ts';
import { generatedFor } from '../../../runtime/generated-rollouts.ts';
import { imageStateOf, type KeelState, stateOf } from '../state.ts';
import { generator } from '../translate.ts';
import { type Sources, subjectOf } from './subjects.ts';

const notChosen: Problem = {
  reason: 'Superseded',
  cause: "The target has an image that Keel's policy has yet to be applied to.",
  fix: 'Wait.',
};

const helmAtWork: Problem = {
  reason: 'Queued',
  cause: 'Helm has begun an operation on the release, and not finished it.',
  fix: 'Wait. If that Helm was killed, roll the release back.',
};

/** Whether each image that would move was chosen, and from what the target has now. */
export function areChosen(state: KeelState, moves: readonly Pick<Move, 'spec' | 'from'>[]): boolean {
  if (!Object.values(state.images).some(({ choice }) => choice)) return false;
  return [...groupBy(moves, ({ spec }) => spec.name)].every(([name, own]) => {
    const { choice, seen } = imageStateOf(state, name) ?? {};
    return choice !== undefined && own.some(({ from, spec }) => from === seen && spec.image === choice.image);
  });
}

/**
 * A rollout at rest names the image that runs. When someone deploys another, it is out of date for a moment,
 * and must not put the old one back.
 */
export function choiceGate(rollouts: Store<ImageRollout>, sources: Sources): Gate {
  return {
    async check(pass, moves) {
      const { rollout, owner: target } = generatedFor(pass, generator, rollouts) ?? {};
      if (!target) return undefined;
      if (!areChosen(stateOf(rollout), moves)) return waiting(notChosen);
      const subject = subjectOf(target, sources);
      const releaseKey = typeof subject === 'object' ? subject.releaseKey : undefined;
      if (!releaseKey || !sources.releases?.isBusy(releaseKey)) return undefined;
      pass.wakeAt(pass.now + 2 * second);
      return waiting(helmAtWork);
    },
  };
}

/**
 * `--enable follow` gives way to Keel's rollout only once that exists. Until then, as for a new workload, it would
 * write past Keel's policy and votes.
 */
export function keelOverFollowGate(rollouts: Store<ImageRollout>, sources: Sources): Gate {
  return {
    async check(pass, moves) {
      const { owner: target } = generatedFor(pass, followGenerator, rollouts) ?? {};
      const subject = target && subjectOf(target, sources);
      if (!target || !subject) return undefined;
      const isKeels =
        subject === 'unread' ||
        subject.images.some(({ running }) => moves.some(({ from }) => sameRepository(from, running)));
      if (!isKeels) return undefined;
      // A release's values can change with no change to the workload.
      pass.wakeAt(pass.now + 30 * second);
      return waiting({
        reason: 'TargetConflict',
        cause: `${target.kind} ${target.name} has a policy of Keel's, which wins over landfall.dev/follow and RolloutPolicies.`,
        fix: "Remove Keel's settings, or set its policy to never.",
      });
    },
  };
}
