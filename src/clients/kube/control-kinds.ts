import type { Attributed, RolloutFreeze } from '../../model/api/freeze.ts';
import type { ConfigMap } from '../../model/api/objects.ts';
import { requesterOf } from '../../model/api/requesters.ts';
import { defineResource } from './builtin.ts';
import { trimBookkeeping } from './trim.ts';

export type PauseSwitch = ConfigMap & Attributed;

const keepingRequester =
  (field: 'spec' | 'data') =>
  <T extends Attributed>(object: T): T => ({ ...trimBookkeeping(object), requester: requesterOf(object, field) });

export const rolloutFreezes = defineResource<RolloutFreeze>('landfall.dev/v1alpha1', 'RolloutFreeze', {
  trim: keepingRequester('spec'),
});

export const pauseSwitches = defineResource<PauseSwitch>('v1', 'ConfigMap', { trim: keepingRequester('data') });
