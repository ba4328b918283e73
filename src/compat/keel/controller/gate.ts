import { groupBy } from '../../../base/collections.ts';
import { second } from '../../../base/duration.ts';
import type { Problem } from '../../../base/problem.ts';
import type { Store } from '../../../clients/kube/store.ts';
import { isGeneratedBy } from '../../../model/api/generated.ts';
import { controllerOf, keyOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import type { Move } from '../../../ports/target.ts';
import { waiting } from '../../../rollout/gates/hold.ts';
import type { Gate } from '../../../rollout/ports.ts';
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
      const { owner, namespace } = pass.request;
      const rollout = owner?.kind === 'ImageRollout' ? rollouts.get(keyOf({ namespace, name: owner.name })) : undefined;
      const target = rollout && isGeneratedBy(generator, rollout) ? controllerOf(rollout) : undefined;
      if (!target) return undefined;
      if (!areChosen(stateOf(rollout), moves)) return waiting(notChosen);
      const subject = subjectOf({ ...target, namespace }, sources);
      const releaseKey = typeof subject === 'object' ? subject.releaseKey : undefined;
      if (!releaseKey || !sources.releases?.isBusy(releaseKey)) return undefined;
      pass.wakeAt(pass.now + 2 * second);
      return waiting(helmAtWork);
    },
  };
}
