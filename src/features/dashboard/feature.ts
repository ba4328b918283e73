import { commaSeparated } from '../../base/flags.ts';
import type { Feature } from '../../runtime/feature.ts';

/** The dashboard, on every replica. It reads what the controller may read already, and steers nothing. */
export const dashboardFeature = {
  addFlags: (command) =>
    command
      .option('--ui-address <address>', 'serve the dashboard, read-only and with no login, at HOST:PORT or :PORT')
      .option('--ui-host <names>', 'names that it may be reached by, besides localhost and addresses', commaSeparated),

  async serve(runtime, { uiAddress, uiHost = [] }) {
    if (uiAddress === undefined) return;
    const { serveDashboard } = await import('./serve.ts');
    const options = { flag: '--ui-address', address: uiAddress, hosts: uiHost, readOnly: true };
    const { port, close } = await serveDashboard(runtime, options);
    runtime.onStop(close);
    runtime.services.log.info({ port }, 'serving the dashboard');
  },
} satisfies Feature<{ uiAddress?: string; uiHost?: string[] }>;
