import type { KubeApi } from '../../clients/kube/api.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { type ImageKinds, imageKinds, imageVersions } from './kinds.ts';

/** Made once, as watches are kept by the resource's identity. */
const kindsByVersion = imageVersions.map(imageKinds);

/** Flux's three kinds, in the newest version in which the cluster serves them all. */
export async function servedImageKinds(api: KubeApi, maxAgeMs?: number): Promise<ImageKinds | undefined> {
  for (const kinds of kindsByVersion) {
    const answers = await Promise.all(Object.values(kinds).map((resource) => serves(api, resource, maxAgeMs)));
    if (answers.every(Boolean)) return kinds;
  }
  return undefined;
}
