import { randomBytes } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { files, kubeconfigFor } from '../../sandbox/cluster/layout.ts';
import { until } from '../../sandbox/exec.ts';
import { pushImage } from '../../sandbox/images/push.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { defineResource, namespaces, serviceAccounts } from '../../src/clients/kube/builtin.ts';
import { discover } from '../../src/clients/kube/discovery.ts';
import { unlessStatus } from '../../src/clients/kube/errors.ts';
import { loadConnection } from '../../src/clients/kube/kubeconfig.ts';
import { whole } from '../../src/clients/kube/resource.ts';
import { rulesFor } from '../../src/controller/features.ts';
import { startCli } from './cli.ts';
import { serving } from './manifests.ts';

const groups = {
  ...{ Deployment: 'apps/v1', StatefulSet: 'apps/v1', DaemonSet: 'apps/v1', ReplicaSet: 'apps/v1' },
  ...{ Job: 'batch/v1', CronJob: 'batch/v1', Lease: 'coordination.k8s.io/v1' },
};
/** What would go on running, or give a controller of the whole cluster work. Owners come before what they own. */
const leftRunning = [
  ...['managedapps', 'imagerollouts', 'imagepulls', 'rolloutfreezes'].map(
    (kind) => `/apis/landfall.dev/v1alpha1/*/${kind}`,
  ),
  ...['deployments', 'statefulsets', 'daemonsets', 'replicasets'].map((kind) => `/apis/apps/v1/*/${kind}`),
  ...['/apis/batch/v1/*/cronjobs', '/apis/batch/v1/*/jobs', '/api/v1/*/pods'],
];
const rbac = 'rbac.authorization.k8s.io/v1';

/** One test's own namespace, repositories and folder in the shared sandbox. It acts as the administrator. */
export class Site {
  readonly namespace = `t-${randomBytes(4).toString('hex')}`;
  readonly folder = mkdtempSync(join(tmpdir(), 'landfall-test-'));
  readonly #cleanups = [];
  readonly #processes = [];

  private constructor(
    readonly sandbox: Sandbox,
    readonly api: KubeApi,
  ) {}

  static async open(sandbox: Sandbox) {
    const site = new Site(sandbox, new KubeApi(await loadConnection({ kubeconfig: sandbox.kubeconfig })));
    const { api, namespace } = site;
    await api.create(namespaces, { metadata: { name: namespace } });
    await until('the default ServiceAccount', () => api.get(serviceAccounts, { namespace, name: 'default' }));
    return site;
  }

  /** The full name of one of this test's images, such as `api:dev`. */
  image(name: string, registry: 'open' | 'basic' | 'bearer' = 'open') {
    return `${this.sandbox.registries[registry]}/${this.namespace}/${name}`;
  }

  /** Pushes a tiny image with `version` in /version. Unless it has a `script`, it becomes Ready and stays so. */
  push(image: string, version: string, options = {}) {
    // A node reports one name for the same content, which could else be that of another test's image.
    const labels = { 'dev.landfall.test': this.namespace, ...options.labels };
    return pushImage(image, { version, script: serving(), ...options, labels });
  }

  /** A kind is `Deployment`, `ImageRollout` and the like, or `group/version/Kind`. */
  async resource(kind: string) {
    const parts = kind.split('/');
    const name = parts.pop();
    for (const apiVersion of parts.length > 0 ? [parts.join('/')] : [groups[name] ?? 'v1', 'landfall.dev/v1alpha1']) {
      const found = await discover(this.api, apiVersion, name);
      if (found) return whole(found);
    }
    throw new Error(`The cluster does not serve ${kind}.`);
  }

  /** Creates objects in the namespace. Cluster-scoped ones are removed afterwards. */
  async create(...objects) {
    for (const object of objects) {
      const resource = await this.resource(`${object.apiVersion}/${object.kind}`);
      const metadata = { ...(resource.namespaced && { namespace: this.namespace }), ...object.metadata };
      // Sent under another manager's name, or Landfall would take the object for its own.
      const path = `${resource.apiVersion === 'v1' ? '/api' : '/apis'}/${resource.apiVersion}${resource.namespaced ? `/namespaces/${metadata.namespace}` : ''}/${resource.plural}`;
      const query = { fieldManager: 'test', fieldValidation: 'Strict' };
      await this.api.json({ verb: 'create', method: 'POST', resource, path, query, body: { ...object, metadata } });
      if (!resource.namespaced) this.onClose(() => this.api.delete(resource, metadata));
    }
  }

  async get(kind: string, name: string) {
    return this.api.get(await this.resource(kind), { namespace: this.namespace, name });
  }

  async list(kind: string, labelSelector?: string) {
    return (await this.api.list(await this.resource(kind), { namespace: this.namespace, labelSelector })).items;
  }

  /** A merge patch. */
  async patch(kind: string, name: string, body, subresource?: string) {
    return this.api.patch(await this.resource(kind), { namespace: this.namespace, name }, body, {
      type: 'merge',
      subresource,
    });
  }

  kubectl(...args: string[]) {
    return this.sandbox.kubectl(['-n', this.namespace, ...args]);
  }

  apply(manifest: string) {
    return this.sandbox.kubectl(['-n', this.namespace, 'apply', '-f', '-'], manifest);
  }

  /** The pods with the label `app=NAME` that are neither finished nor on their way out. */
  async pods(app: string) {
    const all = await this.list('Pod', `app=${app}`);
    return all.filter(
      ({ metadata, status }) => !metadata.deletionTimestamp && !['Succeeded', 'Failed'].includes(status.phase),
    );
  }

