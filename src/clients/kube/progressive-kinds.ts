import type { AnalysisRun, ArgoRollout, Canary, Referrer } from '../../model/api/progressive.ts';
import { defineResource } from './builtin.ts';
import type { Resource } from './resource.ts';

const argo = 'argoproj.io/v1alpha1';

export const argoRollouts = defineResource<ArgoRollout>(argo, 'Rollout');
export const canaries = defineResource<Canary>('flagger.app/v1beta1', 'Canary', { plural: 'canaries' });

/** Keeps the plan, and the last measurement that failed. A run holds every other one too. */
function trimAnalysisRun({
  metadata: { name, namespace, uid, resourceVersion },
  spec,
  status,
}: AnalysisRun): AnalysisRun {
  const metrics = spec?.metrics?.map(({ name, count, interval, initialDelay }) => ({
    name,
    count,
    interval,
    initialDelay,
  }));
  const metricResults = status?.metricResults?.map(({ name, measurements = [] }) => {
    const { phase, value } = measurements.findLast((one) => one.phase === 'Failed') ?? {};
    return { name, measurements: phase ? [{ phase, value }] : [] };
  });
  return { metadata: { name, namespace, uid, resourceVersion }, spec: { metrics }, status: { metricResults } };
}

export const analysisRuns = defineResource<AnalysisRun>(argo, 'AnalysisRun', { trim: trimAnalysisRun });

/** Every Deployment of a namespace reads these, so nothing but a change of the reference may wake them. */
function referencesOf({ apiVersion, kind, plural }: Resource): Resource<Referrer> {
  const trim = ({ metadata: { name, namespace, uid, resourceVersion }, spec }: Referrer): Referrer => ({
    metadata: { name, namespace, uid, resourceVersion },
    spec: { workloadRef: spec?.workloadRef, targetRef: spec?.targetRef },
  });
  return defineResource(apiVersion, kind, { plural, trim });
}

export const rolloutReferences = referencesOf(argoRollouts);
export const canaryReferences = referencesOf(canaries);
