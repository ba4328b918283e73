import type * as z from 'zod';
import { isWithin } from '../../../base/path.ts';
import { Refusal, tried } from '../../../base/problem.ts';
import { groupOf } from '../../../clients/kube/resource.ts';
import type { FluxSource } from '../../../model/api/flux.ts';
import type { KubeObject, ObjectMeta } from '../../../model/api/objects.ts';
import { selects } from '../../../model/api/selector.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import type { Values } from '../../../render/contract.ts';
import { normalPath, textAt } from '../../../render/environments/references.ts';
import { parseSpec, withoutNulls } from '../../foreign-spec.ts';
import {
  automationSpecSchema,
  type ImageAutomation,
  type ImagePolicy,
  type ImageRepository,
  policySpecSchema,
  repositorySpecSchema,
} from '../kinds.ts';
import { imageGroup } from '../names.ts';
import type { PlacedMarker } from './traces.ts';

/** Finds the objects that say how a marker is set. */

export interface MarkerSettings {
  policy: ImagePolicy;
  repository: ImageRepository;
  /** Absent where none was given. */
  automation?: ImageAutomation;
  /** Those that cover the marker too. One that is suspended comes last. */
  otherAutomations?: ImageAutomation[];
  /** The automation's GitRepository, where it was given. */
  source?: FluxSource;
}

export const isImageObject = (object: Values): boolean =>
  groupOf({ apiVersion: textAt(object, 'apiVersion') }) === imageGroup;

export const isSetting = (object: Values): boolean => isImageObject(object) || object.kind === 'GitRepository';

/** In a file, the namespace may be left to an overlay. The first that fits counts. */
function find(objects: readonly Values[], kind: string, namespace: string, name: string): Values | undefined {
  const named = objects.filter((one) => one.kind === kind && nameOf(one).name === name);
  return named.find((one) => nameOf(one).namespace === namespace) ?? named.find((one) => !nameOf(one).namespace);
}

function parsed<Spec>(schema: z.ZodType<Spec>, object: Values, namespace: string): KubeObject & { spec: Spec } {
  const spec = parseSpec(schema, withoutNulls(object.spec), `${object.kind} ${nameOf(object).name} is not valid`);
  return { metadata: { ...(object.metadata as ObjectMeta), namespace }, spec };
}

function settingsOrWhy(objects: readonly Values[], marker: PlacedMarker, knowsPaths: boolean): MarkerSettings | string {
  const { namespace, file } = marker;
  const givenPolicy = find(objects, 'ImagePolicy', namespace, marker.policy);
  if (!givenPolicy) return `there is no ImagePolicy ${namespace}/${marker.policy}`;
  const policy = parsed(policySpecSchema, givenPolicy, namespace);
  const { name, namespace: home = namespace } = policy.spec.imageRepositoryRef;
  const givenRepository = find(objects, 'ImageRepository', home, name);
  if (!givenRepository) return `there is no ImageRepository ${home}/${name}`;
  const repository = parsed(repositorySpecSchema, givenRepository, home);
  const automations = objects.filter((one) => one.kind === 'ImageUpdateAutomation');
  const [automation, ...rest] = automations
    .filter((one) => (nameOf(one).namespace ?? namespace) === namespace)
    .map((one) => parsed(automationSpecSchema, one, namespace))
    .sort((a, b) => Number(a.spec.suspend ?? false) - Number(b.spec.suspend ?? false))
    .filter(
      ({ spec }) =>
        selects(spec.policySelector, policy.metadata.labels) &&
        (!knowsPaths || isWithin(file, normalPath(spec.update?.path ?? '.'))),
    );
  if (!automation)
    return automations.length > 0
      ? 'no ImageUpdateAutomation covers it, so Flux does not set it either'
      : { policy, repository };
  const { sourceRef } = automation.spec;
  const otherAutomations = rest.filter(({ metadata }) => metadata.name !== automation.metadata.name);
  const source = find(objects, 'GitRepository', sourceRef.namespace ?? namespace, sourceRef.name) as
    | FluxSource
    | undefined;
  return { policy, repository, automation, otherAutomations, source: source?.spec && source };
}

/** Else it gives why the marker has no effect. `knowsPaths`: the marker's file is a path from the repository's root. */
export function settingsOf(
  objects: readonly Values[],
  marker: PlacedMarker,
  knowsPaths: boolean,
): MarkerSettings | string {
  const found = tried(() => settingsOrWhy(objects, marker, knowsPaths));
  return found instanceof Refusal ? found.problem.cause : found;
}
