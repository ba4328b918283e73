import type { KubeObject } from '../../model/api/objects.ts';
import { defineResource } from './builtin.ts';

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export const leases = defineResource<Lease>('coordination.k8s.io/v1', 'Lease');

/** On a controller's Lease, by which commands find its namespace. */
export const leaseLabel = 'landfall.dev/controller';

/** While a ConfigMap of this name lies beside a controller's Lease, that controller begins no write. */
export const pauseName = 'landfall-pause';
