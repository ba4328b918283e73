import { sameJson } from '../../../src/base/json.ts';
import { probe, workload } from '../manifests.ts';
import { libertyFolder, startRealLiberty } from './real-operators.ts';
import { looseCrd, ownedBy, startStandIn } from './stand-in.ts';

const versions = ['v1', 'v1beta2'];
const longestPauseMs = 120_000;
export const libertyKind = 'apps.openliberty.io/v1/OpenLibertyApplication';
export const componentKind = 'rc.app.stacks/v1/RuntimeComponent';

export function libertyApplication(name: string, spec, version = 'v1') {
  return { apiVersion: `apps.openliberty.io/${version}`, kind: 'OpenLibertyApplication', metadata: { name }, spec };
}

/** Options for `site.push`. The operator's pods may not run as root. */
export const libertyImage = { user: '1001' };

/** One that runs a test image with no certificate. Its pods have the label `app=NAME`. */
export function plainApplication(name: string, applicationImage: string, spec = {}, metadata = {}) {
  const application = libertyApplication(name, {
    applicationImage,
    manageTLS: false,
    probes: { readiness: probe },
    ...spec,
  });
  return { ...application, metadata: { name, labels: { app: name }, ...metadata } };
}

/** Gives the account, or else why the operator stops before the workload. */
async function accountFor(site, application) {
  const { metadata, spec } = application;
  const { name } = metadata;
  if (spec.pullSecret && !(await site.get('Secret', spec.pullSecret))) return `Secret "${spec.pullSecret}" not found`;
  const imagePullSecrets = spec.pullSecret && [{ name: spec.pullSecret }];
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', imagePullSecrets };
  if (!(await site.get('ServiceAccount', name)))
    await site.create({ ...account, metadata: { name, ownerReferences: ownedBy(application) } });
  return site.get('ServiceAccount', name);
}

async function applyWorkload(site, application, accountVersion: string) {
  const { metadata, spec } = application;
  const kind = spec.statefulSet ? 'StatefulSet' : 'Deployment';
  const env = [{ name: 'SA_RESOURCE_VERSION', value: accountVersion }];
  const main = { env, readinessProbe: spec.probes?.readiness, securityContext: { runAsNonRoot: true } };
  const options = { replicas: spec.replicas, main, pod: { serviceAccountName: metadata.name } };
  const wanted = workload(kind, metadata.name, spec.applicationImage, {
    ...options,
    metadata: { ownerReferences: ownedBy(application) },
  });
  wanted.spec.template.metadata.annotations = metadata.annotations;
  const live = await site.get(kind, metadata.name);
  if (!live) return site.create(wanted);
  const [app] = live.spec.template.spec.containers;
  if (app.image === spec.applicationImage && sameJson(app.env, env)) return;
  Object.assign(app, { image: spec.applicationImage, env });
  await site.api.replace(await site.resource(kind), live);
}

/** It does not watch accounts, and sees that one has changed only at its next pass over the application. */
async function reconcile(site, application, passes: Map<string, { generation: number; at: number; version: string }>) {
  const { apiVersion, kind, metadata, status } = application;
  const account = await accountFor(site, application);
  const isRefused = typeof account === 'string';
  const conditions = [
    { type: 'Reconciled', ...(isRefused ? { status: 'False', message: account } : { status: 'True' }) },
  ];
  if (!sameJson(conditions, status?.conditions))
    await site.patch(`${apiVersion}/${kind}`, metadata.name, { status: { conditions } }, 'status');
  if (isRefused) return;
  const last = passes.get(metadata.uid);
  if (last?.generation !== metadata.generation || Date.now() > last.at + longestPauseMs)
    passes.set(metadata.uid, {
      generation: metadata.generation,
      at: Date.now(),
      version: account.metadata.resourceVersion,
    });
  await applyWorkload(site, application, passes.get(metadata.uid).version);
}

function standIn(site, type: string) {
  const [group, , kind] = type.split('/');
  const passes = new Map();
  return startStandIn(site, [looseCrd(group, kind, { versions })], { [type]: (one) => reconcile(site, one, passes) });
}

/** The Open Liberty Operator, or what acts like it, and so undoes a direct edit of the workload. */
export const startLiberty = (site) =>
  libertyFolder ? startRealLiberty(site, libertyKind) : standIn(site, libertyKind);

/** Always a stand-in. The Runtime Component Operator is the library that Liberty's is built on. */
export const startComponentOperator = (site) => standIn(site, componentKind);
