import { gatewayAddress } from '../../sandbox/cluster/layout.ts';
import { sleepScript } from '../../sandbox/images/push.ts';
import { workload } from './manifests.ts';
import { serve } from './servers.ts';

/** An image that serves its error ratio at /metrics, and whose /migrate and /smoke are scripts for Jobs. */
export function pushRelease(
  site,
  image,
  version,
  { errors = 0, migrate = 'true', smoke = 'true', labels = undefined } = {},
) {
  const files = { 'www/metrics': `shop_error_ratio ${errors}\n`, 'www/healthz': `ok ${version}`, migrate, smoke };
  return site.push(image, version, { files, labels, script: `httpd -p 8080 -h /www; ${sleepScript}` });
}

/** Stands for a database. Each Job tells it which step ran from which version, whatever Landfall reports. */
export async function jobLog(site) {
  const server = await serve((_request, response) => response.end());
  site.onClose(server.close);
  site.onClose(await site.sandbox.bridge(server.port));
  const command = (name) => {
    const tell = `wget -q -O /dev/null http://${gatewayAddress}:${server.port}/${name}/$(cat /version)`;
    return ['sh', '-c', `${tell}; . /${name}`];
  };
  return {
    runs: () => server.requests.map(({ url }) => url.slice(1).replace('/', ' ')),
    /** Runs the image's script of that name. */
    command,
    cronJob: (name, image, script = name) =>
      workload('CronJob', name, image, {
        main: { command: command(script), readinessProbe: undefined },
        suspend: true,
      }),
  };
}
