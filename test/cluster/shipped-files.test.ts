import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { exec } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { buildProgram } from '../../src/cli/program.ts';
import { rulesFor, switchNames } from '../../src/controller/features.ts';
import { renderChart } from '../support/helm.ts';

const program = await buildProgram();

test('every generated file is current', async () => {
  await expect(exec('npm', ['run', '-s', 'docs', '--', '--check'])).resolves.toBe('');
});

test('actionlint accepts the workflows', async () => {
  const workflows = ['ci', 'executables', 'release'].map((name) => `.github/workflows/${name}.yaml`);
  await expect(exec(toolPath('actionlint'), workflows)).resolves.toBe('');
});

test('each alert fires for its fault, and none for a healthy controller', async () => {
  expect(await exec(toolPath('promtool'), ['check', 'rules', 'chart/files/alerts.yaml'])).toContain('SUCCESS');
  expect(await exec(toolPath('promtool'), ['test', 'rules', 'test/fixtures/alerts.test.yaml'])).toContain('SUCCESS');
});

const flatten = (rules) =>
  rules.flatMap(({ apiGroups, resources, verbs, resourceNames = [] }) =>
    resources.flatMap((resource) =>
      verbs.map((verb) => [verb, resource, ...apiGroups, ...resourceNames].join(' ').trim()),
    ),
  );

/** What an account may do, by namespace; `*` is the whole cluster. */
function rightsOf(objects, account = 'landfall') {
  const rights = {};
  for (const { subjects, roleRef, metadata } of objects) {
    if (subjects?.[0].name !== account) continue;
    const { rules } = objects.find((role) => role.kind === roleRef.kind && role.metadata.name === roleRef.name);
    const where = metadata.namespace ?? '*';
    rights[where] = [...(rights[where] ?? []), ...flatten(rules)];
  }
  return rights;
}

const switches = [
  {},
  ...switchNames('enable').map((name) => ({ enable: [name] })),
  ...switchNames('compat').map((name) => ({ compat: [name] })),
];

test.for(switches)("with %j the chart grants the features' rights, and no more", async (chosen) => {
  const values = chosen.enable?.[0] === 'agent' ? { agent: { enabled: true, namespaces: ['shop'] } } : chosen;
  const granted = Object.values(rightsOf(await renderChart(values))).flat();
  expect(new Set(granted)).toEqual(new Set(flatten(rulesFor(chosen))));
});

test('by default nothing optional is installed, and no Secret can be listed', async () => {
  const objects = await renderChart();
  expect(objects.map(({ kind }) => kind)).not.toContain('DaemonSet');
  const rights = rightsOf(objects);
  expect(rights['*'].filter((right) => /secrets| leases|managedapp|nodeimage|kruise/.test(right))).toEqual([
    'get secrets',
  ]);
  expect(rights.home).toContain('update leases coordination.k8s.io');
});

test("a freeze reader may list the freezes in the controller's namespace, and no more", async () => {
  const freezeReaders = [{ kind: 'Group', name: 'ci' }];
  const objects = await renderChart({ watchNamespace: 'shop', rbac: { freezeReaders } });
  expect(rightsOf(objects, 'ci')).toEqual({ home: ['list rolloutfreezes landfall.dev'] });
});

test('with one namespace, the cluster is only read, or not touched at all', async () => {
  const rights = rightsOf(await renderChart({ watchNamespace: 'shop' }));
  expect(rights.shop).toContain('get secrets');
  expect(rights['*'].filter((right) => !/^(get|list|watch) (nodes|namespaces|\w+classes)\b/.test(right))).toEqual([]);
  const confined = await renderChart({
    watchNamespace: 'shop',
    rbac: { clusterScoped: false },
    crds: { install: false },
  });
  expect(confined.filter(({ metadata }) => !metadata.namespace)).toEqual([]);
});

test("Argo CD's Secrets can be listed in its namespace alone", async () => {
  const rights = rightsOf(await renderChart({ compat: ['image-updater'], config: { argocd: { namespace: 'cd' } } }));
  expect(Object.keys(rights).filter((where) => rights[where].includes('list secrets'))).toEqual(['cd']);
});

test('the controller takes the flags that the values make, and the Service has their ports', async () => {
  const objects = await renderChart({
    ...{ watchNamespace: 'argocd', compat: ['image-updater'], maxConcurrentRollouts: 5 },
    agent: { enabled: true, namespaces: ['argocd'] },
    dashboard: { enabled: true, service: true, hosts: ['landfall.example.com'] },
    imageUpdater: { namespace: 'old', selector: 'team in (a, b)', requireUseAnnotations: true, webhookPort: 9000 },
  });
  const [controller, service] = ['Deployment', 'Service'].map((wanted) => objects.find(({ kind }) => kind === wanted));
  const [{ args, ports }] = controller.spec.template.spec.containers;
  const command = program.commands.find((one) => one.name() === args[0]);
  expect(command.parseOptions(args.slice(1))).toEqual({ operands: [], unknown: [] });
  expect(command.opts()).toMatchObject({
    ...{ uiAddress: ':7428', uiHost: expect.arrayContaining(['landfall.example.com', 'landfall.home.svc']) },
    ...{ selector: 'team in (a, b)', imageUpdaterNamespace: 'old', enableWebhook: 'true', webhookPort: '9000' },
  });
  const served = service.spec.ports.map(
    ({ targetPort }) => ports.find(({ name }) => name === targetPort).containerPort,
  );
  expect(served).toEqual([8080, 9000, 7428]);
  // A standby finds the leader's pod.
  expect(rightsOf(objects).home).toContain('get pods');
});

