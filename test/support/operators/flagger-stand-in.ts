import { fingerprint } from '../../../src/base/json.ts';
import { ownedBy } from './stand-in.ts';

/** Acts as Flagger's `kubernetes` provider does for a Deployment with webhooks, but with a turn every two seconds. */

export const apiVersion = 'flagger.app/v1beta1';
export const canaryKind = `${apiVersion}/Canary`;

const timestamp = () => new Date().toISOString().replace(/\.\d+/, '');
const lastTurns = new Map<string, number>();

function isReady({ metadata, spec, status }) {
  const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
  return status.observedGeneration === metadata.generation && counts.every((count) => count === spec.replicas);
}

function warn(site, { metadata: { name, namespace, uid } }, message: string) {
  const involvedObject = { apiVersion, kind: 'Canary', name, namespace, uid };
  const event = { involvedObject, type: 'Warning', reason: 'Synced', message, lastTimestamp: timestamp() };
  return site.create({ apiVersion: 'v1', kind: 'Event', metadata: { generateName: `${name}.e` }, ...event });
}

/** Gives the status that one turn leads to, if it changes any. */
async function turn(site, canary, target, primary) {
  const { metadata, spec, status } = canary;
  const { phase = 'Initializing', iterations = 0, failedChecks = 0, lastAppliedSpec, lastPromotedSpec } = status ?? {};
  const [hash, title] = [fingerprint(target.spec.template), `${metadata.name}.${metadata.namespace}`];
  // Not by `site.patch`, which would pass for an edit by Landfall.
  const scale = (replicas: number) => site.kubectl('scale', `deploy/${target.metadata.name}`, `--replicas=${replicas}`);
  const refuses = async (type: string) => {
    const hook = spec.analysis.webhooks.find((one) => one.type === type);
    return hook && !(await fetch(hook.url, { method: 'POST' })).ok;
  };
  const begun = { phase: 'Progressing', lastAppliedSpec: hash, iterations: 0, failedChecks: 0 };
  const isNew = hash !== lastAppliedSpec && hash !== lastPromotedSpec;
  if (!isReady(primary)) return undefined;
  if (phase === 'Initializing' || phase === 'Finalising') {
    await scale(0);
    const done = lastAppliedSpec ?? hash;
    return { phase: status ? 'Succeeded' : 'Initialized', lastAppliedSpec: done, lastPromotedSpec: done };
  }
  if (phase === 'Promoting') return { phase: 'Finalising' };
  if (phase !== 'Progressing' && phase !== 'WaitingPromotion') {
    if (!isNew) return phase === 'Failed' ? { lastAppliedSpec: hash } : undefined;
    if (await refuses('confirm-rollout')) return { phase: 'Waiting' };
    await scale(primary.spec.replicas);
    return begun;
  }
  if (isNew) return begun;
  if (!isReady(target)) return undefined;
  if (failedChecks >= spec.analysis.threshold) {
    await warn(site, canary, `Rolling back ${title} failed checks threshold reached ${failedChecks}`);
    await scale(0);
    return { phase: 'Failed', iterations: 0, failedChecks: 0 };
  }
  if (iterations > 0 && (await refuses('rollout'))) {
    await warn(site, canary, `Halt ${title} advancement external check rollout-hook failed too many errors`);
    return { failedChecks: failedChecks + 1 };
  }
  if (iterations < spec.analysis.iterations) return { iterations: iterations + 1 };
  if (await refuses('confirm-promotion')) return { phase: 'WaitingPromotion' };
  await site.patch('Deployment', primary.metadata.name, { spec: { template: { spec: target.spec.template.spec } } });
  return { phase: 'Promoting' };
}

export async function reconcileCanary(site, canary) {
  const { metadata, spec } = canary;
  if (spec.suspend || Date.now() - (lastTurns.get(metadata.uid) ?? 0) < 2000) return;
  lastTurns.set(metadata.uid, Date.now());
  const name = `${spec.targetRef.name}-primary`;
  const [target, primary] = await Promise.all([spec.targetRef.name, name].map((one) => site.get('Deployment', one)));
  if (!primary) {
    const labels = { app: name };
    const copy = {
      ...target.spec,
      selector: { matchLabels: labels },
      template: { ...target.spec.template, metadata: { labels } },
    };
    await site.create({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, labels, ownerReferences: ownedBy(canary) },
      spec: copy,
    });
    return;
  }
  const status = await turn(site, canary, target, primary);
  if (!status) return;
  const promoted = { type: 'Promoted', status: 'Unknown', reason: status.phase, lastUpdateTime: timestamp() };
  const changed = { ...status, lastTransitionTime: timestamp(), ...(status.phase && { conditions: [promoted] }) };
  await site.patch(canaryKind, metadata.name, { status: changed }, 'status');
}
