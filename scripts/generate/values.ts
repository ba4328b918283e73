import { Document, isMap, isScalar } from 'yaml';
import * as z from 'zod';
import { switchNames } from '../../src/controller/features.ts';
import { configSchema } from '../../src/model/api/config.ts';
import { notice } from './text.ts';

const text = (description: string, value = ''): z.ZodType => z.string().describe(description).default(value);
const flag = (description: string, value = false): z.ZodType => z.boolean().describe(description).default(value);
const list = (description: string, item: z.ZodType, value: unknown[] = []): z.ZodType =>
  z.array(item).describe(description).default(value);
const labels = (description: string): z.ZodType => z.record(z.string(), z.string()).describe(description).default({});
const section = (description: string, shape: z.ZodRawShape): z.ZodType =>
  z.object(shape).describe(description).prefault({});

/** A piece of a Kubernetes object, which the API server checks. */
const piece = z.record(z.string(), z.unknown());
const passed = (description: string, value = {}): z.ZodType => piece.describe(description).default(value);

const containerSecurity = passed(
  "Each field replaces the chart's own: a read-only root, no capabilities, no escalation.",
);

const tools = z.enum(switchNames('compat'));
/** The agent has a section of its own. */
const enabled = switchNames('enable').filter((name) => name !== 'agent');

