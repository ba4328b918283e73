import { Counter, collectDefaultMetrics, Gauge, Histogram, type Registry } from 'prom-client';
import { version } from '../../base/version.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { onRegistryRequest } from '../../runtime/registry-metrics.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { faultLabels, phaseLabels, podsByVerdict, secondsToRunning } from './tally.ts';

type Sample = [labels: Record<string, string>, amount: number];

/** Worked out at each scrape, so that a series ends with its cause. Samples with the same labels add up. */
function gauge(
  registry: Registry,
  { name, help, labelNames = [] }: { name: string; help: string; labelNames?: string[] },
  samples: () => Sample[] | Promise<Sample[]>,
): void {
  new Gauge({
    name,
    help,
    labelNames,
    registers: [registry],
    async collect() {
      const current = await samples();
      this.reset();
      for (const [labels, amount] of current) this.inc(labels, amount);
    },
  });
}

function measureProcess(runtime: Runtime): void {
  const { metrics, queues } = runtime;
  collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 100 });
  // These are gauges that are named like counters, which promtool refuses.
  for (const name of ['handles', 'requests', 'resources']) metrics.removeSingleMetric(`nodejs_active_${name}_total`);
  gauge(metrics, { name: 'landfall_build_info', help: 'Always 1.', labelNames: ['version'] }, () => [[{ version }, 1]]);
  gauge(metrics, { name: 'landfall_queue_depth', help: 'Objects being worked on.', labelNames: ['queue'] }, () =>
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
  gauge(
    metrics,
    { name: 'landfall_rollouts', help: 'ImageRollouts, by their latest attempt.', labelNames: ['phase', 'reason'] },
    async () => (await statuses()).map((status) => [phaseLabels(status), 1]),
  );
  gauge(
    metrics,
    {
      name: 'landfall_rollout_faults',
      help: 'ImageRollouts whose Running or Resolved condition is false.',
      labelNames: ['condition', 'reason'],
    },
    async () => (await statuses()).flatMap(faultLabels).map((labels) => [labels, 1]),
  );
  gauge(
    metrics,
    { name: 'landfall_pods', help: 'Pods of targets, judged against what was written.', labelNames: ['verdict'] },
    async () => {
      const counts = podsByVerdict((await statuses()).flatMap(({ images = [] }) => images));
      return [...counts].map(([verdict, amount]) => [{ verdict }, amount]);
    },
  );
}

function measureOutcomes({ metrics, outcomeObservers }: Runtime): void {
  const outcomes = new Counter({
    name: 'landfall_rollout_outcomes_total',
    help: 'Changes of outcome.',
    labelNames: ['phase', 'reason'],
    registers: [metrics],
  });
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
  const requests = new Counter({
    name: 'landfall_registry_requests_total',
    help: 'Requests to registries. Code 0 is no answer.',
    labelNames: ['registry', 'method', 'code'],
    registers: [runtime.metrics],
  });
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
