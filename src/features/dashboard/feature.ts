import type { Feature } from '../../runtime/feature.ts';

/** The dashboard, on every replica. It reads what the controller may read already, and steers nothing. */
export const dashboardFeature: Feature = {
  rules: [],
  standby: true,

  async start(runtime) {
    const { uiAddress, uiHost } = runtime.flags;
    if (typeof uiAddress !== 'string') return;
    const { serveDashboard } = await import('./serve.ts');
    const { api, cache, services, namespace } = runtime;
    const { port, close } = await serveDashboard(
      { api, cache, services, namespace },
      { flag: '--ui-address', address: uiAddress, hosts: (uiHost as string[] | undefined) ?? [], readOnly: true },
    );
    runtime.onStop(close);
    services.log.info({ port }, 'serving the dashboard');
  },
};
