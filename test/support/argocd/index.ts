import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { until } from '../../../sandbox/exec.ts';
import { applyCrds } from '../crds.ts';
import { Origin } from '../git.ts';
import { argoCdCrds } from './crds.ts';
import { startRealArgoCd } from './real.ts';
import { StandIn } from './stand-in.ts';

export * from './files.ts';

const apiVersion = 'argoproj.io/v1alpha1';
const refresh = 'argocd.argoproj.io/refresh';
export const applicationKind = `${apiVersion}/Application`;
let installing: Promise<void> | undefined;

/** Enough for a test in which nothing is synced. */
export function installArgoCdCrds(sandbox) {
  installing ??= applyCrds(sandbox, argoCdCrds);
  return installing;
}

/** An Argo CD whose own namespace is the site's. It deploys there too. */
export class ArgoCd {
  private constructor(readonly site) {}

  /**
   * The stand-in, or the real one where `LANDFALL_ARGOCD` is the path of an `argocd` binary. It may deploy to the
   * `others` too.
   */
  static async start(site, ...others) {
    await installArgoCdCrds(site.sandbox);
    const namespaces = [site, ...others].map(({ namespace }) => namespace);
    const spec = { sourceRepos: ['*'], destinations: namespaces.map((namespace) => ({ server: '*', namespace })) };
    await site.create({ apiVersion, kind: 'AppProject', metadata: { name: 'default' }, spec });
    if (process.env.LANDFALL_ARGOCD) await startRealArgoCd(site, process.env.LANDFALL_ARGOCD, namespaces);
    else {
      const standIn = new StandIn(site);
      site.onClose(() => standIn.stop());
    }
    return new ArgoCd(site);
  }

  /** Only the CRDs, for a test that writes each status itself. */
  static async absent(site) {
    await installArgoCdCrds(site.sandbox);
    return new ArgoCd(site);
  }

  /** A `repository`, `repo-creds` or `cluster` Secret. */
  secret(name: string, type: string, stringData) {
    const metadata = { name, labels: { 'argocd.argoproj.io/secret-type': type } };
    return this.site.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData });
  }

  /** Serves the files from Git, behind a login that only Argo CD's Secret holds. */
  async repository(files) {
    const origin = new Origin(files);
    this.site.onClose(() => origin.close());
    const served = await origin.serve({ login: 'argo:repo-password' });
    const { url, port } = served;
    await this.secret(`repo-${port}`, 'repository', { url, username: 'argo', password: 'repo-password' });
    return {
      origin,
      served,
      url,
      source: (path: string, more = {}) => ({ repoURL: url, path, targetRevision: 'main', ...more }),
    };
  }

  /** An Application with one source, a list of them or a hydrator, synced automatically. The rest goes into its spec. */
  application(name: string, source, { metadata = {}, ...spec } = {}) {
    const destination = { server: 'https://kubernetes.default.svc', namespace: this.site.namespace };
    const sources = Array.isArray(source)
      ? { sources: source }
      : source.drySource
        ? { sourceHydrator: source }
        : { source };
    return {
      ...{ apiVersion, kind: 'Application', metadata: { name, ...metadata } },
      spec: { project: 'default', destination, ...sources, syncPolicy: { automated: {} }, ...spec },
    };
  }

  /** An ApplicationSet that generates that one Application. */
  applicationSet(name: string, { metadata, spec }, more = {}) {
    const generators = [{ list: { elements: [{ name: metadata.name }] } }];
    const template = { metadata: { ...metadata, name: '{{name}}' }, spec };
    return { apiVersion, kind: 'ApplicationSet', metadata: { name }, spec: { generators, template, ...more } };
  }

  get(name: string) {
    return this.site.get(applicationKind, name);
  }

  patch(name: string, body) {
    return this.site.patch(applicationKind, name, body);
  }

  /** Waits until Argo CD has nothing under way for the Application, and its sync status is this. */
  settled(name: string, wanted = 'Synced') {
    return until(`${name} to be ${wanted}`, async () => {
      const app = await this.get(name);
      const { sync, operationState, conditions } = app?.status ?? {};
      const isBusy = app?.operation || app?.metadata.annotations?.[refresh] || operationState?.phase === 'Running';
      if (sync?.status === wanted && !isBusy) return app;
      throw new Error(JSON.stringify([sync?.status, operationState?.message, conditions]));
    });
  }

  /** Creates Applications and ApplicationSets, and waits until they are synced. Pods come later. */
  async deploy(...objects) {
    await this.site.create(...objects);
    const names = objects.map(({ metadata, spec }) => (spec.generators?.[0].list.elements[0] ?? metadata).name);
    await Promise.all(names.map((name) => this.settled(name)));
  }

  /** Runs one rollout of the Application with the CLI, and gives its status. */
  async rollout(name: string, images, spec = {}, { args = [], env = {} } = {}) {
    const target = { kind: 'Application', name };
    const input = JSON.stringify({
      kind: 'ImageRollout',
      spec: { target, images, verify: { timeout: '3m' }, ...spec },
    });
    return (await this.site.start(['rollout', '-f', '-', '-o', 'json', ...args], { input, env }).done).json;
  }

  /** A cluster Secret that leads to this same cluster by another address. Gives the destination. */
  async remote(name: string, config = (token: string) => ({ bearerToken: token })) {
    const { namespace } = this.site;
    const kubeconfig = await this.site.account([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]);
    const { clusters, users } = parse(readFileSync(kubeconfig, 'utf8'));
    const { server, 'certificate-authority-data': caData } = clusters[0].cluster;
    const text = JSON.stringify({ tlsClientConfig: { caData }, ...config(users[0].user.token) });
    await this.secret(name, 'cluster', { name, server, namespaces: namespace, config: text });
    return { name, namespace };
  }

  /** Has Argo CD read Git again. */
  async refresh(name: string, wanted = 'Synced') {
    await this.patch(name, { metadata: { annotations: { [refresh]: 'normal' } } });
    return this.settled(name, wanted);
  }

  /** As `argocd app sync` does. */
  async sync(name: string) {
    const { syncOptions } = (await this.get(name)).spec.syncPolicy ?? {};
    await this.patch(name, { operation: { initiatedBy: { username: 'tester' }, sync: { syncOptions } } });
    return this.settled(name);
  }
}
