import { defineResource } from '../../clients/kube/builtin.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { trimBookkeeping } from '../../clients/kube/trim.ts';
import type { KubeObject } from '../../model/api/objects.ts';

const metadataOnly = (object: KubeObject): KubeObject => ({ metadata: trimBookkeeping(object).metadata });

export interface Service extends KubeObject {
  spec?: { clusterIP?: string };
}

export const services = defineResource<Service>('v1', 'Service', {
  trim: (service) => ({ ...metadataOnly(service), spec: { clusterIP: service.spec?.clusterIP } }),
});
export const ingresses: Resource = defineResource('networking.k8s.io/v1', 'Ingress', {
  plural: 'ingresses',
  trim: metadataOnly,
});
export const routes: Resource = defineResource('route.openshift.io/v1', 'Route', { trim: metadataOnly });
