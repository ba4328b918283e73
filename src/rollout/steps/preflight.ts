import { uniqueBy } from '../../base/collections.ts';
import { ifAvailable, type Problem, Refusal } from '../../base/problem.ts';
import { isWaived, type PreflightCheck } from '../../model/api/waivers.ts';
import { pausedProblem } from '../../model/diagnose/progress.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import type { Move } from '../../ports/target.ts';
import { leftPodWarnings } from '../../prepull/left-pods.ts';
import type { DesiredImage, Pass } from '../ports.ts';
import { slotsFedBy } from '../sources.ts';
import type { Hold } from '../state.ts';
import { checkPlatforms, eligibleNodes } from './platforms.ts';
import { canPull } from './pull-check.ts';
import { rewriteByStream } from './streams.ts';

/** Checks what can be known before the write, for each workload that a move would change. */
export async function preflight(
  pass: Pass,
  images: readonly DesiredImage[],
  moves: readonly Move[],
  warnings: Problem[],
  isRollback: boolean,
): Promise<Hold | undefined> {
  const refuse = (check: PreflightCheck, problem: Problem | undefined): void => {
    if (!problem) return;
    if (!isWaived(pass.request.spec, check)) throw new Refusal(problem);
    warnings.push({ ...problem, cause: `${problem.cause} The check ${check} is waived.` });
  };
  const affected = uniqueBy(
    moves.flatMap((move) => slotsFedBy(move.source, pass.observation).map((place) => ({ move, ...place }))),
    ({ move, workload, slot }) =>
      `${move.to} ${workload.namespace} ${nameOf(workload)} ${slot.container?.imagePullPolicy}`,
  );
  const unproven = new Set<string>();
  let hold: Hold | undefined;
  for (const { move, workload, slot } of affected) {
    refuse('Paused', workload.paused ? pausedProblem(workload) : workload.halted);
    refuse('Rewrite', await rewriteByStream(pass, move, workload));
    const nodes = await eligibleNodes(pass.observation, workload);
    const checking = checkPlatforms(pass, move, { workload, slot }, nodes, isRollback);
    const gap = await (isWaived(pass.request.spec, 'Platform') ? ifAvailable(checking) : checking);
    if (gap?.refuses) refuse('Platform', gap.problem);
    else if (gap) warnings.push(gap.problem);
    const unresolved = images.find(({ spec }) => spec === move.spec)?.unresolved;
    const answer = await canPull(pass, { move, workload, slot, nodes, unresolved });
    warnings.push(...leftPodWarnings([answer]));
    // The login is shown as proof, so it must hold for each workload that the image goes to.
    const { name } = move.spec;
    if (answer.can !== 'yes') unproven.add(name);
    pass.noteImage(name, { pullLogin: answer.can === 'yes' && !unproven.has(name) ? answer.login : undefined });
    if (answer.can === 'no') refuse('Pull', answer.problem);
    else if (answer.can === 'unknown') warnings.push(answer.problem);
    else if (answer.can === 'trying') hold = { state: 'preflight', problem: answer.problem };
  }
  const checked = new Set(affected.map(({ move }) => move.spec.name));
  for (const { spec } of moves) if (!checked.has(spec.name)) pass.noteImage(spec.name, { pullLogin: undefined });
  return hold;
}
