import { jsonPointer, valueAt } from '../../base/json.ts';
import { ifEverAvailable } from '../../base/problem.ts';
import { deploys } from '../../clients/flux/chain.ts';
import { deployerKinds } from '../../clients/flux/kinds.ts';
import { whole } from '../../clients/kube/resource.ts';
import { type DeployerName, type FluxDeployer, labelledDeployers, optOutOf, settingFor } from '../../model/api/flux.ts';
import { conditionOf, type KubeObject } from '../../model/api/objects.ts';
import { type FieldClaim, type LiveWrite, titleOf } from './claim.ts';

/** What Flux would do to a live write: undo it at its next interval, or only when it next applies a change. */
type Undoing = 'soon' | 'later';

/** Its pattern engine is large, and few deployers have such rules. */
async function ignoresAll(write: LiveWrite, rules: FluxDeployer['spec']['ignore']): Promise<boolean> {
  return rules?.length ? (await import('./flux-ignore.ts')).ignoresAll(write, rules) : false;
}

/** The cache keeps only who wrote the images. */
async function managedFieldsOf({
  cluster,
  resource,
  object,
}: LiveWrite): Promise<NonNullable<KubeObject['metadata']['managedFields']>> {
  return (await cluster.api.get(whole(resource), object.metadata))?.metadata.managedFields ?? [];
}

/**
 * Flux takes each field that its files state. Where it has reconciled since another manager applied the field, and
 * has left it to that one, they do not state it.
 */
async function leavesToAnother(write: LiveWrite, { status }: FluxDeployer): Promise<boolean> {
  const { fields } = write;
  const ready = conditionOf(status?.conditions, 'Ready');
  const owners = fields.map(({ managers }) => managers.map(({ manager }) => manager));
  if (ready?.status !== 'True' || owners.some((names) => names.length === 0 || names.includes('kustomize-controller')))
    return false;
  const entries = await managedFieldsOf(write);
  const theirs = entries.filter(({ manager = '', subresource }) => !subresource && owners.flat().includes(manager));
  return theirs.every(({ time = '' }) => Date.parse(time) < Date.parse(ready.lastTransitionTime ?? ''));
}

/** Flux reads `IfNotPresent` from its files alone, so it counts only where Flux has put it on the object. */
async function hasOptedOut(write: LiveWrite): Promise<boolean> {
  const optOut = optOutOf(write.object);
  if (!optOut?.endsWith('ifnotpresent')) return optOut !== undefined;
  const entries = await managedFieldsOf(write);
  const setsIt = (fields: unknown): boolean =>
    ['f:labels', 'f:annotations'].some((map) =>
      valueAt(fields, ['f:metadata', map, 'f:kustomize.toolkit.fluxcd.io/ssa']),
    );
  return entries.some(({ manager, fieldsV1 }) => manager === 'kustomize-controller' && setsIt(fieldsV1));
}

async function byKustomization(write: LiveWrite, deployer: FluxDeployer | undefined): Promise<Undoing | undefined> {
  if (await hasOptedOut(write)) return undefined;
  if (!deployer) return 'soon';
  if ((await ignoresAll(write, deployer.spec.ignore)) || (await leavesToAnother(write, deployer))) return undefined;
  return deployer.spec.suspend ? 'later' : 'soon';
}

/** A HelmRelease corrects drift only when told to, and one that cannot be read might. Any upgrade sets the image back. */
async function byHelmRelease(write: LiveWrite, deployer: FluxDeployer | undefined): Promise<Undoing> {
  if (settingFor(write.object, 'HelmRelease', 'driftDetection').includes('disabled')) return 'later';
  if (!deployer) return 'soon';
  const { suspend, driftDetection: { mode, ignore } = {} } = deployer.spec;
  return suspend || mode !== 'enabled' || (await ignoresAll(write, ignore)) ? 'later' : 'soon';
}

async function claimOf(write: LiveWrite, named: DeployerName): Promise<FieldClaim | undefined> {
  const { cluster, resource, object, fields } = write;
  const deployer = await ifEverAvailable(cluster.api.get(deployerKinds[named.kind], named));
  // Labels outlast a deployer's hold on an object that it did not prune, and operators copy them.
  const isDropped = deployer?.status?.inventory && !deploys(deployer, { kind: resource.kind, ...object.metadata });
  if (isDropped) return undefined;
  const isHelm = named.kind === 'HelmRelease';
  const undoing = await (isHelm ? byHelmRelease : byKustomization)(write, deployer);
  if (!undoing) return undefined;
  const effect = undoing === 'soon' ? 'would undo the write' : 'will undo the write when it next applies';
  const unread = deployer ? '' : ' It cannot be read from here.';
  const cause = `Flux ${named.kind} ${named.namespace}/${named.name} manages ${titleOf(write)}, and ${effect}.${unread}`;
  const paths = fields.map(({ path }) => jsonPointer(path)).join(', ');
  const orIgnore = `, or list ${paths} in its ${isHelm ? 'spec.driftDetection.ignore' : 'spec.ignore'}`;
  const fix = `Write to Git (--git, or git: {})${undoing === 'soon' ? orIgnore : ''}.`;
  return { refuses: undoing === 'soon', problem: { reason: 'WriteWouldBeReverted', cause, fix } };
}

export async function fluxClaim(write: LiveWrite): Promise<FieldClaim | undefined> {
  const claims = await Promise.all(labelledDeployers(write.object).map((named) => claimOf(write, named)));
  return claims.find((claim) => claim?.refuses) ?? claims.find(Boolean);
}
