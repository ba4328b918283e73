import { uniqueBy } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { applications } from '../../clients/argocd/application.ts';
import { fluxKustomizations, helmReleases } from '../../clients/flux/kinds.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { canaries } from '../../clients/kube/progressive-kinds.ts';
import { groupOf, type Resource } from '../../clients/kube/resource.ts';
import type { Services } from '../../clients/services.ts';
import type { FluxDeployer } from '../../model/api/flux.ts';
import type { TargetRef } from '../../model/api/target.ts';
import type { TargetPreset } from '../../model/api/target-preset.ts';
import { canaryReferrers, rolloutReferrers } from '../../observe/progressive/referrers.ts';
import { workloadKinds } from '../../observe/workloads.ts';
import type { Target, TargetContext, TargetKind } from '../../ports/target.ts';
import { argoRolloutPreset } from './custom/argo-rollout-preset.ts';
import { managedAppPreset, operatorPresets } from './custom/presets.ts';
import { referringTarget } from './referring-target.ts';
import { workloadTarget } from './workload-target.ts';

type Nameable = Pick<TargetKind, 'resource' | 'shortNames'>;

const targetKinds: TargetKind[] = [
  ...workloadKinds.map((kind): TargetKind => ({ ...kind, open: (context) => workloadTarget(kind, context) })),
  {
    resource: applications,
    shortNames: ['app', 'apps'],
    open: async (context) => (await import('./argocd/target.ts')).applicationTarget(context, openTarget),
  },
  { resource: canaries, shortNames: [], open: (context) => referringTarget(canaryReferrers, context) },
  { resource: helmReleases, shortNames: ['hr'], open: (context) => openFlux(helmReleases, context) },
  { resource: fluxKustomizations, shortNames: ['ks'], open: (context) => openFlux(fluxKustomizations, context) },
];

async function openFlux(resource: Resource<FluxDeployer>, context: TargetContext): Promise<Target> {
  const { services } = context;
  // An administrator's own description of the kind says where its image is, and how its pods are found.
  const own = services.config.targetKinds?.find(
    ({ group, kind }) => group === groupOf(resource) && kind === resource.kind,
  );
  if (own) return (await import('./custom/custom-target.ts')).customTarget(own, context);
  const [{ fluxTarget }, { objectReader }] = await Promise.all([
    import('./flux/target.ts'),
    import('./flux/objects.ts'),
  ]);
  return fluxTarget(resource, context, objectReader(context, presetsOf(services), openTarget));
}

function namesOf({ resource, shortNames }: Nameable): string[] {
  const names = [resource.kind.toLowerCase(), resource.plural, ...shortNames];
  return [...names, ...names.map((name) => `${name}.${groupOf(resource)}`)];
}

function isNamed(candidate: Nameable, { kind, apiVersion }: Omit<TargetRef, 'name'>): boolean {
  return (
    namesOf(candidate).includes(kind.toLowerCase()) &&
    (!apiVersion || groupOf({ apiVersion }) === groupOf(candidate.resource))
  );
}

function nameable({ group, versions, kind, plural, shortNames = [] }: TargetPreset): Nameable {
  return { resource: { apiVersion: `${group}/${versions[0]}`, kind, plural, namespaced: true }, shortNames };
}

function unknownKind(kinds: readonly Nameable[], { kind, apiVersion }: Omit<TargetRef, 'name'>, more: string): Refusal {
  const hint = apiVersion ? '' : didYouMean(kind, kinds.flatMap(namesOf));
  const names = kinds.map(({ resource }) => resource.kind);
  const cause = `"${kind}"${apiVersion ? ` of ${apiVersion}` : ''} is not a kind that can be used here.${hint}`;
  return new Refusal({ reason: 'UnknownKind', cause, fix: `Use one of ${listed(names, 20)}.${more}` });
}

/** The administrator's presets, then the built-in ones that they do not replace. */
export function presetsOf({ config, actor }: Pick<Services, 'config' | 'actor'>): TargetPreset[] {
  const all = [...(config.targetKinds ?? []), ...operatorPresets, ...(actor === 'person' ? [managedAppPreset] : [])];
  return uniqueBy(all, ({ group, kind }) => `${group} ${kind}`);
}

export function presetFor(
  services: Pick<Services, 'config' | 'actor'>,
  target: Omit<TargetRef, 'name'>,
): TargetPreset | undefined {
  if (targetKinds.some((candidate) => isNamed(candidate, target))) return undefined;
  const preset = presetsOf(services).find((candidate) => isNamed(nameable(candidate), target));
  // `canonicalKind` does not know the other spellings of an added kind, and each would claim the target anew.
  return services.actor === 'person' || canonicalKind(target) === preset?.kind.toLowerCase() ? preset : undefined;
}

function knownKind(kind: string): Nameable | undefined {
  const known = [...targetKinds, ...[...operatorPresets, managedAppPreset].map(nameable)];
  return known.find((candidate) => isNamed(candidate, { kind }));
}

export const isKnownKind = (kind: string): boolean => knownKind(kind) !== undefined;

/** One spelling for each kind, so that two rollouts cannot claim a target by spelling it differently. */
export function canonicalKind({ kind = '' }: Partial<TargetRef>): string {
  return (knownKind(kind)?.resource.kind ?? kind).toLowerCase();
}

/** A command may name any kind that the cluster serves. The controller takes only those that it has been given. */
async function requirePreset(api: KubeApi, services: Services, target: Omit<TargetRef, 'name'>): Promise<TargetPreset> {
  const isPerson = services.actor === 'person';
  const preset =
    presetFor(services, target) ??
    (isPerson ? await (await import('./served.ts')).discoverPreset(api, target) : undefined);
  if (preset) return preset;
  const more = isPerson
    ? ' Any other custom resource takes --path.'
    : ' An administrator adds kinds under targetKinds in the configuration.';
  throw unknownKind([...targetKinds, ...presetsOf(services).map(nameable)], target, more);
}

/** How to list the objects of a kind that can be a target. */
export async function resourceOfKind(
  api: KubeApi,
  services: Services,
  target: Omit<TargetRef, 'name'>,
): Promise<Resource> {
  const builtIn = targetKinds.find((candidate) => isNamed(candidate, target));
  if (builtIn) return builtIn.resource;
  const preset = await requirePreset(api, services, target);
  return (await (await import('./served.ts')).servedResource(api, preset)) ?? nameable(preset).resource;
}

export async function openTarget(context: TargetContext): Promise<Target> {
  const { services, cluster, spec } = context;
  const builtIn = targetKinds.find((candidate) => isNamed(candidate, spec.target));
  if (builtIn) return builtIn.open(context);
  const preset = await requirePreset(cluster.api, services, spec.target);
  const open = async (): Promise<Target> => (await import('./custom/custom-target.ts')).customTarget(preset, context);
  return preset === argoRolloutPreset ? referringTarget(rolloutReferrers, context, open) : open();
}
