import { collectDefaultMetrics, Histogram } from 'prom-client';
import { version } from '../../base/version.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { counter, gauge } from '../../runtime/metrics.ts';
import { onRegistryRequest } from '../../runtime/registry-metrics.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { faultLabels, phaseLabels, podsByVerdict, secondsToRunning, stepLabels } from './tally.ts';

function measureProcess(runtime: Runtime): void {
  const { metrics, queues } = runtime;
  collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 100 });
  // These are gauges that are named like counters, which promtool refuses.
  for (const name of ['handles', 'requests', 'resources']) metrics.removeSingleMetric(`nodejs_active_${name}_total`);
  gauge(metrics, 'landfall_build_info', 'Always 1.', ['version'], () => [[{ version }, 1]]);
  gauge(metrics, 'landfall_queue_depth', 'Objects being worked on.', ['queue'], () =>
    [...queues].map(([queue, { depth }]) => [{ queue }, depth]),
  );
}

function measureRollouts(runtime: Runtime): void {
  const { metrics } = runtime;
  // Only the leader reports them, so that a sum over replicas counts each once.
  const statuses = async (): Promise<RolloutStatus[]> => {
    if (runtime.state !== 'running') return [];
    const { store } = await runtime.cache.informer(imageRollouts, runtime.namespace);
    return store.all().map(({ status = {} }) => status);
  };
  gauge(metrics, 'landfall_rollouts', 'ImageRollouts, by their latest attempt.', ['phase', 'reason'], async () =>
    (await statuses()).map((status) => [phaseLabels(status), 1]),
  );
  const faults = 'ImageRollouts whose Running or Resolved condition is false.';
  gauge(metrics, 'landfall_rollout_faults', faults, ['condition', 'reason'], async () =>
    (await statuses()).flatMap(faultLabels).map((labels) => [labels, 1]),
  );
  const steps = 'The before Jobs and the checks of the present attempts.';
  gauge(metrics, 'landfall_rollout_steps', steps, ['role', 'state'], async () =>
    (await statuses()).flatMap(stepLabels).map((labels) => [labels, 1]),
  );
  const withdrawn = 'ImageRollouts that run images whose proof is withdrawn, here or upstream.';
  gauge(metrics, 'landfall_proofs_withdrawn', withdrawn, [], async () => {
    const warned = (await statuses()).filter(({ warnings }) =>
      warnings?.some(({ reason }) => reason === 'ProofWithdrawn'),
    );
    return [[{}, warned.length]];
  });
  gauge(metrics, 'landfall_pods', 'Pods of targets, judged against what was written.', ['verdict'], async () => {
    const counts = podsByVerdict((await statuses()).flatMap(({ images = [] }) => images));
    return [...counts].map(([verdict, amount]) => [{ verdict }, amount]);
  });
}

function measureOutcomes({ metrics, outcomeObservers }: Runtime): void {
  const outcomes = counter(metrics, 'landfall_rollout_outcomes_total', 'Changes of outcome.', ['phase', 'reason']);
  const pushToRunning = new Histogram({
    name: 'landfall_push_to_running_seconds',
    help: 'From first seeing a digest to every pod running it, gates included.',
    buckets: [2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 21_600, 86_400],
    registers: [metrics],
  });
  outcomeObservers.push(({ status = {} }) => {
    outcomes.inc(phaseLabels(status));
    const seconds = secondsToRunning(status);
    if (seconds !== undefined) pushToRunning.observe(seconds);
  });
}

function measureRegistries(runtime: Runtime): void {
  const help = 'Requests to registries. Code 0 is no answer.';
  const requests = counter(runtime.metrics, 'landfall_registry_requests_total', help, ['registry', 'method', 'code']);
  const durations = new Histogram({
    name: 'landfall_registry_request_duration_seconds',
    help: 'How long registries take to answer.',
    labelNames: ['registry'],
    buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30],
    registers: [runtime.metrics],
  });
  onRegistryRequest(runtime, ({ registry, method, status, durationMs }) => {
    requests.inc({ registry, method, code: status });
    durations.observe({ registry }, durationMs / 1000);
  });
}

export function measure(runtime: Runtime): void {
  measureProcess(runtime);
  measureRollouts(runtime);
  measureOutcomes(runtime);
  measureRegistries(runtime);
}
