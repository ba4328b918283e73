import { fingerprint, sameJson } from '../../../src/base/json.ts';
import { ownedBy } from './stand-in.ts';

/**
 * Acts as Argo Rollouts does for a plain canary, a blue-green update and a `workloadRef`. An analysis asks its web
 * metric once, and passes under 1.
 */

export const apiVersion = 'argoproj.io/v1alpha1';
export const rolloutKind = `${apiVersion}/Rollout`;
const hashLabel = 'rollouts-pod-template-hash';

const secondsSince = (time: string) => (Date.now() - Date.parse(time)) / 1000;
const timestamp = () => new Date().toISOString().replace(/\.\d+/, '');

/** Gives the number of Ready pods of each revision. */
async function scale(site, rollout, template, wanted: Record<string, number>, current: string) {
  const sets = (await site.list('ReplicaSet')).filter(
    (set) => set.metadata.ownerReferences[0].uid === rollout.metadata.uid,
  );
  const hashOf = (set) => set.spec.selector.matchLabels[hashLabel];
  if (!sets.some((set) => hashOf(set) === current)) {
    const labels = { ...template.metadata.labels, [hashLabel]: current };
    const metadata = { name: `${rollout.metadata.name}-${current}`, labels, ownerReferences: ownedBy(rollout) };
    const spec = {
      replicas: wanted[current],
      selector: { matchLabels: labels },
      template: { ...template, metadata: { labels } },
    };
    await site.create({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata, spec });
  }
  for (const set of sets) {
    const replicas = wanted[hashOf(set)] ?? 0;
    if (set.spec.replicas !== replicas) await site.patch('ReplicaSet', set.metadata.name, { spec: { replicas } });
  }
  return Object.fromEntries(sets.map((set) => [hashOf(set), set.status.readyReplicas ?? 0]));
}

async function analyse(site, rollout, { templates: [{ templateName }] }) {
  const { metrics } = (await site.get(`${apiVersion}/AnalysisTemplate`, templateName)).spec;
  const [{ name: metric, provider }] = metrics;
  const { errors } = await (await fetch(provider.web.url)).json();
  const [name, phase] = [`${rollout.metadata.name}-${Date.now()}`, errors < 1 ? 'Successful' : 'Failed'];
  const metricResults = [{ name: metric, phase, measurements: [{ phase, value: String(errors) }] }];
  const run = {
    apiVersion,
    kind: 'AnalysisRun',
    metadata: { name },
    spec: { metrics },
    status: { phase, metricResults },
  };
  await site.create(run);
  await site.patch(`${apiVersion}/AnalysisRun`, name, { status: run.status }, 'status').catch(() => undefined);
  return { name, status: phase, message: `Metric "${metric}" assessed Failed due to failed (1) > failureLimit (0)` };
}

/** Says whether the pause is over. Promoting takes its condition away. */
function pause(status, reason: string, seconds: number | undefined) {
  const [paused] = status.pauseConditions ?? [];
  const isOver = paused
    ? secondsSince(paused.startTime) >= (seconds ?? Number.POSITIVE_INFINITY)
    : status.controllerPause;
  const pauseConditions = isOver ? null : [paused ?? { reason, startTime: timestamp() }];
  Object.assign(status, { pauseConditions, controllerPause: !isOver });
  return isOver;
}

/** Takes one step, if the pods are as the last one asked. Gives why it aborts, if it does. */
async function advance(site, rollout, status) {
  const { canary, blueGreen } = rollout.spec.strategy;
  const step = canary?.steps?.[status.currentStepIndex];
  if (step?.analysis) {
    const run = await analyse(site, rollout, step.analysis);
    status.canary = { currentStepAnalysisRunStatus: run.status === 'Failed' ? run : null };
    if (run.status === 'Failed') return `Step-based analysis phase error/failed: ${run.message}`;
  }
  if (step?.pause && !pause(status, 'CanaryPauseStep', step.pause.duration && Number.parseInt(step.pause.duration, 10)))
    return;
  if (blueGreen?.autoPromotionEnabled === false && status.stableRS && !pause(status, 'BlueGreenPause', undefined))
    return;
  if (step) status.currentStepIndex++;
  else status.stableRS = status.currentPodHash;
}

