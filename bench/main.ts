import { availableParallelism, cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';

interface Benchmark {
  load(): Promise<{ run(scale: number): Promise<void> }>;
  /** Its work has a size, so it is measured at a tenth of it too. */
  scales?: boolean;
}

const benchmarks: Record<string, Benchmark> = {
  'start-up': { load: () => import('./start-up.ts') },
  executable: { load: () => import('./executable.ts') },
  rollout: { load: () => import('./rollout.ts') },
  webhook: { load: () => import('./webhook.ts') },
  promotion: { load: () => import('./promotion.ts') },
  flux: { load: () => import('./flux.ts') },
  check: { load: () => import('./check.ts'), scales: true },
  idle: { load: () => import('./idle.ts'), scales: true },
  follow: { load: () => import('./follow.ts'), scales: true },
  'fan-out': { load: () => import('./fan-out.ts'), scales: true },
  semver: { load: () => import('./semver.ts'), scales: true },
  git: { load: () => import('./git.ts'), scales: true },
  render: { load: () => import('./render.ts'), scales: true },
  'set-image': { load: () => import('./set-image.ts') },
  'pre-pull': { load: () => import('./pre-pull.ts') },
  'agent-fleet': { load: () => import('./agent-fleet.ts'), scales: true },
  'agent-memory': { load: () => import('./agent-memory.ts') },
  tenants: { load: () => import('./tenants.ts') },
  peer: { load: () => import('./peer.ts'), scales: true },
};

const { values, positionals } = parseArgs({ options: { scale: { type: 'string' } }, allowPositionals: true });
const names = Object.keys(benchmarks);
if (positionals.some((name) => !names.includes(name)) || !(Number(values.scale ?? 1) > 0)) {
  console.error(`Usage: npm run bench -- [--scale 0.1] [${names.join(' | ')}]...`);
  process.exit(2);
}

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, ${memory}, Node ${process.versions.node}\n`);
console.log('| Work | Measured | Ratio | Target | |\n| --- | --- | --- | --- | --- |');
for (const [name, { load, scales }] of Object.entries(benchmarks)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  const { run } = await load();
  for (const scale of values.scale ? [Number(values.scale)] : scales ? [0.1, 1] : [1]) await run(scale);
}
