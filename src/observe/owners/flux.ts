import { jsonPointer } from '../../base/json.ts';
import { ifEverAvailable } from '../../base/problem.ts';
import { defineResource } from '../../clients/kube/builtin.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { type FieldClaim, type LiveWrite, pointerCovers, titleOf } from './claim.ts';

interface DriftIgnoreRule {
  paths?: string[];
  target?: { kind?: string; name?: string };
}

interface FluxObject extends KubeObject {
  spec: {
    suspend?: boolean;
    ignore?: DriftIgnoreRule[];
    driftDetection?: { mode?: string; ignore?: DriftIgnoreRule[] };
  };
}

const kustomizations = defineResource<FluxObject>('kustomize.toolkit.fluxcd.io/v1', 'Kustomization');
const helmReleases = defineResource<FluxObject>('helm.toolkit.fluxcd.io/v2', 'HelmRelease');

function ignoresAll({ resource, object, fields }: LiveWrite, rules: DriftIgnoreRule[] = []): boolean {
  const fits = (pattern: string | undefined, value: string): boolean => [undefined, '.*', value].includes(pattern);
  const paths = rules
    .filter(({ target }) => fits(target?.kind, resource.kind) && fits(target?.name, object.metadata.name))
    .flatMap((rule) => rule.paths ?? []);
  return fields.every((field) => paths.some((pointer) => pointerCovers(pointer, field)));
}

async function claimOf(write: LiveWrite, resource: Resource<FluxObject>): Promise<FieldClaim | undefined> {
  const { labels = {}, annotations = {} } = write.object.metadata;
  const [prefix] = resource.apiVersion.split('/');
  const [name, namespace] = [labels[`${prefix}/name`], labels[`${prefix}/namespace`]];
  const setting = (key: string): string =>
    (annotations[`${prefix}/${key}`] ?? labels[`${prefix}/${key}`] ?? '').toLowerCase();
  if (!name || setting('reconcile') === 'disabled' || ['ignore', 'ifnotpresent'].includes(setting('ssa')))
    return undefined;
  const owner = await ifEverAvailable(write.cluster.api.get(resource, { namespace, name }));
  const isHelm = resource === helmReleases;
  const ignored = ignoresAll(write, isHelm ? owner?.spec.driftDetection?.ignore : owner?.spec.ignore);
  if (ignored && !isHelm) return undefined;
  // A HelmRelease corrects drift only when told to. One that cannot be read might.
  const leavesDrift =
    isHelm && (setting('driftDetection') === 'disabled' || (!!owner && owner.spec.driftDetection?.mode !== 'enabled'));
  const refuses = !ignored && !leavesDrift && !owner?.spec.suspend;
  const paths = write.fields.map(({ path }) => jsonPointer(path)).join(', ');
  const effect = refuses ? 'would undo the write' : 'will undo the write when it next applies';
  return {
    refuses,
    problem: {
      reason: 'WriteWouldBeReverted',
      cause: `Flux ${resource.kind} ${namespace}/${name} manages ${titleOf(write)}, and ${effect}.`,
      fix: `Write to Git (--git-repository)${isHelm ? `, or list ${paths} in its spec.driftDetection.ignore` : ''}.`,
    },
  };
}

export async function fluxClaim(write: LiveWrite): Promise<FieldClaim | undefined> {
  return (await claimOf(write, kustomizations)) ?? claimOf(write, helmReleases);
}
