import { expect, test } from 'vitest';
import { componentsOf } from './components.ts';
import { loginWait } from './login-wait.ts';
import { exposureManifest, serviceManifest } from './manifests.ts';
import { appStatus } from './status.ts';

const metadata = { name: 'hot', namespace: 'shop', generation: 2 };
const securityContext = { runAsNonRoot: true };
const main = {
  name: 'main',
  image: 'cache:v1',
  securityContext,
  env: [
    { name: 'A', value: '1' },
    { name: 'B', value: '$(A)' },
  ],
};
const podSpec = {
  securityContext,
  imagePullSecrets: [{ name: 'class' }],
  containers: [main, { name: 'side', image: 'side:1' }],
};
const worker = { kind: 'StatefulSet', replicas: 3, template: { spec: podSpec } };

const ofClass = (spec, components = { worker }, name = 'hot') =>
  componentsOf({ metadata: { ...metadata, name }, spec: { className: 'cache', ...spec } }, { spec: { components } });
const ofImage = (spec) => componentsOf({ metadata, spec: { image: 'api:1', ...spec } }, undefined)[0];

test("a component's overrides win over the app's, and reach only the first container", () => {
  const own = {
    version: { imageTag: 'v9' },
    replicas: 2,
    env: [{ name: 'A', value: '3' }],
    nodeSelector: { disk: 'ssd' },
  };
  const shared = { version: { imageTag: 'v2', imagePullPolicy: 'Always' }, imagePullSecrets: [{ name: 'app' }] };
  const [{ objectName, replicas, template }] = ofClass({
    ...shared,
    env: [{ name: 'A', value: '2' }],
    components: { worker: own },
  });
  expect([objectName, replicas]).toEqual(['hot-worker', 2]);
  expect(template.spec).toEqual({
    securityContext,
    serviceAccountName: 'hot',
    imagePullSecrets: [{ name: 'class' }, { name: 'app' }],
    nodeSelector: { disk: 'ssd' },
    containers: [
      { ...main, image: 'cache:v9', imagePullPolicy: 'Always', env: [own.env[0], main.env[1]] },
      podSpec.containers[1],
    ],
  });
});

test('security settings in an app reach no pod, even past the schema', () => {
  const unsafe = {
    securityContext: { privileged: true },
    hostNetwork: true,
    serviceAccountName: 'admin',
    volumes: [{}],
  };
  expect(ofClass({ ...unsafe, components: { worker: unsafe } })).toEqual(ofClass({}));
});

test.each([
  ['Did you mean', { components: { wroker: {} } }, { worker }],
  ['does not say which', { expose: {} }, { worker, master: worker }],
  ['it has no container', {}, { worker: { template: {} } }],
  ['is not a list of objects', {}, { worker: { template: { spec: { containers: 'cache' } } } }],
  ['two containers have one name', {}, { worker: { template: { spec: { containers: [main, main] } } } }],
  ['lacks an image', {}, { worker: { template: { spec: { containers: [main, { name: 'side' }] } } } }],
])('a faulty app or class is refused: %s', (cause, spec, components) => {
  expect(() => ofClass(spec, components)).toThrow(cause);
});

test.each(['1st', 'a.b', 'x'.repeat(46)])('the name %s cannot make a StatefulSet and its Service', (name) => {
  expect(ofClass({}, { worker }, name)[0].problem.reason).toBe('InvalidArgument');
});

test("a StatefulSet's Service is headless, and a Deployment's has the container's port", () => {
  expect(serviceManifest(ofClass({})[0]).spec.clusterIP).toBe('None');
  expect(serviceManifest(ofImage({ service: { port: 80, targetPort: 9080 } })).spec).toMatchObject({
    clusterIP: undefined,
    ports: [{ port: 80, targetPort: 9080 }],
  });
});

test.each([
  { hasRoutes: false, expose: {}, kind: 'Ingress' },
  { hasRoutes: true, expose: {}, kind: 'Route' },
  { hasRoutes: true, expose: { tlsSecretName: 'tls' }, kind: 'Ingress' },
  { hasRoutes: true, expose: undefined, kind: undefined },
])('with Routes $hasRoutes, expose $expose makes $kind', ({ hasRoutes, expose, kind }) => {
  expect(exposureManifest(ofImage({ expose }), hasRoutes)?.resource.kind).toBe(kind);
});

test.each([
  { other: { phase: 'NoPods' }, phase: 'Verified', ready: 'True' },
  { other: { phase: 'Waiting' }, phase: 'Waiting', ready: 'False' },
  { other: { phase: 'Unconfirmed' }, phase: 'Unconfirmed', ready: 'False' },
  { other: { phase: 'Verified', observedGeneration: 1 }, phase: 'Progressing', ready: 'False' },
])('an app with one Verified component and $other is $phase', ({ other, phase, ready }) => {
  const components = { a: { phase: 'Verified', observedGeneration: 2 }, b: { observedGeneration: 2, ...other } };
  const status = appStatus({ metadata }, components, 0);
  expect([status.phase, status.conditions.find(({ type }) => type === 'Ready').status]).toEqual([phase, ready]);
});

test('a wait for a login starts brisk and slows down', () => {
  const state = { reason: 'PullDenied', attempt: { stage: 'resolve', startedAt: new Date(0).toISOString() } };
  expect([10_000, 3_600_000].map((now) => loginWait(state, now))).toEqual([
    { secretsMs: 1000, refusalMs: 2000 },
    { secretsMs: 10_000, refusalMs: 60_000 },
  ]);
  expect(loginWait({ ...state, reason: 'TagNotFound' }, 0)).toBeUndefined();
});
