import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parse } from 'yaml';
import { until } from '../../../sandbox/exec.ts';
import { parseDuration } from '../../../src/base/duration.ts';
import { fingerprint } from '../../../src/base/json.ts';
import { applyAll, labelled, objectsIn, run } from './apply.ts';
import { kinds, yamlOf } from './objects.ts';

/** The stand-in's helm-controller: it upgrades, waits, and on failure rolls back where it is told to. */

export async function valuesOf(site, { spec }) {
  const referred = (spec.valuesFrom ?? []).map(async ({ name }) =>
    parse((await site.get('ConfigMap', name)).data['values.yaml']),
  );
  return [...(await Promise.all(referred)), spec.values ?? {}];
}

export function renderChart(site, { metadata }, chart: string, values) {
  const folder = mkdtempSync(join(site.folder, 'values-'));
  const flags = values.flatMap((layer, position) => {
    writeFileSync(join(folder, `${position}.json`), JSON.stringify(layer));
    return ['--values', `${position}.json`];
  });
  return run(folder, 'helm', ['template', metadata.name, chart, '--namespace', metadata.namespace, ...flags]);
}

/** As with the feature gate CancelHealthCheckOnNewRevision, a new spec or a request ends the wait, as a failure. */
async function waitFor(site, { metadata }, objects, timeout: string) {
  const triggers = ({ generation, annotations }) => JSON.stringify([generation, annotations]);
  const isReplaced = async () =>
    triggers((await site.get(kinds.HelmRelease, metadata.name)).metadata) !== triggers(metadata);
  const pending = async () => {
    for (const { kind, metadata } of objects.filter((object) => object.kind === 'Deployment')) {
      const { metadata: live, spec, status } = await site.get(kind, metadata.name);
      const counts = [status.replicas, status.updatedReplicas, status.readyReplicas];
      if (status.observedGeneration < live.generation || counts.some((count = 0) => count !== spec.replicas))
        return `Deployment/${site.namespace}/${metadata.name} status: 'InProgress'`;
    }
  };
  const isOver = async () => !(await pending()) || isReplaced();
  await until('the release', isOver, parseDuration(timeout), 200).catch(() => undefined);
  const waitingFor = await pending();
  if (waitingFor) throw new Error((await isReplaced()) ? 'context canceled' : `timeout waiting for: [${waitingFor}]`);
}

function keepRecord(site, name: string, version: number, manifest: string) {
  const release = gzipSync(JSON.stringify({ name, version, manifest })).toString('base64');
  const metadata = { name: `sh.helm.release.v1.${name}.v${version}` };
  return site.create({
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'helm.sh/release.v1',
    metadata,
    stringData: { release },
  });
}

/** `memory` lasts from one release to the next. `report` sets conditions and other fields of the status. */
export async function release(site, object, manifest: string, memory, report) {
  const { name, namespace } = object.metadata;
  const { upgrade } = object.spec;
  const timeout = (memory.good && upgrade?.timeout) || '5m';
  const [action, Action] = memory.good ? ['upgrade', 'Upgrade'] : ['install', 'Install'];
  const running = (what: string) => {
    const progress = ['Progressing', `Running '${what}' action with timeout of ${timeout}`];
    return report({ Ready: ['Unknown', ...progress], Reconciling: ['True', ...progress], Stalled: null });
  };
  const install = async (text: string) => {
    await keepRecord(site, name, ++memory.version, yamlOf(...objectsIn(text).map((one) => labelled(object, one))));
    const inventory = await applyAll(site, object, objectsIn(text));
    await waitFor(site, object, objectsIn(text), timeout);
    return inventory;
  };
  const recorded = (status: string, text = manifest) => {
    memory.history.unshift({ name, namespace, version: memory.version, status, configDigest: fingerprint(text) });
    return { storageNamespace: namespace, history: memory.history, lastAttemptedConfigDigest: fingerprint(manifest) };
  };
  await running(action);
  try {
    const inventory = await install(manifest);
    memory.good = manifest;
    const done = ['True', `${Action}Succeeded`, `Helm ${action} succeeded`];
    return report(
      { Ready: done, Released: done, Reconciling: null, Remediated: null },
      { ...recorded('deployed'), inventory },
    );
  } catch (error) {
    const failed = [
      'False',
      `${Action}Failed`,
      `Helm ${action} failed for release ${namespace}/${name}: ${error.message}`,
    ];
    await report({ Ready: failed, Released: failed, Remediated: null }, recorded('failed'));
  }
  if (memory.good && upgrade?.remediation?.remediateLastFailure) {
    await running('rollback');
    await install(memory.good);
    const back = ['RollbackSucceeded', 'Helm rollback to previous release succeeded'];
    await report({ Ready: ['False', ...back], Remediated: ['True', ...back] }, recorded('deployed', memory.good));
  }
  return report({ Stalled: ['True', 'RetriesExceeded', `Failed to ${action} after 1 attempt(s)`], Reconciling: null });
}
