import { until } from '../../../sandbox/exec.ts';
import { Origin } from '../git.ts';
import { looseCrd } from '../operators/stand-in.ts';
import { installMissingCrds } from '../peers.ts';
import { fluxObject, kinds, kustomization } from './objects.ts';
import { startRealFlux } from './real.ts';
import { startStandIn } from './stand-in.ts';

export * from './objects.ts';

const sourceGroup = 'source.toolkit.fluxcd.io';
const crds = [
  looseCrd(sourceGroup, 'GitRepository', { plural: 'gitrepositories', versions: ['v1'] }),
  looseCrd(sourceGroup, 'HelmRepository', { plural: 'helmrepositories', versions: ['v1'] }),
  looseCrd('kustomize.toolkit.fluxcd.io', 'Kustomization', { versions: ['v1'] }),
  looseCrd('helm.toolkit.fluxcd.io', 'HelmRelease', { versions: ['v2'] }),
];

export const installFluxCrds = (sandbox) => installMissingCrds(sandbox, crds);

/** A Flux whose own namespace is the site's. */
export class Flux {
  private constructor(readonly site) {}

  /** The stand-in, or the real one where `LANDFALL_FLUX` is the folder of its controllers. */
  static async start(site) {
    if (process.env.LANDFALL_FLUX) await startRealFlux(site, process.env.LANDFALL_FLUX);
    else await installFluxCrds(site.sandbox).then(() => startStandIn(site));
    return new Flux(site);
  }

  /** Serves the files from Git, behind a login that only the GitRepository's Secret holds. */
  async repository(files, name = 'fleet', spec = {}) {
    const { site } = this;
    const origin = new Origin(files);
    site.onClose(() => origin.close());
    const served = await origin.serve({ login: 'flux:repo-password' });
    const stringData = { username: 'flux', password: 'repo-password' };
    const given = { url: served.url, ref: { branch: 'main' }, secretRef: { name }, ...spec };
    await site.create(
      { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData },
      fluxObject('GitRepository', name, site.namespace, given),
    );
    return { origin, served };
  }

  /** As `flux bootstrap` does: one Kustomization, made by hand, applies the cluster's folder. */
  async bootstrap(files, path = './clusters/prod') {
    const repository = await this.repository(files);
    await this.site.create(kustomization('root', this.site.namespace, path));
    return repository;
  }

  get(kind: keyof typeof kinds, name: string) {
    return this.site.get(kinds[kind], name);
  }

  patch(kind: keyof typeof kinds, name: string, spec) {
    return this.site.patch(kinds[kind], name, { spec });
  }

  /** Waits until the object has that condition, for its present spec. */
  condition(kind: keyof typeof kinds, name: string, type = 'Ready', status = 'True') {
    const look = async () => {
      const object = await this.get(kind, name);
      const found = object?.status?.conditions?.find((one) => one.type === type);
      if (found?.status === status && found.observedGeneration === object.metadata.generation) return object;
      throw new Error(JSON.stringify(object?.status?.conditions));
    };
    return until(`${kind} ${name} to be ${type}=${status}`, look, 120_000, 100);
  }

  /** As `flux reconcile` does. */
  async reconcile(kind: keyof typeof kinds, name: string, pollMs = 100) {
    const request = new Date().toISOString();
    await this.site.patch(kinds[kind], name, {
      metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': request } },
    });
    const isHandled = async () => (await this.get(kind, name)).status?.lastHandledReconcileAt === request;
    await until(`${kind} ${name} to reconcile`, isHandled, 120_000, pollMs);
  }
}
