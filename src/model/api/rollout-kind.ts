import type { KindDefinition } from './crd.ts';
import { imagePullKind } from './image-pull.ts';
import { managedAppKinds } from './managed-app.ts';
import { nodeImageSetKind } from './node-image-set.ts';
import { rolloutSpecSchema } from './rollout-spec.ts';
import { rolloutStatusSchema } from './rollout-status.ts';

const imageRollout: KindDefinition = {
  kind: 'ImageRollout',
  plural: 'imagerollouts',
  shortNames: ['ir'],
  namespaced: true,
  description: 'Keeps a target on the wanted images, and proves that its pods run them.',
  spec: rolloutSpecSchema.describe('Which images should run where.'),
  status: rolloutStatusSchema.describe('What runs, or why not.'),
  columns: [
    { name: 'Kind', jsonPath: '.spec.target.kind', priority: 1 },
    { name: 'Target', jsonPath: '.spec.target.name' },
    { name: 'Image', jsonPath: '.status.summary.image' },
    { name: 'Pods', jsonPath: '.status.summary.pods' },
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Reason', jsonPath: '.status.reason' },
    { name: 'Cause', jsonPath: '.status.cause', priority: 1 },
  ],
};

/** Every kind that `landfall crds` prints. */
export const kindDefinitions: KindDefinition[] = [imageRollout, imagePullKind, nodeImageSetKind, ...managedAppKinds];
