import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, until } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';

/** Where the API server passes a request on to a Service's pods, as the sandbox has no other way in. */
export const proxyPath = (site, service: string, path: string) =>
  `/api/v1/namespaces/${site.namespace}/services/${service}:8080/proxy${path}`;

export const service = (name: string) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { selector: { app: name }, ports: [{ port: 8080 }] },
});

/** A real Prometheus on loopback, which scrapes `/metrics` of these Services each second. Gives its address. */
export async function startPrometheus(site, services: string[]) {
  const { ports, token } = site.sandbox.layout;
  const scrapeConfigs = services.map((name) => ({
    job_name: name,
    scheme: 'https',
    metrics_path: proxyPath(site, name, '/metrics'),
    authorization: { credentials: token },
    tls_config: { insecure_skip_verify: true },
    static_configs: [{ targets: [`127.0.0.1:${ports.api}`] }],
  }));
  const config = join(site.folder, 'prometheus.yaml');
  writeFileSync(config, JSON.stringify({ global: { scrape_interval: '1s' }, scrape_configs: scrapeConfigs }));
  const listen = `127.0.0.1:${await freePort()}`;
  const flags = [`--config.file=${config}`, `--storage.tsdb.path=${join(site.folder, 'tsdb')}`];
  const server = spawn(toolPath('prometheus'), [...flags, `--web.listen-address=${listen}`], { stdio: 'ignore' });
  site.onClose(() => server.kill('SIGKILL'));
  await until('Prometheus', async () => (await fetch(`http://${listen}/-/ready`)).ok);
  return `http://${listen}`;
}
