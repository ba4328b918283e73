import type { Labels } from './objects.ts';

/** On a workload or its pod template, it has OpenShift take each image's name for an ImageStream's. */
export const resolveNamesAnnotation = 'alpha.image.policy.openshift.io/resolve-names';

export function resolvesNames(metadata: { annotations?: Labels } | undefined): boolean {
  return metadata?.annotations?.[resolveNamesAnnotation] === '*';
}
