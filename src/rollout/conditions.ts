import { groupBy } from '../base/collections.ts';
import { type ConditionFact, conditionsFrom } from '../model/api/conditions.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import { conditionOf } from '../model/api/objects.ts';
import type { PodReport, RolloutStatus } from '../model/api/rollout-status.ts';
import { assess, type ChangedContainer, type Survey } from '../model/diagnose/rollout.ts';
import { judgeContainer, type Verdict, verdicts } from '../model/diagnose/verdict.ts';
import { isReady } from '../model/diagnose/workload.ts';
import { splitReference } from '../model/image/reference.ts';

const mostPods = 30;

export interface Findings {
  /** Of what was last written; absent when nothing was, or when it cannot be seen. */
  survey?: Survey;
  /** `undefined` when this pass did not resolve. */
  resolved?: true | StoredProblem;
}

const rank = ({ verdict }: PodReport): number => verdicts.indexOf(verdict as Verdict);

function podReports(containers: ChangedContainer[]): PodReport[] {
  const reports = containers.flatMap((facts) => {
    const judged = judgeContainer(facts).pods;
    return facts.sightings.map(({ pod, id }, position): PodReport => {
      const verdict =
        judged[position] === 'Current' && !isReady(pod) ? 'Progressing' : (judged[position] ?? 'Unconfirmed');
      return { name: pod.metadata.name, node: pod.spec.nodeName, digest: id?.digest, verdict };
    });
  });
  // A pod with the image in two containers is as good as the worse of them.
  const worstFirst = reports.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  return [...groupBy(worstFirst, ({ name }) => name).values()].map(([worst]) => worst);
}

function runningFact(survey: Survey | undefined): ConditionFact {
  const type = 'Running';
  if (!survey) return { type, holds: undefined, reason: 'NotObserved' };
  const assessment = assess(survey);
  if (assessment.state === 'steady') return { type, holds: true, reason: 'Current' };
  if (assessment.state === 'noPods') return { type, holds: true, reason: 'NoPods' };
  const { reason, cause } = assessment.state === 'obstructed' ? assessment.obstacle.problem : assessment.problem;
  return { type, holds: assessment.state === 'obstructed' ? false : undefined, reason, message: cause };
}

function resolvedFact({ conditions }: RolloutStatus, resolved: Findings['resolved']): ConditionFact {
  const type = 'Resolved';
  if (resolved === true) return { type, holds: true, reason: 'Resolved' };
  if (resolved) return { type, holds: false, reason: resolved.reason, message: `${resolved.cause} ${resolved.fix}` };
  const { status = 'Unknown', reason = 'NotResolved', message } = conditionOf(conditions, type) ?? {};
  return { type, holds: status === 'Unknown' ? undefined : status === 'True', reason, message };
}

/** `api:1.4@5c1f0e2a` */
function shortImage(image: string, digest: string | undefined): string {
  const { name, tag } = splitReference(image);
  return `${name.split('/').at(-1)}${tag ? `:${tag}` : ''}${digest ? `@${digest.split(':')[1]?.slice(0, 8)}` : ''}`;
}

/** Fills in all that is derived: each image's pods, the columns and the conditions. */
export function summarise(
  state: RolloutStatus,
  { survey, resolved }: Findings,
  generation: number | undefined,
  now: number,
): void {
  const current = (pods: PodReport[]): number => pods.filter(({ verdict }) => verdict === 'Current').length;
  for (const image of state.images ?? []) {
    const pods = survey && podReports(survey.containers.filter(({ change }) => change.name === image.name));
    Object.assign(image, {
      pods: pods?.slice(0, mostPods),
      podCount: pods?.length,
      currentCount: pods && current(pods),
    });
  }
  const all = survey && podReports(survey.containers);
  // After a rollback the pods are counted against the earlier image, so that is the one to show beside them.
  const shown = (state.images ?? [])
    .flatMap(({ wanted, written }) => (state.phase === 'RolledBack' ? written : wanted) ?? [])
    .map(({ image, digest }) => shortImage(image, digest));
  state.summary = {
    image: shown.length > 1 ? `${shown[0]} +${shown.length - 1}` : shown[0],
    pods: all && `${current(all)}/${all.length}`,
  };
  const { phase = 'Progressing' } = state;
  const why = { reason: state.reason ?? phase, message: state.cause };
  const when = (type: string, ...phases: string[]): ConditionFact =>
    phases.includes(phase) ? { type, holds: true, ...why } : { type, holds: false, reason: phase };
  const facts = [
    { type: 'Ready', holds: phase === 'Verified' || phase === 'NoPods', ...why },
    when('Reconciling', 'Progressing', 'Waiting'),
    when('Stalled', 'Blocked', 'Failed', 'RolledBack', 'Unconfirmed'),
    runningFact(survey),
    resolvedFact(state, resolved),
  ];
  state.observedGeneration = generation;
  state.conditions = conditionsFrom(facts, state.conditions, generation, now);
}
