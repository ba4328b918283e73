import type { ImageRollout } from '../../model/api/rollout.ts';
import { defineResource } from './builtin.ts';

export const imageRollouts = defineResource<ImageRollout>('landfall.dev/v1alpha1', 'ImageRollout');
