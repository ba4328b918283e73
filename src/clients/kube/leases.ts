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
