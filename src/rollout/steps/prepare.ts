import { ifAny } from '../../base/collections.ts';
import { ifAvailable, type Problem, type Reason, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { matchContent } from '../../clients/registry/identity.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { Change, Stage } from '../../model/api/rollout-status.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { waivedChecks } from '../../model/api/waivers.ts';
import { parseReference, sameRepository, shortDigests, tryParseReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { Plan } from '../../ports/writer.ts';
import type { Facts, Prepared, Proposal } from '../facts.ts';
import { waiting } from '../gates/hold.ts';
import { dryRunProblem, suspendedHold } from '../gates/suspension.ts';
import type { PassInProgress } from '../pass.ts';
import type { DesiredImage, Pass } from '../ports.ts';
import { isMove } from '../rules/earlier-versions.ts';
import { noWayBackWarning } from '../rules/members.ts';
import { asWritten, holdForVerdict, proposalOf } from '../rules/proposals.ts';
import { changeOf, changesSomething, movesFor } from '../sources.ts';
import { type Hold, isRollbackOrUndo, type SetAside } from '../state.ts';
import { asStableRevisionHasIt, withoutPin } from './bare-tags.ts';
import { prepareNeighbours } from './neighbours.ts';
import { preflight } from './preflight.ts';
import { findRunningImages } from './running-images.ts';
import { findWaysBack } from './way-back.ts';

/** What one image can be refused for while another is not. */
const ownFaults: Reason[] = [
  ...(['PullDenied', 'PullSecretMissing', 'PlatformMissing', 'SignatureInvalid', 'PrePullFailed'] as const),
  ...(['NotAManifest', 'DigestNotFound', 'TagNotFound', 'ImageNotInTarget', 'TargetPaused'] as const),
  ...([
    'WriteHasNoEffect',
    'RenderInvalid',
    'OtherEnvironmentMoves',
    'ProvenanceInvalid',
    'SignatureUnverifiable',
  ] as const),
];

/** For someone who only waits, any reference to the wanted content will do. */
async function namesWantedContent(pass: Pass, { spec, from, version }: Move): Promise<boolean> {
  const [has, wanted, lookup] = [tryParseReference(from), parseReference(version.image), pass.lookup(spec)];
  if (!has || !version.digest || !sameRepository(has, wanted)) return false;
  const digest = await ifAvailable(lookup.resolve(has));
  const content = { repository: wanted, digest: version.digest };
  return digest !== undefined && (await matchContent(lookup, { digest, repository: has }, content)) === 'same';
}

async function isGoodInPlace(pass: Pass, move: Move): Promise<boolean> {
  const { observeOnly, controls } = pass.request;
  // A generated observer knows the very reference that is on its way, and would take its arrival for another writer's.
  if (observeOnly) return !controls?.observeOnly && namesWantedContent(pass, move);
  const [has, wanted] = [tryParseReference(move.from), parseReference(move.to)];
  if (!move.spec.adopt || !has || !sameRepository(has, wanted) || (has.tag ?? 'latest') !== move.version.tag)
    return false;
  if (has.digest) return has.digest === move.version.digest;
  const { containers } = await findRunningImages(pass, [{ ...changeOf(move), to: move.from }]);
  const seen = containers.flatMap(({ sightings }) => sightings);
  if (seen.length > 0) return seen.every(({ match }) => match !== 'different');
  // With no pod to look at, only the digest that is on record shows a later push.
  const { digest = move.version.digest } = pass.imageStatus(move.spec.name).written ?? {};
  return move.spec.adoptWithoutPods === true && digest === move.version.digest;
}

function awaitDeployer({ request, observation: { lag } }: Pass, moves: Move[]): Hold {
  const target = titleOfTarget(request.spec.target);
  const has = listed(moves.map(({ from }) => shortDigests(from)));
  const cause = `${target} still has ${has}, not ${listed(moves.map(({ to }) => shortDigests(to)))}.`;
  const orDelete = request.controls?.observeOnly ? ' If it is not meant to get that image, delete this rollout.' : '';
  const fix = lag?.problem.fix ?? `Check whatever deploys it.${orDelete}`;
  return {
    state: 'awaitingDeployer',
    problem: { reason: 'NotSynced', cause: [cause, lag?.problem.cause ?? []].flat().join(' '), fix },
  };
}

/** Those of a rollback or an undo, and those that keep what one has put back. */
function movesBack(pass: Pass, proposal: Proposal, moves: Move[]): Move[] {
  if (!proposal.restores) return [];
  const isKept = ({ spec, version }: Move): boolean => version.digest === pass.imageStatus(spec.name)?.written?.digest;
  return isRollbackOrUndo(proposal) ? moves : moves.filter(isKept);
}

/** An earlier version is pinned, as its tag may have moved on. Files with no place for a digest get the tag, if they may. */
async function planFor(pass: Pass, moves: Move[]): Promise<Plan> {
  const { ports, observation } = pass;
  try {
    return await ports.writer.plan(moves, observation);
  } catch (error) {
    if (!refusedWith(error, 'RenderInvalid', 'TargetConflict')) throw error;
    const tags = await Promise.all(moves.map((move) => withoutPin(pass, move)));
    if (!tags.some(Boolean)) throw error;
    for (const [position, move] of moves.entries()) move.to = tags[position] ?? move.to;
    return ports.writer.plan(moves, observation);
  }
}

/** Runs every stage up to the write. It keeps no state of its own, so it can be run again at any time. */
async function prepareTogether(pass: PassInProgress, proposal: Proposal): Promise<Prepared> {
  const { ports, request } = pass;
  const warnings: Problem[] = [];
  const moves = movesFor(proposal.images);
  const waived = ifAny(waivedChecks(request.spec));
  const found: Omit<Prepared, 'plan' | 'hold'> = { proposal, moves, warnings, waived, setAside: [] };
  let stage: Stage = 'preflight';
  const runStages = async (): Promise<Prepared> => {
    for (const move of moves) if (move.from !== move.to && (await isGoodInPlace(pass, move))) move.to = move.from;
    for (const move of movesBack(pass, proposal, moves)) move.to = await asStableRevisionHasIt(pass, proposal, move);
    if (request.observeOnly && moves.some(isMove)) return { ...found, hold: awaitDeployer(pass, moves.filter(isMove)) };
    if (request.spec.dryRun && isRollbackOrUndo(proposal)) return { ...found, hold: waiting(dryRunProblem) };
    const { before, verify, from, git } = request.spec;
    const images = proposal.images.map(({ spec, version }) => ({ name: spec.name, ...version }));
    if ((before || verify?.checks) && !isRollbackOrUndo(proposal))
      warnings.push(
        ...(await (
          await import('./preflight-release.ts')
        ).preflightRelease(pass, { images, changes: moves.map(changeOf) })),
      );
    const plan = await planFor(pass, moves);
    const changing = moves.filter(isMove);
    warnings.push(...plan.warnings);
    if (plan.edits.length === 0) return { ...found, plan };
    // What the target holds now may be replaced by a commit that is on its way, and then be pulled again.
    const isReplaced = ({ source, version }: Move): boolean =>
      pass.state.write?.changes?.some((made) => made.source === source.id && made.digest !== version.digest) === true;
    const toPull = moves.filter((move) => changing.includes(move) || isReplaced(move));
    let hold = suspendedHold(request);
    if (!hold && proposal.promotion) await (await import('./mirror.ts')).requireInOwnRegistry(pass, changing);
    const others = await prepareNeighbours(pass, hold ? [] : (plan.unasked ?? []), moves);
    found.neighbours = ifAny(others.neighbours);
    warnings.push(...others.warnings);
    hold ??= await preflight(
      others.pass,
      [...others.images, ...proposal.images],
      [...others.moves, ...toPull],
      warnings,
      isRollbackOrUndo(proposal) && !proposal.undo,
    );
    if (!hold && request.spec.dryRun) await plan.rehearse?.();
    stage = 'gates';
    const moving = [...changing, ...others.moves];
    if (!isRollbackOrUndo(proposal)) {
      hold ??= holdForVerdict(pass.state, request);
      if (from)
        hold ??= await (await import('./promotion.ts')).holdForProof(
          pass,
          { images, restores: proposal.restores },
          'cached',
        );
      for (const gate of ports.gates)
        hold ??= await (gate.coversNeighbours
          ? gate.check(others.pass, moving, plan)
          : gate.check(pass, changing, plan));
    }
    stage = 'pre-pull';
    // Its Jobs began after the nodes had pulled.
    const { id, before: jobs, progress } = pass.state.candidate ?? {};
    const isPulled = id === proposal.id && jobs !== undefined && progress?.state !== 'prePulling';
    if (!request.spec.dryRun && !isPulled) hold ??= await ports.prePull?.run(others.pass, moving, warnings);
    if (hold) return { ...found, hold };
    if (proposal.promotion && git?.pullRequest)
      found.sourceChanges = await (await import('./source-changes.ts')).findSourceChanges(pass, moves);
    const replacing = isRollbackOrUndo(proposal) ? [] : moves;
    const waysBack = await findWaysBack(pass, replacing, plan);
    warnings.push(...noWayBackWarning(request.spec, pass.state, replacing, waysBack));
    return { ...found, plan, waysBack };
  };
  const result = await pass.orRefusal(runStages());
  if (!(result instanceof Refusal)) return result;
  const { problem, retryAt } = result;
  return { ...found, hold: { state: 'refused', stage, problem }, mayPass: retryAt !== undefined };
}

function refusalIn(prepared: Prepared): StoredProblem | undefined {
  return 'hold' in prepared && prepared.hold.state === 'refused' ? prepared.hold.problem : undefined;
}

/** With `spec.independent`, each image that is refused by itself is set aside, and the others go on without it. */
export async function prepare(pass: PassInProgress, proposal: Proposal): Promise<Prepared> {
  const together = await prepareTogether(pass, proposal);
  const isOwnFault = ownFaults.some((reason) => reason === refusalIn(together)?.reason);
  const isDivisible = pass.request.spec.independent && proposal.images.length > 1 && !isRollbackOrUndo(proposal);
  if (!isOwnFault || !isDivisible) return together;
  const { write } = pass.state;
  const rest: DesiredImage[] = [];
  const setAside: SetAside[] = [];
  for (const image of proposal.images) {
    const problem = changesSomething(image) && refusalIn(await prepareTogether(pass, { ...proposal, images: [image] }));
    if (problem) setAside.push({ name: image.spec.name, ...problem });
    rest.push(...(problem ? asWritten(write, image) : [image]));
  }
  const narrowed = proposalOf(proposal, rest, proposal.restores);
  const isWritten = narrowed.id === write?.id;
  if (setAside.length === 0 || !(isWritten || rest.some(changesSomething))) return { ...together, setAside };
  return isWritten
    ? { ...together, proposal: narrowed, setAside }
    : { ...(await prepareTogether(pass, narrowed)), setAside };
}

/** A write that was made leaves nothing to edit, or an open pull request. */
export async function checkSaved(
  { ports, observation }: Pass,
  { images }: Proposal,
  saved: readonly Change[] = [],
): Promise<Pick<Facts, 'wasMade' | 'editsLeft'>> {
  // A place that was adopted as it stood was not to change.
  const moves = movesFor(images).map((move) => ({
    ...move,
    to: saved.find(({ source }) => source === move.source.id)?.to ?? move.to,
  }));
  const { edits, proposed } = await ports.writer.plan(moves, observation);
  return { wasMade: edits.length === 0 ? { immediate: false } : (proposed ?? false), editsLeft: edits };
}
