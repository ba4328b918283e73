import type { ImagePull } from '../../model/api/image-pull.ts';
import type { NodeImageSet } from '../../model/api/node-image-set.ts';
import { defineResource } from './builtin.ts';

export const imagePulls = defineResource<ImagePull>('landfall.dev/v1alpha1', 'ImagePull');
export const nodeImageSets = defineResource<NodeImageSet>('landfall.dev/v1alpha1', 'NodeImageSet', {
  namespaced: false,
});
