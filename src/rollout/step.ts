import { setImmediate as nextTurn } from 'node:timers/promises';
import { sameJson } from '../base/json.ts';
import { Refusal } from '../base/problem.ts';
import type { Poll } from '../clients/registry/lookup.ts';
import { isTrue } from '../model/api/objects.ts';
import type { RolloutStatus } from '../model/api/rollout-status.ts';
import type { Observation } from '../ports/target.ts';
import type { Action, Facts, Prepared } from './facts.ts';
import { intervalOf } from './interval.ts';
import { nextMove } from './next-move.ts';
import { PassInProgress } from './pass.ts';
import type { Ports, Prospect, RolloutRequest } from './ports.ts';
import { followWrite } from './steps/follow-write.ts';
import { inspectPods, observeTarget } from './steps/observe.ts';
import { checkSaved, prepare } from './steps/prepare.ts';
import { resolveImages } from './steps/resolve.ts';
import { track } from './steps/track.ts';
import { putBack, saveAndWrite } from './steps/write.ts';

export interface StepResult {
  state: RolloutStatus;
  /** When to step again, if nothing that was read changes first. */
  wakeAt: number;
  /** Set when a step would change nothing before `dueAt`, so long as these answers and all that was read stay. */
  settled?: { polls: Poll[]; dueAt?: number };
  prospect?: Prospect;
}

/** Far more than a pass needs. Rules that undo each other must not hold the event loop. */
const mostActions = 100;

const hasEdits = (prepared: Prepared): boolean => 'plan' in prepared && prepared.plan.edits.length > 0;

const unresolved = { resolved: undefined, promotion: undefined, awaited: undefined };

/** A release is resolved with its places, so it holds only while they are the same and have the same images. */
function outdatesRelease({ request, target: before }: Facts, after: Observation | Refusal): boolean {
  const { from, sameTag } = request.spec;
  if (!(from || sameTag) || !before || before instanceof Refusal || after instanceof Refusal) return false;
  const places = ({ sources }: Observation): string[] => sources.map(({ id, image }) => `${id} ${image}`).sort();
  return !sameJson(places(before), places(after));
}

/** Carries out one action, and gives the facts that it brings. */
async function carryOut(action: Exclude<Action, { kind: 'wait' }>, pass: PassInProgress): Promise<Partial<Facts>> {
  const { facts } = pass;
  switch (action.kind) {
    case 'observe': {
      const target = await pass.orRefusal(observeTarget(pass, action.fresh));
      // A plan with edits holds for the version of the target that it was made from.
      const prepared = facts.prepared && hasEdits(facts.prepared.result) ? undefined : facts.prepared;
      const resolution = outdatesRelease(facts, target) ? unresolved : {};
      return { target, prepared, ...resolution, tracked: undefined, delivery: undefined, pods: undefined };
    }
    case 'track':
      return { tracked: await pass.orRefusal(track(pass)) };
    case 'resolve':
      return resolveImages(pass, action.images);
    case 'checkSaved': {
      const found = await pass.orRefusal(checkSaved(pass, action.proposal, pass.state.candidate?.changes));
      return found instanceof Refusal ? { wasMade: found } : found;
    }
    case 'follow':
      return { delivery: await followWrite(pass, action.write) };
    case 'inspectPods':
      // Passes that waited for one answer go on one by one, so that each one's garbage dies young.
      await nextTurn();
      return { pods: await pass.orRefusal(inspectPods(pass, action.write)) };
    case 'runChecks':
      return { checks: await (await import('./steps/checks.ts')).runChecks(pass, action.write) };
    case 'runBefore': {
      const result = await (await import('./steps/before.ts')).runBefore(pass, action.candidate, action.plan);
      return { before: { askedFor: action.candidate.id, result } };
    }
    case 'putBack':
      return { putBack: await putBack(pass, action.candidate, action.changes) };
    case 'prepare': {
      const result = await prepare(pass, action.proposal);
      // The plan may have met a commit that came after the write was followed.
      const delivery = hasEdits(result) ? undefined : facts.delivery;
      return { prepared: { askedFor: action.proposal.id, result }, delivery };
    }
    case 'update': {
      const isSameWrite = action.state.write?.id === pass.state.write?.id;
      pass.state = action.state;
      return isSameWrite ? {} : { delivery: undefined, pods: undefined, checks: undefined };
    }
    case 'saveAndWrite':
      pass.state = action.state;
      return { written: await saveAndWrite(pass, action.candidate, action.plan) };
  }
}

async function runActions(pass: PassInProgress): Promise<void> {
  for (let count = 0; count < mostActions; count++) {
    const action = nextMove(pass.state, pass.facts);
    if (action.kind === 'wait') return pass.wakeAt(action.until ?? Number.POSITIVE_INFINITY);
    Object.assign(pass.facts, await carryOut(action, pass));
  }
  throw new Error(`The pass did not come to rest: it would ${nextMove(pass.state, pass.facts).kind} again.`);
}

/**
 * The shell around `nextMove`. It never sleeps and knows no resource: a driver stores the status, and calls again at
 * `wakeAt` or when something that was read changes. A passing fault of the API server is thrown, and changes nothing.
 */
export async function step(
  request: RolloutRequest,
  before: RolloutStatus,
  ports: Ports | Promise<Ports>,
): Promise<StepResult> {
  const pass = new PassInProgress(request, before);
  const failure = await pass.orRefusal(pass.open(ports).then(() => runActions(pass)));
  if (failure) {
    pass.facts.target = failure;
    await runActions(pass);
  }
  pass.end();
  const { polls, dueAt, now } = pass;
  const state = pass.status();
  const wakeAt = Math.min(dueAt, now + 2 * intervalOf(request), ...polls.map(({ staleAt }) => staleAt));
  const isWell = ['Ready', 'Running', 'Resolved'].every((type) => isTrue(state.conditions, type));
  const isSettled = isWell && polls.length > 0 && pass.observation.cluster.api === pass.ports.cluster.api;
  return { state, wakeAt, settled: isSettled ? { polls, dueAt } : undefined, prospect: pass.prospect() };
}
