import { ifAvailable, type Problem, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { ApiError } from '../../clients/kube/errors.ts';
import { matchContent } from '../../clients/registry/identity.ts';
import type { Stage } from '../../model/api/rollout-status.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { parseReference, sameRepository, shortDigests, tryParseReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { Plan } from '../../ports/writer.ts';
import type { Hold, Pass } from '../ports.ts';
import type { Goal } from '../rules/proposals.ts';
import { changeOf, movesFor } from '../sources.ts';
import { preflight } from './preflight.ts';
import { survey } from './survey.ts';

/** A plan that may be applied, or why there is none. */
export type Prepared = { moves: Move[]; warnings: Problem[] } & (
  | { plan: Plan }
  | { hold: Hold; isUnwritten?: boolean }
);

/** A fault on the way to the API server says nothing of the rollout. The driver tries again. */
export function isPassingFault(error: unknown): boolean {
  return error instanceof ApiError && error.retryAt !== undefined;
}

/** For someone who only waits, any reference to the wanted content will do. */
async function namesWantedContent(pass: Pass, { spec, from, version }: Move): Promise<boolean> {
  const [has, wanted, lookup] = [tryParseReference(from), parseReference(version.image), pass.lookup(spec)];
  if (!has || !version.digest || !sameRepository(has, wanted)) return false;
  const digest = has.digest ?? (await ifAvailable(lookup.digestOf(has, has.tag ?? 'latest')));
  if (!digest) return false;
  return (
    (await matchContent(lookup, { digest, repository: has }, { repository: wanted, digest: version.digest })) === 'same'
  );
}

async function isGoodInPlace(pass: Pass, move: Move): Promise<boolean> {
  if (pass.request.observeOnly) return namesWantedContent(pass, move);
  const [has, wanted] = [tryParseReference(move.from), parseReference(move.to)];
  if (!move.spec.adopt || !has || !sameRepository(has, wanted) || (has.tag ?? 'latest') !== move.version.tag)
    return false;
  if (has.digest) return has.digest === move.version.digest;
  const { containers } = await survey(pass, [{ ...changeOf(move), to: move.from }]);
  // With no pod to look at, nothing shows what the tag stands for there, and a later push would never be written.
  const seen = containers.flatMap(({ sightings }) => sightings);
  return seen.length > 0 && seen.every(({ match }) => match !== 'different');
}

function awaitDeployer({ request }: Pass, moves: Move[]): Hold {
  const target = nameOf(request.spec.target);
  const has = listed(moves.map(({ from }) => shortDigests(from)));
  const cause = `${target} still has ${has}, not ${listed(moves.map(({ to }) => shortDigests(to)))}.`;
  return {
    phase: 'Progressing',
    stage: 'write',
    problem: { reason: 'NotSynced', cause, fix: 'Check whatever deploys it.' },
  };
}

function suspension({ request }: Pass): Hold | undefined {
  const inSpec = request.spec.suspend === true;
  if (!inSpec && request.controls?.suspend !== 'true') return undefined;
  const fix = inSpec ? 'Unset spec.suspend.' : `landfall resume -n ${request.namespace} ${request.owner?.name}`;
  return {
    phase: 'Waiting',
    stage: 'gates',
    problem: { reason: 'Suspended', cause: 'The rollout is suspended.', fix },
  };
}

/** Runs every stage up to the write. It keeps no state of its own, so it can be run again at any time. */
export async function prepare(pass: Pass, goal: Goal): Promise<Prepared> {
  const { ports, request } = pass;
  const warnings: Problem[] = [];
  const moves = movesFor(goal.wants);
  for (const move of moves) if (move.from !== move.to && (await isGoodInPlace(pass, move))) move.to = move.from;
  const changing = moves.filter(({ from, to }) => from !== to);
  if (request.observeOnly && changing.length > 0) return { moves, warnings, hold: awaitDeployer(pass, changing) };
  let stage: Stage = 'preflight';
  let isUnwritten = false;
  try {
    const plan = await ports.writer.plan(moves, pass.observation);
    warnings.push(...plan.warnings);
    if (plan.edits.length === 0) return { moves, warnings, plan };
    isUnwritten = true;
    let hold = suspension(pass) ?? (await preflight(pass, goal, changing, warnings));
    if (!hold && request.spec.dryRun) await plan.rehearse?.();
    stage = 'gates';
    for (const gate of goal.urgent ? [] : ports.gates) hold ??= await gate.check(pass, changing);
    stage = 'pre-pull';
    if (!request.spec.dryRun) hold ??= await ports.prePull?.(pass, changing, warnings);
    return hold ? { moves, warnings, hold, isUnwritten } : { moves, warnings, plan };
  } catch (error) {
    if (!(error instanceof Refusal) || isPassingFault(error)) throw error;
    return { moves, warnings, isUnwritten, hold: { phase: 'Blocked', stage, problem: error.problem } };
  }
}
