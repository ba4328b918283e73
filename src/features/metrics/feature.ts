import type { Feature } from '../../runtime/feature.ts';

interface OperationsFlags {
  metricsAddress?: string;
  /** Image Updater has its probes at an address of their own. */
  healthAddress?: string;
}

/** Health and metrics, on every replica. Without `--metrics-address` it opens no port and measures nothing. */
export const operationsFeature = {
  addFlags: (command) =>
    command.option('--metrics-address <address>', 'serve /metrics, /healthz and /readyz at HOST:PORT or :PORT'),
  async serve(runtime, { metricsAddress, healthAddress }) {
    if (metricsAddress === undefined && healthAddress === undefined) return;
    await (await import('./serve.ts')).serveOperations(runtime, metricsAddress, healthAddress);
  },
} satisfies Feature<OperationsFlags>;
