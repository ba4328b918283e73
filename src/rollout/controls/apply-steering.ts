import { Refusal } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import type { KubeApi, Named } from '../../clients/kube/api.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { type Controls, controlAnnotations, type ImageRollout } from '../../model/api/rollout.ts';
import * as landfall from '../../model/commands/landfall.ts';
import type { Decision } from './steer.ts';

export interface Steered {
  changed: boolean;
  message: string;
}

const mostTries = 8;

async function requireRollout(api: KubeApi, namespace: string, name: string): Promise<ImageRollout> {
  const rollout = await api.get(imageRollouts, { namespace, name });
  if (rollout) return rollout;
  // Only a listing tells a missing CRD from a missing object.
  const { items } = await api.list(imageRollouts, { namespace });
  const ofTarget = items.find(({ spec }) => spec.target.name === name.split('/').at(-1))?.metadata.name;
  const names = items.map(({ metadata }) => metadata.name);
  const cause = `There is no ImageRollout ${name} in namespace ${namespace}.${ofTarget ? ` Did you mean ${ofTarget}?` : didYouMean(name, names)}`;
  throw new Refusal({ reason: 'RolloutNotFound', cause, fix: `See which there are: ${landfall.listRollouts()}` });
}

/** The annotations hold only for the state that the message describes, so a rollout that has moved on is judged anew. */
export async function applySteering(api: KubeApi, named: Required<Named>, decide: Decision): Promise<Steered> {
  const { namespace, name } = named;
  for (let tries = 1; ; tries++) {
    const rollout = await requireRollout(api, namespace, name);
    const { set, message } = decide(rollout);
    const entries = Object.entries(set).map(([key, value]) => [controlAnnotations[key as keyof Controls], value]);
    const metadata = { resourceVersion: rollout.metadata.resourceVersion, annotations: Object.fromEntries(entries) };
    try {
      if (entries.length > 0) await api.patch(imageRollouts, named, { metadata }, { type: 'merge' });
    } catch (error) {
      if (hasStatus(error, 409) && tries < mostTries) continue;
      throw error;
    }
    const unseen = rollout.status ? '' : ' No controller has looked at this rollout yet.';
    return { changed: entries.length > 0, message: `${message}${unseen}` };
  }
}
