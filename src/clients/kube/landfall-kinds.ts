import type { ImagePull } from '../../model/api/image-pull.ts';
import type { ManagedApp, ManagedAppClass } from '../../model/api/managed-app.ts';
import type { NodeImageSet } from '../../model/api/node-image-set.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { RolloutPolicy } from '../../model/api/rollout-policy.ts';
import { defineResource } from './builtin.ts';

const apiVersion = 'landfall.dev/v1alpha1';

export const imageRollouts = defineResource<ImageRollout>(apiVersion, 'ImageRollout');
export const rolloutPolicies = defineResource<RolloutPolicy>(apiVersion, 'RolloutPolicy', {
  plural: 'rolloutpolicies',
});
export const imagePulls = defineResource<ImagePull>(apiVersion, 'ImagePull');
export const nodeImageSets = defineResource<NodeImageSet>(apiVersion, 'NodeImageSet', { namespaced: false });
export const managedApps = defineResource<ManagedApp>(apiVersion, 'ManagedApp');
export const managedAppClasses = defineResource<ManagedAppClass>(apiVersion, 'ManagedAppClass', {
  plural: 'managedappclasses',
  namespaced: false,
});
