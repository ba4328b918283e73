import * as z from 'zod';
import { commaSeparated } from '../../base/flags.ts';
import { isRecord, valueAt } from '../../base/json.ts';
import { formatPath } from '../../base/path.ts';
import { invalidArgument } from '../../base/problem.ts';
import { apiVersion } from '../../model/api/fields.ts';
import { type AppSpec, appSpecSchema } from '../../model/api/managed-app.ts';
import { parseReference } from '../../model/image/reference.ts';
import type { Imported, Importer } from '../../runtime/feature.ts';
import { parseSpec, withoutNulls } from '../foreign-spec.ts';

const map = z.record(z.string(), z.unknown());

/** The fields that are carried. */
const sourceSchema = z
  .object({
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    pullSecret: z.string(),
    serviceAccountName: z.string(),
    serviceAccount: z.object({ name: z.string() }).partial(),
    replicas: z.int().min(0),
    expose: z.boolean(),
    manageTLS: z.boolean(),
    route: z
      .object({ host: z.string(), path: z.string(), termination: z.string(), certificateSecretRef: z.string() })
      .partial(),
    service: z.object({ port: z.int(), targetPort: z.int(), type: z.string() }).partial(),
    env: z.array(map),
    resources: map,
    probes: z.object({ readiness: map, liveness: map, startup: map }).partial(),
    affinity: z.object({ nodeAffinity: map, podAffinity: map, podAntiAffinity: map }).partial(),
    tolerations: z.array(map),
    nodeSelector: z.record(z.string(), z.string()),
  })
  .partial()
  .extend({ applicationImage: z.string().min(1) });

type LibertyApplication = z.infer<typeof sourceSchema>;
type Dropped = Imported['dropped'];

const inClass = 'an app cannot set it; put it in the template of a ManagedAppClass';
const classFields = ['securityContext', 'volumes', 'volumeMounts', 'envFrom', 'initContainers', 'sidecarContainers'];
const whyDropped: Record<string, string> = {
  autoscaling: 'make a HorizontalPodAutoscaler for the Deployment, and leave replicas unset',
  statefulSet: 'the app makes a Deployment; a ManagedAppClass can make a StatefulSet',
  createKnativeService: 'the app makes a Deployment and a Service',
  networkPolicy: 'the app makes no NetworkPolicy',
  monitoring: 'the app makes no ServiceMonitor',
  ...Object.fromEntries(classFields.map((field) => [field, inClass])),
};

function notCarried(given: unknown, kept: unknown, path: string[]): Dropped {
  if (!isRecord(given) || !isRecord(kept)) return [];
  return Object.entries(given).flatMap(([key, value]) => {
    if (Object.hasOwn(kept, key)) return notCarried(value, kept[key], [...path, key]);
    const why =
      (path.length === 1 && Object.hasOwn(whyDropped, key) && whyDropped[key]) || 'a ManagedApp has no such setting';
    return [{ field: formatPath([...path, key]), why }];
  });
}

/** The operator fills in a probe that names no action with Liberty's health endpoint. */
function probesOf({ probes = {} }: LibertyApplication, port: number, scheme: string): Partial<AppSpec> {
  const filled = (probe: Record<string, unknown> | undefined, path: string): Record<string, unknown> | undefined =>
    !probe || ['exec', 'httpGet', 'tcpSocket', 'grpc'].some((action) => probe[action])
      ? probe
      : { ...probe, httpGet: { path, port, scheme } };
  return {
    readinessProbe: filled(probes.readiness, '/health/ready'),
    livenessProbe: filled(probes.liveness, '/health/live'),
    startupProbe: filled(probes.startup, '/health/started'),
  };
}

function specOf(source: LibertyApplication, managesTls: boolean): Record<string, unknown> {
  const { route = {}, service = {}, affinity } = source;
  const port = service.port ?? (managesTls ? 9443 : 9080);
  const secrets = commaSeparated(source.pullSecret ?? '');
  const termination = route.termination ?? (managesTls ? 'passthrough' : undefined);
  return {
    image: source.applicationImage,
    version: source.pullPolicy && { imagePullPolicy: source.pullPolicy },
    replicas: source.replicas,
    // The newer block hides the older field even where it names no account.
    serviceAccountName: (source.serviceAccount ? source.serviceAccount.name : source.serviceAccountName) || undefined,
    imagePullSecrets: secrets.length > 0 ? secrets.map((name) => ({ name })) : undefined,
    service: { ...service, port },
    expose: source.expose
      ? {
          host: route.host || undefined,
          path: route.path || undefined,
          termination: route.path && termination === 'passthrough' ? undefined : termination,
          tlsSecretName: route.certificateSecretRef,
        }
      : undefined,
    env: source.env,
    resources: source.resources,
    tolerations: source.tolerations,
    nodeSelector: source.nodeSelector,
    affinity: affinity && Object.keys(affinity).length > 0 ? affinity : undefined,
    ...probesOf(source, service.targetPort ?? port, managesTls ? 'HTTPS' : 'HTTP'),
  };
}

function remarksOn(source: LibertyApplication, managesTls: boolean): Dropped {
  const remarks: Dropped = [];
  const remark = (field: string, why: string): void => void remarks.push({ field: `spec.${field}`, why });
  const noCertificate = 'no certificate is issued, so the server presents its own';
  if (managesTls) remark('manageTLS', `${noCertificate}; set service.port to 9080 for plain HTTP`);
  if (source.route && !source.expose) remark('route', 'expose is not true, so it had no effect');
  if (source.serviceAccount && source.serviceAccountName)
    remark('serviceAccountName', 'serviceAccount hides it, so it had no effect');
  return remarks;
}

export const libertyImporter: Importer = {
  group: 'apps.openliberty.io',
  kind: 'OpenLibertyApplication',
  convert(object) {
    const { name, namespace, labels, annotations = {} } = object.metadata;
    const title = `OpenLibertyApplication ${name ?? 'with no name'}`;
    if (!name) throw invalidArgument(`An ${title} cannot be imported.`, 'Set metadata.name.');
    const version = String(object.apiVersion).split('/').at(-1);
    if (version !== 'v1' && version !== 'v1beta2')
      throw invalidArgument(`${title} is of version ${version}.`, 'Give it as v1 or v1beta2.');
    const given = withoutNulls(object.spec);
    const source = parseSpec(sourceSchema, given, `${title} cannot be imported`);
    parseReference(source.applicationImage);
    // TLS is on by default from v1. The releases that v1beta2 was written for served plain HTTP.
    const managesTls = source.manageTLS ?? version === 'v1';
    const spec = withoutNulls(parseSpec(appSpecSchema, specOf(source, managesTls), `${title} cannot be imported`));
    const ownAnnotations = Object.keys(annotations ?? {}).filter((key) => !key.startsWith('kubectl.kubernetes.io/'));
    const metadata = { name, ...(namespace && { namespace }), ...(labels && { labels }) };
    const app = { apiVersion, kind: 'ManagedApp', metadata, spec };
    return {
      objects: [app],
      dropped: [
        ...notCarried(given, source, ['spec']).filter(
          ({ field }) => valueAt(given, [field.slice('spec.'.length)]) !== false,
        ),
        ...remarksOn(source, managesTls),
        ...ownAnnotations.map((key) => ({
          field: formatPath(['metadata', 'annotations', key]),
          why: 'annotations are not passed on',
        })),
      ],
    };
  },
};
