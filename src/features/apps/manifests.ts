import { invalidArgument } from '../../base/problem.ts';
import { daemonSets, defineResource, deployments, statefulSets } from '../../clients/kube/builtin.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { trimBookkeeping } from '../../clients/kube/trim.ts';
import type { KubeObject, PodTemplate } from '../../model/api/objects.ts';
import { slotId, slotsOf } from '../../model/diagnose/workload.ts';
import type { Component } from './components.ts';

/** An object that an app wants, without the metadata that all of its objects share. */
export interface DesiredManifest {
  resource: Resource;
  name: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string | undefined>;
  spec?: Record<string, unknown>;
}

export const workloadResources = { Deployment: deployments, StatefulSet: statefulSets, DaemonSet: daemonSets };

const metadataOnly = (object: KubeObject): KubeObject => ({ metadata: trimBookkeeping(object).metadata });

export const services = defineResource<KubeObject & { spec?: { clusterIP?: string } }>('v1', 'Service', {
  trim: (service) => ({ ...metadataOnly(service), spec: { clusterIP: service.spec?.clusterIP } }),
});
export const ingresses: Resource = defineResource('networking.k8s.io/v1', 'Ingress', {
  plural: 'ingresses',
  trim: metadataOnly,
});
export const routes: Resource = defineResource('route.openshift.io/v1', 'Route', { trim: metadataOnly });

/** A copy of the template with other images, by the id of each slot. */
export function withImages<T extends PodTemplate>(
  template: T,
  imageOf: (id: string, image: string) => string | undefined,
): T {
  const copy = structuredClone(template);
  for (const slot of slotsOf(copy.spec)) {
    const image = imageOf(slotId(slot), slot.image) ?? '';
    const volume = copy.spec.volumes?.find(({ name }) => name === slot.name)?.image;
    if (slot.container) slot.container.image = image;
    else if (volume) volume.reference = image;
  }
  return copy;
}

export function workloadManifest(component: Component, template: PodTemplate = component.template): DesiredManifest {
  const { kind, objectName, selector, replicas, volumeClaimTemplates, podManagementPolicy = 'Parallel' } = component;
  const spec = structuredClone(template.spec);
  // Kubernetes chooses the default policy by the first tag and keeps it, so creation and update would differ.
  for (const { container } of slotsOf(spec))
    if (container?.image?.includes('@')) container.imagePullPolicy ??= 'IfNotPresent';
  return {
    resource: workloadResources[kind],
    name: objectName,
    labels: selector,
    spec: {
      ...{ replicas, selector: { matchLabels: selector }, template: { ...template, spec } },
      ...(kind === 'StatefulSet' && { serviceName: objectName, podManagementPolicy, volumeClaimTemplates }),
    },
  };
}

interface ServicePort {
  name: string;
  port: number;
  targetPort: number;
  protocol: string;
}

function portsOf({ service: { port, targetPort } = {}, template }: Component): ServicePort[] {
  const declared = template.spec.containers[0]?.ports ?? [];
  const only = port ?? targetPort;
  if (only) return [{ name: 'http', port: only, targetPort: targetPort ?? only, protocol: 'TCP' }];
  return declared.map(({ name, containerPort, protocol = 'TCP' }) => ({
    name: name ?? `${protocol.toLowerCase()}-${containerPort}`,
    ...{ port: containerPort, targetPort: containerPort, protocol },
  }));
}

export function serviceManifest(component: Component): DesiredManifest {
  const { objectName, selector, kind, service: { type = 'ClusterIP' } = {} } = component;
  const ports = portsOf(component);
  // A StatefulSet's pods get their names in DNS from a headless Service, and only such a Service may have no port.
  const isHeadless = type === 'ClusterIP' && (kind === 'StatefulSet' || ports.length === 0);
  const clusterIP = isHeadless ? 'None' : undefined;
  const spec = { type, selector, ports: ports.length > 0 ? ports : undefined, clusterIP };
  return { resource: services, name: objectName, labels: selector, spec };
}

export function exposureManifest(component: Component, hasRoutes: boolean): DesiredManifest | undefined {
  const { expose, objectName: name, selector: labels } = component;
  if (!expose) return undefined;
  const { host, path, ingressClassName, tlsSecretName, termination } = expose;
  const [port] = portsOf(component);
  if (!port) throw invalidArgument(`${component.name} is to be exposed, but has no port.`, 'Set service.port.');
  // OpenShift serves an Ingress too, and only an Ingress can name a class or, in every release, a Secret.
  if (hasRoutes && !ingressClassName && !tlsSecretName) {
    const to = { kind: 'Service', name, weight: 100 };
    const spec = { host, path, to, port: { targetPort: port.name }, tls: termination && { termination } };
    return { resource: routes, name, labels, spec };
  }
  const backend = { service: { name, port: { number: port.port } } };
  const rules = [{ host, http: { paths: [{ path: path ?? '/', pathType: 'Prefix', backend }] } }];
  const tls = tlsSecretName && [{ hosts: host && [host], secretName: tlsSecretName }];
  return { resource: ingresses, name, labels, spec: { ingressClassName, rules, tls } };
}
