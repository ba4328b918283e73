import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { applyAll, buildKustomization, run } from './apply.ts';
import { release, renderChart, valuesOf } from './helm.ts';
import { kinds } from './objects.ts';

/** Acts as Flux's three controllers do between two of their intervals: on a new spec, a request, or a new revision. */

const requestOf = ({ metadata }) => metadata.annotations?.['reconcile.fluxcd.io/requestedAt'];

/** A condition is `[status, reason, message]`, or null to remove it. */
function reporter(site, object) {
  let conditions = object.status?.conditions ?? [];
  return (changes, more = {}) => {
    const { name, generation: observedGeneration } = object.metadata;
    const lastTransitionTime = new Date().toISOString().replace(/\.\d+/, '');
    const set = Object.entries(changes).flatMap(([type, given]) => {
      const [status, reason, message] = given ?? [];
      return given ? { type, status, reason, message, observedGeneration, lastTransitionTime } : [];
    });
    conditions = [...conditions.filter(({ type }) => !(type in changes)), ...set];
    return site.patch(kinds[object.kind], name, { status: { conditions, ...more } }, 'status');
  };
}

class StandIn {
  /** By a GitRepository's name: its revision and its files. */
  readonly artifacts = new Map();
  readonly #releases = new Map();

  constructor(private readonly site) {}

  async GitRepository({ metadata, spec }, report) {
    const folder = mkdtempSync(join(this.site.folder, 'artifact-'));
    const { username, password } = (await this.site.get('Secret', spec.secretRef.name)).data;
    const url = spec.url.replace('://', `://${atob(username)}:${atob(password)}@`);
    const ref = spec.ref.tag ?? spec.ref.branch;
    const script = 'git clone -q --template= --depth=1 -b "$1" "$0" . && git rev-parse HEAD && rm -rf .git';
    const commit = await run(folder, 'sh', ['-c', script, url, ref]).catch(() => undefined);
    if (!commit) return report({ Ready: ['False', 'GitOperationFailed', 'failed to checkout and determine revision'] });
    const revision = `${ref}@sha1:${commit.trim()}`;
    await report({ Ready: ['True', 'Succeeded', 'stored artifact'] }, { artifact: { revision } });
    this.artifacts.set(metadata.name, { revision, folder });
  }

  async Kustomization(object, report) {
    const { sourceRef, postBuild } = object.spec;
    const { revision, folder } = this.artifacts.get(sourceRef.name) ?? {};
    if (!revision) return report({ Ready: ['False', 'ArtifactFailed', 'Source artifact not found'] });
    await report(
      { Ready: ['Unknown', 'Progressing', 'Reconciliation in progress'] },
      { lastAttemptedRevision: revision },
    );
    let reason = 'BuildFailed';
    try {
      const referred = await Promise.all(
        (postBuild?.substituteFrom ?? []).map(({ name }) => this.site.get('ConfigMap', name)),
      );
      const variables = Object.assign({}, ...referred.map(({ data }) => data), postBuild?.substitute);
      const objects = await buildKustomization(this.site.folder, folder, object.spec, variables);
      reason = 'ReconciliationFailed';
      const inventory = await applyAll(this.site, object, objects);
      const applied = ['True', 'ReconciliationSucceeded', `Applied revision: ${revision}`];
      return report({ Ready: applied }, { inventory, lastAppliedRevision: revision });
    } catch (error) {
      return report({ Ready: ['False', reason, error.message] });
    }
  }

  async HelmRelease(object, report) {
    const { chart, sourceRef, reconcileStrategy } = object.spec.chart.spec;
    const memory = this.#releases.get(object.metadata.name) ?? { version: 0, history: [] };
    this.#releases.set(object.metadata.name, memory);
    if (!memory.chart || reconcileStrategy === 'Revision')
      memory.chart = join(this.artifacts.get(sourceRef.name).folder, chart);
    const values = await valuesOf(this.site, object);
    const manifest = await renderChart(this.site, object, memory.chart, values);
    // Other values are an upgrade, even where the chart makes the same of them.
    const wanted = JSON.stringify([manifest, values]);
    if (wanted === memory.tried) return;
    memory.tried = wanted;
    await release(this.site, object, manifest, memory, report);
  }

  /** All whose change makes an object reconcile. */
  triggerOf(object) {
    const { chart, sourceRef } = object.spec;
    const source = chart?.spec.reconcileStrategy === 'Revision' ? chart.spec.sourceRef : sourceRef;
    return [object.metadata.generation, requestOf(object), this.artifacts.get(source?.name)?.revision].join();
  }
}

export function startStandIn(site) {
  const standIn = new StandIn(site);
  const [handled, busy] = [new Map(), new Set()];
  let isStopped = false;
  const reconcile = async (object) => {
    const { uid } = object.metadata;
    const trigger = standIn.triggerOf(object);
    if (object.spec.suspend || busy.has(uid) || handled.get(uid) === trigger) return;
    busy.add(uid);
    const report = reporter(site, object);
    try {
      await standIn[object.kind](object, report);
      await report({}, { lastHandledReconcileAt: requestOf(object), observedGeneration: object.metadata.generation });
      handled.set(uid, trigger);
    } catch (error) {
      if (!isStopped) console.error('The stand-in for Flux failed:', error);
    }
    busy.delete(uid);
  };
  const loop = (async () => {
    for (; !isStopped; await sleep(300))
      for (const kind of [kinds.GitRepository, kinds.Kustomization, kinds.HelmRelease])
        for (const object of await site.list(kind)) void reconcile(object);
  })();
  site.onClose(() => {
    isStopped = true;
    return loop;
  });
}
