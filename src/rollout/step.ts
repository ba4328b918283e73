import { setImmediate as nextTurn } from 'node:timers/promises';
import { uniqueBy } from '../base/collections.ts';
import { earliest, parseDuration, second } from '../base/duration.ts';
import { ifAvailable, type Problem, Refusal } from '../base/problem.ts';
import { lookupFor } from '../clients/lookups.ts';
import type { Poll } from '../clients/registry/lookup.ts';
import { isTrue } from '../model/api/objects.ts';
import type { ImageStatus, RolloutStatus } from '../model/api/rollout-status.ts';
import type { Observation } from '../ports/target.ts';
import { type Findings, summarise } from './conditions.ts';
import { isBeingVerified, report } from './history.ts';
import { advance, refuse } from './next-move.ts';
import type { Pass, Ports, RolloutRequest } from './ports.ts';
import { isPassingFault } from './steps/prepare.ts';
import { survey } from './steps/survey.ts';

export interface StepResult {
  state: RolloutStatus;
  /** When to step again, if nothing that was read changes first. */
  wakeAt: number;
  /** Set when a step would change nothing before `dueAt`, so long as these answers and all that was read stay. */
  settled?: { polls: Poll[]; dueAt?: number };
}

export function intervalOf({ spec }: RolloutRequest): number {
  return Math.max(second, parseDuration(spec.interval ?? '1m'));
}

function beginPass(
  request: RolloutRequest,
  ports: Ports,
  observation: Observation,
  shared: Pick<Pass, 'state' | 'now' | 'wakeAt' | 'warn'>,
  polls: Poll[],
): Pass {
  const { state } = shared;
  const { cluster, workloads } = observation;
  const pods = workloads.map(({ namespace, template }) => ({ cluster, namespace, identity: template.spec }));
  const maxAgeMs = request.deadline ? Number.POSITIVE_INFINITY : intervalOf(request);
  const home = { cluster: ports.cluster, namespace: request.namespace };
  return {
    ...shared,
    request,
    ports,
    observation,
    setAside: [],
    lookup: ({ credentials }) => lookupFor(ports.services, { home, credentials, pods, maxAgeMs, polls }),
    imageStatus(name): ImageStatus {
      const known = state.images?.find((image) => image.name === name);
      if (known) return known;
      const image = { name };
      state.images = [...(state.images ?? []), image];
      return image;
    },
  };
}

/** Reports a refusal that came from outside the stages: a missing target, or a missing right. */
export function refusedState(state: RolloutStatus, now: number, problem: Problem): void {
  const wasWritten = isBeingVerified(state.attempt) && state.attempt.writtenAt !== undefined;
  if (wasWritten || state.attempt?.writing) report(state, 'Unconfirmed', problem);
  else refuse({ state, now }, 'unobserved', problem);
}

/**
 * The core. It never sleeps and knows no resource: a driver stores the state, and calls again at `wakeAt` or when
 * something that was read changes. A passing fault of the API server is thrown, and changes nothing.
 */
export async function step(
  request: RolloutRequest,
  before: RolloutStatus,
  open: Ports | Promise<Ports>,
): Promise<StepResult> {
  const state = structuredClone(before);
  const findings: Findings = {};
  const warnings: Problem[] = [];
  const polls: Poll[] = [];
  let isLocal = false;
  let now = Date.now();
  let wake: number | undefined;
  const finish = (): RolloutStatus => {
    const all = uniqueBy([...(state.attempt?.warnings ?? []), ...warnings], ({ cause }) => cause);
    state.warnings = all.length > 0 ? all : undefined;
    summarise(state, findings, request.generation, now);
    return state;
  };
  try {
    const given = await open;
    const ports: Ports = { ...given, save: () => given.save(structuredClone(finish())) };
    const observation = await ports.target.observe(ports.cluster);
    now = ports.now();
    const wakeAt = (time: number): void => {
      wake = earliest(wake, time);
    };
    const warn = (problem: Problem): void => void warnings.push(problem);
    const pass = beginPass(request, ports, observation, { state, now, wakeAt, warn }, polls);
    isLocal = observation.cluster.api === ports.cluster.api;
    await advance(pass, findings);
    // Passes that waited for one answer go on one by one, so that each one's garbage dies young.
    await nextTurn();
    const changes = state.applied?.changes ?? (state.attempt?.stage === 'verify' ? state.attempt.changes : undefined);
    if (changes && !observation.unobservable) findings.survey = await ifAvailable(survey(pass, changes));
  } catch (error) {
    if (!(error instanceof Refusal) || isPassingFault(error)) throw error;
    refusedState(state, now, error.problem);
  }
  // Secrets are not watched, so a rollout that waits for one must look again.
  const fallback = state.phase === 'Blocked' ? Math.min(intervalOf(request), 10 * second) : 2 * intervalOf(request);
  const wakeAt = Math.min(wake ?? Number.POSITIVE_INFINITY, now + fallback, ...polls.map(({ staleAt }) => staleAt));
  const { conditions } = finish();
  const isWell = ['Ready', 'Running', 'Resolved'].every((type) => isTrue(conditions, type));
  return { state, wakeAt, settled: isLocal && isWell && polls.length > 0 ? { polls, dueAt: wake } : undefined };
}
