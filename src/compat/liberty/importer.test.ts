import { expect, test } from 'vitest';
import { libertyApplication } from '../../../test/support/operators/liberty.ts';
import { libertyImporter } from './importer.ts';

function imported(spec, version = 'v1beta2', reconciled?: string) {
  const application = libertyApplication('shop', { applicationImage: 'shop:1', ...spec }, version);
  const { objects, dropped } = libertyImporter.convert({ ...application, status: { versions: { reconciled } } }, []);
  return { spec: objects[0].spec, dropped: dropped.map(({ field }) => field) };
}

const route = { host: 'shop.example.com', path: '/shop' };

test.each([
  {
    given: { pullPolicy: 'Always', expose: true, route },
    spec: { version: { imagePullPolicy: 'Always' }, expose: route },
  },
  {
    given: { pullSecret: 'a, b', replicas: 0 },
    spec: { imagePullSecrets: [{ name: 'a' }, { name: 'b' }], replicas: 0 },
  },
  { given: { serviceAccountName: 'old' }, spec: { serviceAccountName: 'old' } },
  { given: { serviceAccountName: 'old', serviceAccount: {} }, spec: {}, dropped: ['spec.serviceAccountName'] },
  { given: { route }, spec: {}, dropped: ['spec.route'] },
  { given: { route: null, createKnativeService: false }, spec: {} },
  {
    given: {
      statefulSet: {},
      autoscaling: { maxReplicas: 3 },
      replicas: 2,
      service: { annotations: {} },
      expose: true,
      route: { pathType: 'Exact' },
    },
    spec: { expose: {} },
    dropped: ['spec.statefulSet', 'spec.autoscaling', 'spec.service.annotations', 'spec.route.pathType'],
  },
  {
    version: 'v1',
    given: {},
    spec: { service: { port: 9443 }, restricted: true },
    dropped: ['spec.manageTLS', 'spec.networkPolicy'],
  },
  {
    version: 'v1',
    given: { manageTLS: false, securityContext: { runAsUser: 1001 } },
    spec: {},
    dropped: ['spec.securityContext', 'spec.networkPolicy'],
  },
])('$given is carried as $spec', ({ given, version, spec, dropped = [] }) => {
  const result = imported(given, version);
  const { env: _, affinity, topologySpreadConstraints, podLabels, ...own } = result.spec;
  expect([own, result.dropped]).toEqual([{ image: 'shop:1', service: { port: 9080 }, ...spec }, dropped]);
});

const usual = { periodSeconds: 10, timeoutSeconds: 2 };
const readiness = { ...usual, initialDelaySeconds: 10, failureThreshold: 10 };
const health = (path: string, port = 9443, scheme = 'HTTPS') => ({
  httpGet: { path: `/health/${path}`, port, scheme },
});
const own = { httpGet: { port: 9443 } };

test.each([
  { probes: {}, gives: {} },
  {
    probes: { readiness: {}, liveness: { periodSeconds: 5, timeoutSeconds: 0 }, startup: {} },
    gives: {
      readinessProbe: { ...health('ready'), ...readiness },
      livenessProbe: { ...health('live'), ...usual, periodSeconds: 5, initialDelaySeconds: 60, failureThreshold: 3 },
      startupProbe: { ...health('started'), ...usual, failureThreshold: 20 },
    },
  },
  {
    probes: { readiness: {} },
    manageTLS: false,
    gives: { readinessProbe: { ...health('ready', 9080, 'HTTP'), ...readiness } },
  },
  {
    probes: { readiness: {} },
    manageTLS: false,
    operator: '1.5.2',
    gives: { readinessProbe: { ...health('ready', 9080), ...readiness } },
  },
  { probes: { readiness: own }, operator: '1.5.2', gives: { readinessProbe: own } },
  { probes: { readiness: own }, operator: '1.10.0', gives: { readinessProbe: { ...health('ready'), ...readiness } } },
  { probes: { readiness: own }, gives: { readinessProbe: own }, isRemarked: true },
  {
    probes: { readiness: { ...own, periodSeconds: 3 }, enableFileBased: true },
    gives: {
      readinessProbe: {
        exec: { command: ['/bin/sh', '-c', 'readinessHealthCheck.sh -p 3'] },
        ...readiness,
        periodSeconds: 3,
      },
    },
  },
])('the probes $probes are those of operator $operator', ({ operator, gives, isRemarked = false, ...given }) => {
  const { spec, dropped } = imported(given, 'v1', operator);
  const { readinessProbe, livenessProbe, startupProbe } = spec;
  expect([{ readinessProbe, livenessProbe, startupProbe }, dropped.includes('spec.probes')]).toEqual([
    gives,
    isRemarked,
  ]);
});

test("the operator's variables come after the application's, and replace none", () => {
  const { env } = imported({ env: [{ name: 'WLP_LOGGING_CONSOLE_FORMAT', value: 'simple' }] }, 'v1').spec;
  expect(env.map(({ name, value }) => `${name}=${value}`)).toEqual([
    'WLP_LOGGING_CONSOLE_FORMAT=simple',
    'WLP_LOGGING_CONSOLE_LOGLEVEL=info',
    'WLP_LOGGING_CONSOLE_SOURCE=message,accessLog,ffdc,audit',
    'SEC_IMPORT_K8S_CERTS=true',
  ]);
});

test.each([
  { affinity: undefined, apart: true, requires: undefined },
  { affinity: { architecture: ['arm64'] }, apart: true, requires: { 'kubernetes.io/arch': ['arm64'] } },
  { affinity: { nodeAffinityLabels: { pool: 'a, b' } }, apart: false, requires: { pool: ['a', 'b'] } },
])('with the affinity $affinity, pods need $requires and are kept apart: $apart', ({ affinity, apart, requires }) => {
  const { nodeAffinity, podAntiAffinity } = imported({ affinity }).spec.affinity;
  const musts = nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions;
  expect(musts && Object.fromEntries(musts.map(({ key, values }) => [key, values]))).toEqual(requires);
  expect(podAntiAffinity !== undefined).toBe(apart);
});

test.each([
  { given: undefined, skews: [1, 1] },
  { given: { constraints: [{ topologyKey: 'topology.kubernetes.io/zone', maxSkew: 3 }] }, skews: [3, 1] },
  { given: { disableOperatorDefaults: true }, skews: undefined },
])('the spread $given has the skews $skews', ({ given, skews }) => {
  const { topologySpreadConstraints } = imported({ topologySpreadConstraints: given }, 'v1').spec;
  expect(topologySpreadConstraints?.map(({ maxSkew }) => maxSkew)).toEqual(skews);
});

test.each([
  [{ applicationImage: undefined }, 'v1', 'spec.applicationImage'],
  [{ applicationImage: 'Shop:1 2' }, 'v1', 'Shop:1 2'],
  [{ replicas: 'two' }, 'v1', 'spec.replicas'],
  [{}, 'v1beta1', 'is of version v1beta1'],
])('%o as %s is refused, naming %s', (spec, version, cause) => {
  expect(() => imported(spec, version)).toThrow(cause);
});