test('the monitoring objects select the controller and carry the shipped files', async () => {
  const enabled = { enabled: true, labels: { release: 'prometheus' } };
  const metrics = { serviceMonitor: enabled, alerts: enabled, grafanaDashboard: { enabled: true } };
  const objects = await renderChart({ metrics });
  const [monitor, service, rule] = ['ServiceMonitor', 'Service', 'PrometheusRule'].map((wanted) =>
    objects.find(({ kind }) => kind === wanted),
  );
  expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  expect(service.spec.ports.map(({ name }) => name)).toContain(monitor.spec.endpoints[0].port);
  expect([monitor, rule].map(({ metadata }) => metadata.labels.release)).toEqual(['prometheus', 'prometheus']);
  expect(rule.spec).toEqual(parse(readFileSync('chart/files/alerts.yaml', 'utf8')));
  const { data } = objects.find(({ metadata }) => metadata.labels?.grafana_dashboard);
  expect(JSON.parse(data['landfall.json']).title).toBe('Landfall');
});

test('values replace single fields of a security context, and place the agent', async () => {
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } };
  const seLinuxOptions = { type: 'spc_t' };
  const objects = await renderChart({
    securityContext: { readOnlyRootFilesystem: false },
    podSecurityContext: { fsGroup: 1000 },
    agent: {
      enabled: true,
      namespaces: ['shop'],
      affinity,
      podSecurityContext: { seLinuxOptions },
      securityContext: { privileged: true },
    },
  });
  const [controller, agent] = ['Deployment', 'DaemonSet'].map(
    (wanted) => objects.find(({ kind }) => kind === wanted).spec.template.spec,
  );
  const [seccompProfile, capabilities] = [{ type: 'RuntimeDefault' }, { drop: ['ALL'] }];
  expect([controller.securityContext, controller.containers[0].securityContext, controller.affinity]).toEqual([
    { runAsNonRoot: true, seccompProfile, fsGroup: 1000 },
    { allowPrivilegeEscalation: false, readOnlyRootFilesystem: false, capabilities },
    undefined,
  ]);
  expect([agent.securityContext, agent.containers[0].securityContext, agent.affinity]).toEqual([
    { runAsUser: 0, seccompProfile, seLinuxOptions },
    { privileged: true, readOnlyRootFilesystem: true, capabilities },
    affinity,
  ]);
});

test.for([
  [{ image: {} }, /Set image.repository/],
  [{ replica: 3 }, /replica/],
  [{ enable: ['heel'] }, /enable/],
  [{ config: { allowAdresses: [] } }, /allowAdresses/],
  [{ agent: { enabled: true } }, /Set agent.namespaces/],
  [{ dashboard: { service: true } }, /need dashboard.enabled/],
  [{ imageUpdater: { selector: 'a=b' } }, /need compat/],
  [{ watchNamespace: 'shop', rbac: { clusterScoped: false }, enable: ['apps'] }, /apps works with kinds that have no/],
])('the values %j are refused', async ([values, message]) => {
  await expect(renderChart(values)).rejects.toThrow(message);
});

const toLua = (value) =>
  typeof value === 'object'
    ? `{${Object.entries(value).map(([key, item]) => `${Array.isArray(value) ? '' : `${key}=`}${toLua(item)}`)}}`
    : JSON.stringify(value);

const statusWith = (phase, conditions, observedGeneration = 2) => ({
  status: {
    phase,
    observedGeneration,
    conditions: Object.entries(conditions).map(([type, status]) => ({ type, status })),
  },
});

test.for([
  ['it has no status', {}, 'Progressing'],
  ['its status is of an older spec', statusWith('Verified', { Running: 'True' }, 1), 'Progressing'],
  ['it runs', statusWith('Verified', { Ready: 'True', Running: 'True' }), 'Healthy'],
  ['a newer image is refused', statusWith('Blocked', { Ready: 'False', Running: 'True', Stalled: 'True' }), 'Healthy'],
  ['pods broke after it was verified', statusWith('Verified', { Ready: 'True', Running: 'False' }), 'Degraded'],
  ['pods are being replaced', statusWith('Progressing', { Running: 'False' }), 'Progressing'],
  ['its first attempt is refused', statusWith('Blocked', { Running: 'Unknown', Stalled: 'True' }), 'Degraded'],
  ['its first attempt awaits approval', statusWith('Waiting', { Running: 'Unknown' }), 'Suspended'],
  ['a pull has finished', statusWith('Succeeded', { Ready: 'True' }), 'Healthy'],
  ['a pull has failed', statusWith('Failed', { Ready: 'False', Stalled: 'True' }), 'Degraded'],
])('the Argo CD health check, when %s', async ([, object, health]) => {
  const { data } = parse(readFileSync('deploy/argocd/health-patch.yaml', 'utf8'));
  const script = data['resource.customizations.health.landfall.dev_ImageRollout'];
  // Argo CD opens few of Lua's libraries.
  const globals = `{ipairs = ipairs, obj = ${toLua({ metadata: { generation: 2 }, ...object })}}`;
  const input = `io.write(setfenv(function() ${script} end, ${globals})().status)`;
  expect(await exec(toolPath('lua5.1'), ['-'], { input })).toBe(health);
});