function wantedPods({ spec: { replicas, strategy } }, { stableRS, currentPodHash, currentStepIndex, abort }) {
  if (!stableRS || stableRS === currentPodHash) return { [currentPodHash]: replicas };
  const steps = strategy.canary?.steps ?? [];
  const weight = steps[currentStepIndex]
    ? (steps.slice(0, currentStepIndex + 1).findLast((step) => step.setWeight)?.setWeight ?? 0)
    : 100;
  return { [stableRS]: replicas, [currentPodHash]: abort ? 0 : Math.ceil((replicas * weight) / 100) };
}

function withPhase(status, isReady: boolean, why: string | undefined) {
  const aborted = status.abort && status.conditions?.find(({ reason }) => reason === 'RolloutAborted');
  const times = { type: 'Progressing', status: 'False', lastUpdateTime: timestamp(), lastTransitionTime: timestamp() };
  const message = ['Rollout aborted update to revision 2', why ?? []].flat().join(': ');
  if (status.abort) {
    const conditions = [aborted || { ...times, reason: 'RolloutAborted', message }];
    return {
      ...status,
      conditions,
      phase: 'Degraded',
      currentStepIndex: 0,
      pauseConditions: null,
      controllerPause: false,
    };
  }
  const isDone = isReady && status.stableRS === status.currentPodHash;
  return { ...status, conditions: null, phase: status.pauseConditions ? 'Paused' : isDone ? 'Healthy' : 'Progressing' };
}

export async function reconcileRollout(site, rollout) {
  const { metadata, spec, status: before = {} } = rollout;
  const referred = spec.workloadRef && (await site.get('Deployment', spec.workloadRef.name));
  const { template } = (referred ?? rollout).spec;
  const hash = fingerprint(template, 10).toLowerCase();
  const status = { ...before, currentPodHash: hash, observedGeneration: String(metadata.generation) };
  if (referred) status.workloadObservedGeneration = String(referred.metadata.generation);
  if (hash !== before.currentPodHash) {
    const skipped = !before.stableRS || before.stableRS === hash ? spec.strategy.canary?.steps?.length : 0;
    Object.assign(status, {
      currentStepIndex: skipped ?? 0,
      abort: false,
      pauseConditions: null,
      controllerPause: false,
    });
  }
  if (!status.abort) status.canary = null;
  const wanted = wantedPods(rollout, status);
  // The revision before stays for as long as a test lasts.
  const kept = spec.strategy.blueGreen && metadata.annotations?.previous;
  const ready = await scale(site, rollout, template, { ...(kept && { [kept]: spec.replicas }), ...wanted }, hash);
  const isReady = (ready[hash] ?? -1) >= wanted[hash];
  const why = isReady && !status.abort && status.stableRS !== hash ? await advance(site, rollout, status) : undefined;
  if (why) status.abort = true;
  const active = spec.strategy.blueGreen?.activeService;
  if (active && status.stableRS !== before.stableRS) {
    await site.patch('Service', active, { spec: { selector: { [hashLabel]: hash } } });
    status.blueGreen = { activeSelector: hash };
    const annotations = { previous: before.stableRS };
    metadata.resourceVersion = (
      await site.patch(rolloutKind, metadata.name, { metadata: { annotations } })
    ).metadata.resourceVersion;
  }
  const next = withPhase(status, isReady, why);
  if (Object.entries(next).every(([key, value]) => sameJson(value ?? null, before[key] ?? null))) return;
  await site.patch(
    rolloutKind,
    metadata.name,
    { metadata: { resourceVersion: metadata.resourceVersion }, status: next },
    'status',
  );
}
