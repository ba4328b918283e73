import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { exec } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { registryProxy } from '../support/servers.ts';

const dashboard = JSON.parse(readFileSync('chart/files/grafana-dashboard.json', 'utf8'));
const queries = dashboard.panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));

realTest('metrics say what happened, name no object, and hold all that the alerts and graphs use', async ({ site }) => {
  const image = site.image('api:dev');
  await site.push(image, 'one');
  await site.create(deployment('api', image), deployment('web', image, { replicas: 0 }));
  const { output } = await site.controller({ args: ['--metrics-address', '127.0.0.1:0'] });
  const logged = output.stderr.trim().split('\n').map(JSON.parse);
  const { port } = logged.find(({ msg }) => msg === 'serving health and metrics');
  const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
  const answers = await Promise.all(['/healthz', '/readyz', '/'].map(get));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 404]);

  await site.create(imageRollout('api', image), imageRollout('web', site.image('api:absent')));
  const scrape = async () => (await get('/metrics')).text();
  const shows = (...lines: string[]) =>
    until('the metrics', async () => {
      const text = await scrape();
      expect(text.split('\n')).toEqual(expect.arrayContaining(lines));
      return text;
    });
  const metrics = await shows(
    'landfall_rollouts{phase="Verified",reason="Verified"} 1',
    'landfall_rollouts{phase="Blocked",reason="TagNotFound"} 1',
    'landfall_rollout_faults{condition="Resolved",reason="TagNotFound"} 1',
    'landfall_pods{verdict="Current"} 1',
    'landfall_pods{verdict="Stale"} 0',
    'landfall_push_to_running_seconds_count 1',
  );
  expect(Number(/^landfall_push_to_running_seconds_sum (.*)/m.exec(metrics)[1])).toBeGreaterThan(0);
  expect(metrics).toContain(`requests_total{registry="${site.sandbox.registries.open}",method="HEAD",code="200"}`);
  expect(metrics).not.toContain(site.namespace);
  await exec(toolPath('promtool'), ['check', 'metrics'], { input: metrics });
  const used = `${queries}${readFileSync('chart/files/alerts.yaml', 'utf8')}`.match(/\b(landfall|process)_\w+/g);
  expect(used.filter((name) => !new RegExp(`^${name}[{ ]`, 'm').test(metrics))).toEqual([]);

  await site.kubectl('delete', 'imagerollout', 'web');
  await until('its series to end', async () => !(await scrape()).includes('landfall_rollouts{phase="Blocked"'));

  await site.push(site.image('api:hotfix'), 'hotfix');
  await site.kubectl('set', 'image', 'deploy/api', `app=${site.image('api:hotfix')}`);
  await shows('landfall_pods{verdict="Stale"} 1', 'landfall_rollouts{phase="Waiting",reason="Overridden"} 1');

  await shows('landfall_queue_depth{queue="imagerollouts"} 0');
  const silent = await registryProxy(site);
  silent.fault = () => true;
  const unanswered = silent.image('api:dev');
  await site.create(deployment('slow', unanswered, { replicas: 0 }), imageRollout('slow', unanswered));
  await until('a request', () => silent.requests.length > 0);
  await shows('landfall_queue_depth{queue="imagerollouts"} 1');
});

test("Prometheus can parse each of the dashboard's queries", async ({ site }) => {
  const rules = queries.map((query, at) => ({ record: `q${at}`, expr: query.replaceAll('$__rate_interval', '5m') }));
  const file = join(site.folder, 'rules.json');
  writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  expect(await exec(toolPath('promtool'), ['check', 'rules', file])).toContain(`${queries.length} rules found`);
});
