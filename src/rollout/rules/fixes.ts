import { canonicalKind } from '../../adapters/targets/kinds.ts';
import { listed, sentence } from '../../base/text.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { shortDigests, splitReference } from '../../model/image/reference.ts';
import { workloadKinds } from '../../observe/workloads.ts';
import { commandFor, tryAgain } from '../controls/command.ts';
import type { RolloutRequest } from '../ports.ts';
import type { RolloutState, Write } from '../state.ts';
import { isMove, versionsToRestore } from './earlier-versions.ts';

const noCommandMends = 'No command mends this. Push a mended image.';

/** Their own fix only looks into the pods. A refused pull has one that mends it. */
const isInsidePods = ({ reason }: StoredProblem): boolean =>
  ['CrashLooping', 'RolloutStuck', 'CheckFailed'].includes(reason);

function wayBack(versions: Map<string, ImageVersion>, { write }: RolloutState, request: RolloutRequest): string {
  const { namespace, spec, controls } = request;
  const undo = commandFor(request, controls?.suspend === 'true' ? 'undo --resume' : 'undo');
  if (undo) return spec.suspend ? `Unset spec.suspend, then: ${undo}` : undo;
  const images = listed([...versions.values()].map(({ image }) => image));
  const isWorkload = workloadKinds.some(({ resource }) => resource.kind.toLowerCase() === canonicalKind(spec.target));
  if (!isWorkload || spec.git || spec.target.selector) return `Run the same command with ${images}`;
  const places = (write?.changes ?? []).flatMap(({ name, source }) =>
    versions.has(name) ? `${source.split('/').at(-1)}=${versions.get(name)?.image}` : [],
  );
  const { forceLive, preflight } = spec;
  return landfall.rollout(namespace, spec.target, { images: places, forceLive, waive: preflight?.waive });
}

/** For a fault of the written containers: a fix that restores health, or says that none does. */
export function withRecoveryFix(problem: StoredProblem, state: RolloutState, request: RolloutRequest): StoredProblem {
  if (!isInsidePods(problem)) return problem;
  const versions = versionsToRestore(state);
  // A check's cause has its value or its log already.
  const isCheck = problem.reason === 'CheckFailed';
  if (!versions && isCheck)
    return { ...problem, fix: `Push a mended image. Or, to run the checks again: ${tryAgain(request)}` };
  if (!versions) return { ...problem, fix: `${noCommandMends} To see why this one fails: ${problem.fix}` };
  const cause = isCheck ? problem.cause : `${problem.cause} To see why: ${problem.fix}`;
  const job = state.irreversibleJob?.name;
  const caution = job ? `Push a mended image. Or, if the earlier images still work after Job ${job}: ` : '';
  return { ...problem, cause, fix: caution + wayBack(versions, state, request) };
}

/** An image that ran before and fails now has another cause, which going further back would not mend. */
export function failsToo(problem: StoredProblem, request: RolloutRequest): StoredProblem {
  const cause = `The earlier image was put back, and fails too. ${problem.cause}`;
  const fix = `Mend what else has changed, then: ${tryAgain(request)}`;
  return isInsidePods(problem)
    ? { ...problem, cause: `${cause} To see why: ${problem.fix}`, fix }
    : { ...problem, cause };
}

export function withoutWayBack(problem: StoredProblem): StoredProblem {
  return isInsidePods(problem) ? { ...problem, fix: noCommandMends } : problem;
}

/**
 * It names no command, as the one that there is would deploy the bad image again. `isSameContent` is for a move of
 * one digest to another repository, where no new image would help.
 */
export function rejectedProblem(
  cause: string,
  { owner, commands }: RolloutRequest,
  isSameContent: boolean,
): StoredProblem {
  const how = owner?.kind === 'ImageRollout' ? ', resume with --retry.' : commands && `: ${commands['resume --retry']}`;
  const [next, otherwise] = isSameContent
    ? ['Name the earlier repository again, or another.', 'To make the move after all']
    : ['Push a mended image.', 'If the fault was not in the image'];
  const retry = how ? ` ${otherwise}${how}` : '';
  return { reason: 'DigestRejected', cause, fix: `The pods need no command. ${next}${retry}` };
}

/** What was taken back stays rejected, whatever is mended. The retry is named first, as a fix may end in a command. */
function withRetry(fix: string, request: RolloutRequest): string {
  const retry = commandFor(request, 'resume --retry');
  return retry ? `To try the same image again, run ${retry} after this step. ${fix}` : fix;
}

/** What a finished rollback says. A fix that looks into the failed pods is of no use once they are gone. */
export function whyRestored(
  { restores, images = [], changes = [] }: Write,
  request: RolloutRequest,
): StoredProblem | undefined {
  if (!restores || restores.reason === 'DigestRejected') return restores;
  const cause = `${sentence(restores.cause, 1500)} It went back to ${listed(images.map(({ image }) => shortDigests(image)))}.`;
  if (!isInsidePods(restores)) return { ...restores, cause, fix: withRetry(restores.fix, request) };
  const moves = changes.filter(isMove);
  const isSameContent =
    moves.length > 0 && moves.every(({ from, digest }) => digest && splitReference(from).digest === digest);
  return { ...restores, cause, fix: rejectedProblem(cause, request, isSameContent).fix };
}