  /** Waits until exactly that many of them exist, all Ready. */
  ready(app: string, count = 1) {
    return until(
      `${count} Ready pods of ${app}`,
      async () => {
        const pods = await this.pods(app);
        const isReady = ({ status }) =>
          status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
        return pods.length === count && pods.every(isReady) && pods;
      },
      180_000,
      300,
    );
  }

  /** Creates a workload from `manifests.ts` and waits for its pods. */
  async run(object, count = object.spec.replicas ?? 1) {
    await this.create(object);
    return this.ready(object.metadata.name, count);
  }

  /** What each pod really runs, read from inside it with `kubectl exec`. */
  async versions(app: string, container = 'app') {
    const read = ({ metadata }) => this.kubectl('exec', metadata.name, '-c', container, '--', 'cat', '/version');
    return (await Promise.all((await this.pods(app)).map(read))).map((text) => text.trim()).sort();
  }

  /** The image in a workload's template. */
  async imageOf(name: string, kind = 'Deployment') {
    const { spec } = await this.get(kind, name);
    return (spec.jobTemplate?.spec ?? spec).template.spec.containers[0].image;
  }

  /** Waits until an object's status, at its current generation, passes the check or has that phase. */
  async statusOf(name: string, check, kind = 'ImageRollout') {
    const passes = typeof check === 'string' ? ({ phase }) => phase === check : check;
    return until(
      `the status of ${name}`,
      async () => {
        const { metadata, status = {} } = await this.get(kind, name);
        if (status.observedGeneration === metadata.generation && passes(status)) return status;
        throw new Error(JSON.stringify(status));
      },
      180_000,
      300,
    );
  }

  /** Starts the built CLI with this namespace as the context's. It is killed afterwards if it still runs. */
  start(args: string[], { env = {}, ...options } = {}) {
    const kubeconfig = this.#kubeconfig('admin', this.sandbox.layout.token);
    const started = startCli(args, {
      ...options,
      env: { ...this.sandbox.env, HOME: this.folder, KUBECONFIG: kubeconfig, ...env },
    });
    this.#processes.push({ args, ...started });
    return started;
  }

  landfall(...args: string[]) {
    return this.start(args).done;
  }

  /** Gives the kubeconfig of a new ServiceAccount that has these rules, in the whole cluster or in the namespace. */
  async account(rules, { everywhere = false } = {}) {
    const { namespace } = this;
    const name = `${namespace}-${randomBytes(2).toString('hex')}`;
    const role = everywhere ? 'ClusterRole' : 'Role';
    await this.create(
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
      { apiVersion: rbac, kind: role, metadata: { name }, rules },
      {
        apiVersion: rbac,
        kind: `${role}Binding`,
        metadata: { name },
        roleRef: { kind: role, name },
        subjects: [{ kind: 'ServiceAccount', namespace, name }],
      },
    );
    const [
      {
        apiGroups: [group],
        resources: [resource],
        verbs: [verb],
      },
    ] = rules;
    const review = {
      metadata: {},
      spec: {
        user: `system:serviceaccount:${namespace}:${name}`,
        resourceAttributes: { namespace, group, resource, verb },
      },
    };
    const reviews = defineResource('authorization.k8s.io/v1', 'SubjectAccessReview', {
      namespaced: false,
      trim: undefined,
    });
    await until('the role to take effect', async () => (await this.api.create(reviews, review)).status.allowed);
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    return this.#kubeconfig(
      name,
      (await this.api.json({ verb: 'create', method: 'POST', path, body: { spec: {} } })).status.token,
    );
  }

  /** Starts a controller for this namespace alone, with only the rights that its features declare. */
  async controller({ enable = [], compat = [], args = [], env = {} } = {}) {
    const kubeconfig = await this.account(rulesFor({ enable, compat }), { everywhere: true });
    const switches = [...enable.flatMap((name) => ['--enable', name]), ...compat.flatMap((name) => ['--compat', name])];
    const controller = this.start(['controller', '-n', this.namespace, ...switches, ...args], {
      env: { KUBECONFIG: kubeconfig, ...env },
    });
    await controller.says('controller started');
    return controller;
  }

  onClose(cleanup) {
    this.#cleanups.push(cleanup);
  }

  /** What each command printed, for a test that failed. */
  transcript() {
    return this.#processes
      .map(({ args, output }) => `$ landfall ${args.join(' ')}\n${(output.stderr + output.stdout).slice(-3000)}`)
      .join('\n');
  }

  async close() {
    await Promise.all(this.#processes.map((process) => process.stop('SIGKILL')));
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    await (process.env.LANDFALL_SANDBOX ? this.api.delete(namespaces, { name: this.namespace }) : this.#empty());
    this.api.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** To delete a namespace takes two requests for each kind that is served. A sandbox that is thrown away needs fewer. */
  async #empty() {
    for (const collection of leftRunning) {
      const path = collection.replace('*', `namespaces/${this.namespace}`);
      await unlessStatus(
        this.api.json({ verb: 'delete', method: 'DELETE', path, query: { propagationPolicy: 'Background' } }),
        404,
      );
    }
  }

  #kubeconfig(name: string, token: string) {
    const { folder, ports } = this.sandbox.layout;
    const path = join(this.folder, `${name}.kubeconfig`);
    const content = kubeconfigFor(
      `https://127.0.0.1:${ports.api}`,
      readFileSync(files(folder).cert, 'utf8'),
      token,
      this.namespace,
    );
    // Written once, as a command that has just started may be reading it.
    if (!existsSync(path)) writeFileSync(path, content);
    return path;
  }
}
