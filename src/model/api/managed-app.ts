import * as z from 'zod';
import type { KindDefinition } from './crd.ts';
import { conditionsSchema, duration, flag, problemSchema, secretRef, text } from './fields.ts';
import type { KubeObject } from './objects.ts';
import { rolloutSpecSchema } from './rollout-spec.ts';
import { rolloutStatusSchema } from './rollout-status.ts';

/** One of Kubernetes' own types. The API server checks it when the workload is written. */
const embedded = (description: string): z.ZodType<Record<string, unknown>> =>
  z.any().meta({ type: 'object', description, 'x-kubernetes-preserve-unknown-fields': true });

const port = (description: string): z.ZodOptional<z.ZodInt> =>
  z.int().min(1).max(65535).describe(description).optional();
const replicas = z
  .int()
  .min(0)
  .describe('How many pods. Unset, it is left to an autoscaler, starting at 1.')
  .optional();

const serviceSchema = z.object({
  port: port("The Service's port. Default: each port of the first container; 8080 with spec.image."),
  targetPort: port("The container's port. Default: the same."),
  type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer']).describe('Default ClusterIP.').optional(),
});

const exposeSchema = z.object({
  host: text('The host name. Default: any for an Ingress, and a generated one for a Route.').optional(),
  path: text('The path prefix. Default /.').regex(/^\//, 'expected a path that starts with /').optional(),
  ingressClassName: text("The Ingress's class.").optional(),
  tlsSecretName: text('The Secret with the certificate that an Ingress serves.').optional(),
  termination: z.enum(['edge', 'reencrypt', 'passthrough']).describe('Where a Route ends TLS.').optional(),
});

const overridesSchema = z.object({
  version: z
    .object({
      image: text("The repository. Default: the class's.").optional(),
      imageTag: text("The tag, with or without @digest. Default: the class's.").optional(),
      imagePullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).describe("Default: the class's.").optional(),
    })
    .describe("The first container's image.")
    .optional(),
  follow: flag('Roll out each push to the tag. Default: the tag is resolved when the version changes.'),
  pin: flag(
    'Write the digest with the tag. Default true. With false, a node may prove an image that only nodes can get.',
  ),
  replicas,
  env: z.array(embedded('An EnvVar.')).describe("Merged by name into the first container's.").optional(),
  resources: embedded("Replaces the first container's requests and limits.").optional(),
  imagePullSecrets: z.array(secretRef).describe("Added to the class's and the ServiceAccount's.").optional(),
  nodeSelector: z.record(z.string(), z.string()).describe("Merged into the class's.").optional(),
  tolerations: z.array(embedded('A Toleration.')).describe("Added to the class's.").optional(),
  affinity: embedded("Replaces the class's affinity.").optional(),
  topologySpreadConstraints: z
    .array(embedded('A TopologySpreadConstraint.'))
    .describe("Replace the class's.")
    .optional(),
  podLabels: z.record(z.string(), z.string()).describe("Labels for the pods. The class's win.").optional(),
  service: serviceSchema.describe('The Service.').optional(),
  expose: exposeSchema.describe('Makes an Ingress, or a Route on OpenShift.').optional(),
});

const componentSchema = z.object({
  kind: z.enum(['Deployment', 'StatefulSet', 'DaemonSet']).describe('Default Deployment.').optional(),
  template: embedded("A pod template. An app's version, env and resources go to its first container."),
  replicas,
  service: serviceSchema.describe('The Service.').optional(),
  volumeClaimTemplates: z.array(embedded('A PersistentVolumeClaim.')).describe('For a StatefulSet.').optional(),
  podManagementPolicy: z
    .enum(['Parallel', 'OrderedReady'])
    .describe('For a StatefulSet. Default Parallel, with which a broken pod does not block its own replacement.')
    .optional(),
});

const classSpecSchema = z.object({
  components: z.record(z.string(), componentSchema).meta({ minProperties: 1, description: 'The components, by name.' }),
});

export const appSpecSchema = z
  .object({
    className: text('The ManagedAppClass. Give this or image.').min(1).optional(),
    image: text('An image or an ImageStream, for an app of one component, main, with no class.').min(1).optional(),
    serviceAccountName: text("With image: an account to use in place of the app's own.").min(1).optional(),
    readinessProbe: embedded("With image: the container's readiness probe.").optional(),
    livenessProbe: embedded("With image: the container's liveness probe.").optional(),
    startupProbe: embedded("With image: the container's startup probe.").optional(),
    restricted: flag(
      "With image: run as Pod Security's restricted profile asks, so not as root and with no capabilities.",
    ),
    ...overridesSchema.shape,
    components: z
      .record(z.string(), overridesSchema)
      .describe('Overrides for single components, which win over those for all.')
      .optional(),
    interval: duration('How often to ask the registry about a followed tag. Default 1m.'),
    preflight: rolloutSpecSchema.shape.preflight,
    verify: rolloutSpecSchema.shape.verify
      .unwrap()
      .omit({ checks: true })
      .describe('What counts as running.')
      .optional(),
  })
  .meta({
    'x-kubernetes-validations': [
      { rule: 'has(self.className) != has(self.image)', message: 'give either className or image' },
      {
        rule: 'has(self.image) || !(has(self.serviceAccountName) || has(self.readinessProbe) || has(self.livenessProbe) || has(self.startupProbe))',
        message: 'the class sets the ServiceAccount and the probes',
      },
      { rule: 'has(self.image) || !has(self.restricted)', message: 'the class sets the security context' },
    ],
  });

const appStatusSchema = z.object({
  observedGeneration: z.int().describe('The generation of the spec that this describes.').optional(),
  phase: text('That of the component that is furthest from Verified.').optional(),
  ...problemSchema.partial().shape,
  pods: text('Pods that run their wanted images, out of all.').optional(),
  components: z
    .record(z.string(), rolloutStatusSchema)
    .describe("Each component's state, in the form of an ImageRollout's status.")
    .optional(),
  conditions: conditionsSchema.describe('Ready, Reconciling and Stalled.').optional(),
});

export type ComponentOverrides = z.infer<typeof overridesSchema>;
export type ClassComponent = z.infer<typeof componentSchema>;
export type AppSpec = z.infer<typeof appSpecSchema>;
export type AppStatus = z.infer<typeof appStatusSchema>;

export interface ManagedAppClass extends KubeObject {
  spec: z.infer<typeof classSpecSchema>;
}

export interface ManagedApp extends KubeObject {
  spec: AppSpec;
  status?: AppStatus;
}

export const managedAppKinds: KindDefinition[] = [
  {
    kind: 'ManagedAppClass',
    plural: 'managedappclasses',
    namespaced: false,
    description: 'A pod template for each component of an application.',
    spec: classSpecSchema.describe('The components.'),
    columns: [],
  },
  {
    kind: 'ManagedApp',
    plural: 'managedapps',
    shortNames: ['mapp'],
    namespaced: true,
    description: 'Runs a class or an image, and makes no pod until its image can be pulled.',
    spec: appSpecSchema.describe('What to run.'),
    status: appStatusSchema.describe('What runs, or why not.'),
    columns: [
      { name: 'Class', jsonPath: '.spec.className' },
      { name: 'Pods', jsonPath: '.status.pods' },
      { name: 'Phase', jsonPath: '.status.phase' },
      { name: 'Reason', jsonPath: '.status.reason' },
      { name: 'Cause', jsonPath: '.status.cause', priority: 1 },
    ],
  },
];
