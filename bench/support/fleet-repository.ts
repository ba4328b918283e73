import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';

type Fields = Record<string, unknown>;
type Files = Record<string, Fields | Fields[] | string>;

export const environments = ['staging', 'prod'];
export const repositoryOf = (app: string): string => `registry.example.com/shop/${app}`;

const object = (apiVersion: string, kind: string, name: string, rest: Fields): Fields => ({
  apiVersion,
  kind,
  metadata: { name, labels: { 'app.kubernetes.io/name': name } },
  ...rest,
});

const kustomization = (fields: Fields): Fields => ({
  apiVersion: 'kustomize.config.k8s.io/v1beta1',
  kind: 'Kustomization',
  ...fields,
});

function podSpec(app: string, command: string): Fields {
  const container = {
    name: 'app',
    image: `${repositoryOf(app)}:1.0.0`,
    args: [command],
    envFrom: [{ configMapRef: { name: app } }],
    ports: [{ name: 'http', containerPort: 8080 }],
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    securityContext: { runAsNonRoot: true, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  };
  return { serviceAccountName: app, containers: [container] };
}

function deployment(app: string, name: string, command: string): Fields {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: podSpec(app, command) };
  return object('apps/v1', 'Deployment', name, { spec: { selector: { matchLabels: labels }, template } });
}

/** Thirteen objects, three of which run the app's image. */
function baseOf(app: string): Files {
  const selector = { matchLabels: { app } };
  const rbac = 'rbac.authorization.k8s.io';
  const job = { spec: { template: { spec: { ...podSpec(app, 'clean'), restartPolicy: 'Never' } } } };
  const backend = { service: { name: app, port: { name: 'http' } } };
  const files = {
    'deployment.yaml': deployment(app, app, 'serve'),
    'worker.yaml': deployment(app, `${app}-worker`, 'work'),
    'cronjob.yaml': object('batch/v1', 'CronJob', `${app}-clean`, {
      spec: { schedule: '0 3 * * *', jobTemplate: job },
    }),
    'network.yaml': [
      object('v1', 'Service', app, { spec: { selector: { app }, ports: [{ name: 'http', port: 8080 }] } }),
      object('networking.k8s.io/v1', 'Ingress', app, { spec: { defaultBackend: backend } }),
      object('networking.k8s.io/v1', 'NetworkPolicy', app, { spec: { podSelector: selector, ingress: [{}] } }),
    ],
    'rbac.yaml': [
      object('v1', 'ServiceAccount', app, {}),
      object(`${rbac}/v1`, 'Role', app, { rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }] }),
      object(`${rbac}/v1`, 'RoleBinding', app, {
        roleRef: { apiGroup: rbac, kind: 'Role', name: app },
        subjects: [{ kind: 'ServiceAccount', name: app }],
      }),
    ],
    'scaling.yaml': [
      object('policy/v1', 'PodDisruptionBudget', app, { spec: { selector, maxUnavailable: 1 } }),
      object('autoscaling/v2', 'HorizontalPodAutoscaler', app, {
        spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: app }, maxReplicas: 10 },
      }),
    ],
    'monitor.yaml': object('monitoring.coreos.com/v1', 'PodMonitor', app, {
      spec: { selector, podMetricsEndpoints: [{ port: 'http' }] },
    }),
  };
  const configMapGenerator = [{ name: app, literals: ['LOG_LEVEL=info', 'PORT=8080'] }];
  return { ...files, 'kustomization.yaml': kustomization({ resources: Object.keys(files), configMapGenerator }) };
}

const under = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

function environmentOf(app: string, environment: string): Files {
  const path = `apps/${app}/${environment}`;
  const sourceRef = { kind: 'GitRepository', name: 'fleet' };
  return {
    [`${path}/kustomization.yaml`]: kustomization({
      namespace: environment,
      resources: ['../base'],
      patches: [{ path: 'replicas.yaml' }],
      images: [{ name: repositoryOf(app), newTag: '1.4.0' }],
    }),
    [`${path}/replicas.yaml`]: object('apps/v1', 'Deployment', `${app}-worker`, { spec: { replicas: 2 } }),
    [`clusters/${environment}/${app}.yaml`]: object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', app, {
      spec: { interval: '10m', path: `./${path}`, prune: true, sourceRef },
    }),
  };
}

const appOf = (app: string): Files =>
  Object.assign(under(`apps/${app}/base`, baseOf(app)), ...environments.map((name) => environmentOf(app, name)));

function chartOf(name: string): Files {
  const image = '"{{ .Values.image.repository }}:{{ .Values.image.tag }}"';
  return under(`charts/${name}`, {
    'Chart.yaml': { apiVersion: 'v2', name, version: '1.0.0' },
    'values.yaml': { image: { repository: repositoryOf(name), tag: '1.0.0' } },
    'templates/deployment.yaml': stringify(deployment(name, name, 'serve')).replace(/(?<=image: ).*/, image),
  });
}

/** Writes just `count` YAML files, or one app if that is more: apps, and a chart for every fifth. Gives the apps' names. */
export function writeFleetRepository(root: string, count: number): string[] {
  const apps: string[] = [];
  let written = 0;
  const write = (files: Files): boolean => {
    if (written > 0 && written + Object.keys(files).length > count) return false;
    for (const [name, content] of Object.entries(files)) {
      const documents = [content].flat().map((one) => (typeof one === 'string' ? one : stringify(one)));
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), documents.join('---\n'));
      written++;
    }
    return true;
  };
  mkdirSync(join(root, '.git'), { recursive: true });
  // Of one width, so that no app's name is the start of another's.
  const next = (): string => `app-${String(apps.length).padStart(4, '0')}`;
  while (write(appOf(next()))) {
    if (apps.length % 5 === 0) write(chartOf(`tool-${apps.length}`));
    apps.push(next());
  }
  while (written < count) write({ [`teams/team-${written}.yaml`]: object('v1', 'Namespace', `team-${written}`, {}) });
  return apps;
}