const valuesSchema = z.object({
  image: section('The image of the controller and the agent.', {
    repository: text('Required. docs/administration/install.md shows how to build it.'),
    tag: text("Default: the chart's version."),
    digest: z
      .string()
      .regex(/^(sha256:[a-f0-9]{64})?$/)
      .describe('Pins the tag.')
      .default(''),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).default('IfNotPresent'),
  }),
  imagePullSecrets: list("For Landfall's own image, each as {name: SECRET}.", z.object({ name: z.string() })),
  replicas: z.int().min(0).describe('One leads, and the others stand by.').default(2),
  watchNamespace: text('Serve this namespace alone, with a Role in it. Default: all namespaces.'),
  enable: list(`Features to switch on, each with its rights: ${enabled.join(', ')}.`, z.enum(enabled)),
  compat: list(`Other tools whose resources to serve: ${switchNames('compat').join(', ')}.`, tools),
  config: configSchema
    .describe("The administrator's configuration; docs/reference/api.md lists its fields.")
    .default({}),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']).default('info'),
  maxConcurrentRollouts: z
    .int()
    .min(0)
    .describe('How many rollouts may be under way at once; 0 is no limit.')
    .default(0),
  extraArgs: list('More flags for `landfall controller`.', z.string()),
  crds: section('Uninstalling keeps the CRDs, and so every resource of their kinds.', {
    install: flag('Turn it off in every release but one.', true),
    compat: list("Also install these tools' CRDs. Only where the tool itself has never been installed.", tools),
  }),
  rbac: section('Rights follow the features that are switched on.', {
    create: flag('Make the roles and their bindings.', true),
    clusterScoped: flag(
      'With watchNamespace: also grant what no Role can, such as reading nodes. docs/administration/install.md says what needs it.',
      true,
    ),
    aggregate: flag("Let the built-in view, edit and admin roles cover Landfall's namespaced kinds.", true),
    freezeReaders: list(
      "Who may list the freezes in Landfall's namespace, so that those hold their commands. Each is a RoleBinding's subject.",
      piece,
    ),
    extraRules: list('More rules, in the namespaces that are served.', piece),
  }),
  serviceAccount: section("The controller's account.", { annotations: labels("Such as a cloud's workload identity.") }),
  agent: section("Pulls through each node's container runtime, with no pod. Needs Kubernetes 1.30.", {
    enabled: flag('Run it.'),
    namespaces: list('Whose pulls it serves; "*" is all. Default: watchNamespace.', z.string()),
    criSocket: z
      .string()
      .regex(/^(\/.+\/[^/]+)?$/)
      .describe("The runtime's socket on the node. Default: the usual ones under /run.")
      .default(''),
    maxPulls: z.int().min(1).describe('At once, on each node.').default(3),
    resources: passed('Of its container.', { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '128Mi' } }),
    nodeSelector: labels('Nodes without an agent pull with pods.'),
    tolerations: list('Default: every taint.', piece, [{ operator: 'Exists' }]),
    affinity: passed('Of its pods, such as to keep them off virtual nodes.'),
    priorityClassName: text('Of its pods.'),
    podSecurityContext: passed("Each field replaces the chart's own: root, with the runtime's seccomp profile."),
    securityContext: containerSecurity,
  }),
  dashboard: section('Read-only, and with no login. It shows every namespace that is served.', {
    enabled: flag("Serve it on each pod's loopback, for `kubectl port-forward`."),
    service: flag('Also serve it on port 7428 of the Service, to whoever can reach that.'),
    hosts: list("Names that it is reached by, such as a proxy's. The Service's own are known.", z.string()),
  }),
  imageUpdater: section("With compat: [image-updater]. Image Updater's own ConfigMap is read too.", {
    namespace: text("Where that ConfigMap is. Default: Argo CD's namespace."),
    selector: text('Take only the Applications with these labels, such as updater=landfall.'),
    requireUseAnnotations: flag('Read annotations only where an ImageUpdater says useAnnotations.'),
    scripts: z
      .record(z.string().regex(/^[\w.-]+$/), z.string())
      .describe('Login scripts for `ext:`, by file name. They are put in /scripts.')
      .default({}),
    webhookPort: z
      .int()
      .min(0)
      .max(65_535)
      .describe('Takes its webhooks on this port of the Service, usually 8082. 0 adds no port.')
      .default(0),
  }),
  flux: section('With compat: [flux].', {
    eventsAddress: text(
      "Where Flux's notification-controller takes events, for its Alerts. Empty sends none.",
      'http://notification-controller.flux-system.svc.cluster.local./',
    ),
  }),
  keel: section('With compat: [keel]. Its login goes in `env` or `envFrom`, under the names that Keel has for it.', {
    port: z.int().min(1).max(65_535).describe('Of the Service, for its webhooks and approvals.').default(9300),
    helm: flag('Follow the keel: block of Helm releases. Grants listing and writing every Secret that is served.'),
  }),
  metrics: section('Metrics are always served, on port 8080 of the Service.', {
    serviceMonitor: section('For the Prometheus Operator.', {
      enabled: flag('Make a ServiceMonitor.'),
      interval: text('Between scrapes.', '30s'),
      labels: labels('That your Prometheus selects.'),
    }),
    alerts: section('The rules in files/alerts.yaml.', {
      enabled: flag('Make a PrometheusRule.'),
      labels: labels('That your Prometheus selects.'),
    }),
    grafanaDashboard: section('The dashboard in files/grafana-dashboard.json.', {
      enabled: flag("Make a ConfigMap for Grafana's sidecar."),
    }),
  }),
  resources: passed("Of the controller's container.", {
    requests: { cpu: '50m', memory: '192Mi' },
    limits: { memory: '1Gi' },
  }),
  scratchSize: text('The most that Git clones and rendering may take up in /tmp.', '2Gi'),
  env: list('More variables, such as HTTPS_PROXY.', piece),
  envFrom: list('Secrets or ConfigMaps of variables.', piece),
  extraVolumes: list('For the files that `config` names.', piece),
  extraVolumeMounts: list('Where the controller sees them.', piece),
  podLabels: labels("Of the controller's pods."),
  podAnnotations: labels("Of the controller's pods."),
  nodeSelector: labels("Of the controller's pods."),
  tolerations: list("Of the controller's pods.", piece),
  affinity: passed("Of the controller's pods. They spread over nodes without it."),
  priorityClassName: text("Of the controller's pods."),
  podSecurityContext: passed("Each field replaces the chart's own: not root, with the runtime's seccomp profile."),
  securityContext: containerSecurity,
  global: piece.optional(),
});

export function valuesJsonSchema(): object {
  return z.toJSONSchema(valuesSchema, {
    target: 'draft-7',
    io: 'input',
    // A misspelt value must not pass in silence.
    override: ({ jsonSchema }) => {
      if (jsonSchema.properties) jsonSchema.additionalProperties ??= false;
    },
  });
}

function describeKeys(node: unknown, schema: z.ZodType): void {
  const inner = schema instanceof z.ZodPrefault || schema instanceof z.ZodDefault ? schema.unwrap() : schema;
  if (!isMap(node) || !(inner instanceof z.ZodObject)) return;
  for (const { key, value } of node.items) {
    if (!isScalar(key)) continue;
    const field = inner.shape[String(key.value)] as z.ZodDefault<z.ZodType>;
    const { description } = field.unwrap();
    if (description) key.commentBefore = ` ${description}`;
    key.spaceBefore = schema === valuesSchema;
    describeKeys(value, field);
  }
}

/** The defaults, each under its description. */
export function valuesFile(): string {
  const document = new Document(valuesSchema.parse({}), { aliasDuplicateObjects: false });
  describeKeys(document.contents, valuesSchema);
  return `# ${notice} The source is scripts/generate/values.ts.\n${document.toString()}`;
}
