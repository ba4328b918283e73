import { membersIn } from '../../adapters/group-places.ts';
import { Refusal } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import type { KubeApi, Named } from '../../clients/kube/api.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { whoAmI } from '../../clients/kube/who-am-i.ts';
import { askedByAnnotation } from '../../model/api/requesters.ts';
import { type Controls, controlAnnotations, type ImageRollout } from '../../model/api/rollout.ts';
import { formatSelector } from '../../model/api/selector.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { withNote } from './notes.ts';
import { restrictionNotice, restrictionsOf } from './restrictions.ts';
import type { Decision, Steering } from './steer.ts';

export interface Steered {
  changed: boolean;
  message: string;
}

const mostTries = 8;

/** What a person may type in place of the rollout's name: its target's, or a group's selector, label value or member. */
function namesOfTarget({ spec: { target }, status }: ImageRollout): (string | undefined)[] {
  if (!target.selector) return [target.name];
  const members = membersIn(status?.attempt).map((title) => title.split('/')[1]);
  const labels = Object.values(target.selector.matchLabels ?? {});
  return [formatSelector(target.selector).split('/').at(-1), ...labels, ...members];
}

async function requireRollout(api: KubeApi, namespace: string, name: string): Promise<ImageRollout> {
  const rollout = await api.get(imageRollouts, { namespace, name });
  if (rollout) return rollout;
  // Only a listing tells a missing CRD from a missing object.
  const { items } = await api.list(imageRollouts, { namespace });
  const ofTarget = items.find((item) => namesOfTarget(item).includes(name.split('/').at(-1)))?.metadata.name;
  const names = items.map(({ metadata }) => metadata.name);
  const cause = `There is no ImageRollout ${name} in namespace ${namespace}.${ofTarget ? ` Did you mean ${ofTarget}?` : didYouMean(name, names)}`;
  throw new Refusal({ reason: 'RolloutNotFound', cause, fix: `See which there are: ${landfall.listRollouts()}` });
}

/** An undo passes every restriction, and an approval's own message names them. */
function leadsToWrite({ promote, resume, retry, suspend, undo }: Steering['set']): boolean {
  return !undo && Boolean(promote || resume || retry || suspend === null);
}

/** The annotations hold only for the state that the message describes, so a rollout that has moved on is judged anew. */
export async function applySteering(
  api: KubeApi,
  named: Required<Named>,
  decide: Decision,
  reason?: string,
): Promise<Steered> {
  const { namespace, name } = named;
  let by: string | undefined;
  for (let tries = 1; ; tries++) {
    // Side by side, so that nothing comes between the read and the patch that depends on it.
    const [rollout, user] = await Promise.all([requireRollout(api, namespace, name), by ?? whoAmI(api)]);
    by = user;
    const steering = decide(rollout);
    const { set, message } = steering;
    const entries = Object.entries(set).map(([key, value]) => [controlAnnotations[key as keyof Controls], value]);
    const note = withNote(rollout, { ...steering, reason: steering.reason ?? reason }, by, Date.now());
    const annotations = { ...Object.fromEntries(entries), [askedByAnnotation]: note };
    const metadata = { resourceVersion: rollout.metadata.resourceVersion, annotations };
    try {
      if (entries.length > 0) await api.patch(imageRollouts, named, { metadata }, { type: 'merge' });
    } catch (error) {
      if (hasStatus(error, 409) && tries < mostTries) continue;
      throw error;
    }
    const unseen = rollout.status ? '' : ' No controller has looked at this rollout yet.';
    const notice = leadsToWrite(set) ? restrictionNotice(restrictionsOf(rollout)) : '';
    return { changed: entries.length > 0, message: `${message}${notice}${unseen}` };
  }
}
