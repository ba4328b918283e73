import { isGeneratedBy, generatedName as nameWithSuffix, type WantedRollout } from '../../model/api/generated.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import type { Translation } from './translate.ts';

const updatersAnnotation = 'landfall.dev/image-updaters';
export const generator = 'image-updater';

export const generatedName = (application: string): string => nameWithSuffix(application, generator);

export const isGenerated = (rollout: KubeObject): boolean => isGeneratedBy(generator, rollout);

export function updatersOf({ metadata }: KubeObject): string[] {
  return metadata.annotations?.[updatersAnnotation]?.split(',') ?? [];
}

export function wantedRollout(
  { metadata }: KubeObject,
  { spec, updaters, refused, notes }: Translation & { spec: RolloutSpec },
): WantedRollout {
  const annotations = { [updatersAnnotation]: updaters.join(',') };
  return { name: generatedName(metadata.name), spec, findings: { refused, notes }, annotations };
}
