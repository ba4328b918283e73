import type { KindDefinition } from './crd.ts';
import { rolloutSpecSchema } from './rollout-spec.ts';
import { rolloutStatusSchema } from './rollout-status.ts';

export const imageRolloutKind: KindDefinition = {
  kind: 'ImageRollout',
  plural: 'imagerollouts',
  shortNames: ['ir'],
  namespaced: true,
  description: 'Keeps a target on the wanted images, and proves that its pods run them.',
  spec: rolloutSpecSchema.describe('Which images should run where.'),
  // It has one writer. Tracking an owner for each of its fields would cost the API server a third of each save.
  status: rolloutStatusSchema.describe('What runs, or why not.').meta({ 'x-kubernetes-map-type': 'atomic' }),
  columns: [
    { name: 'Kind', jsonPath: '.spec.target.kind', priority: 1 },
    // A column shows the first of these that is set.
    { name: 'Target', jsonPath: ".spec.target['name','selector.matchLabels','selector.matchExpressions']" },
    { name: 'Image', jsonPath: '.status.summary.image' },
    { name: 'Pods', jsonPath: '.status.summary.pods' },
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Reason', jsonPath: '.status.reason' },
    { name: 'Cause', jsonPath: '.status.cause', priority: 1 },
  ],
};
