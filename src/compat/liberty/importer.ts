import * as z from 'zod';
import { ifAny } from '../../base/collections.ts';
import { commaSeparated } from '../../base/flags.ts';
import { isRecord, valueAt } from '../../base/json.ts';
import { formatPath } from '../../base/path.ts';
import { invalidArgument } from '../../base/problem.ts';
import { apiVersion } from '../../model/api/fields.ts';
import { type AppSpec, appSpecSchema } from '../../model/api/managed-app.ts';
import type { Labels } from '../../model/api/objects.ts';
import { parseReference } from '../../model/image/reference.ts';
import type { Imported, Importer } from '../../runtime/feature.ts';
import { parseSpec, withoutNulls } from '../foreign-spec.ts';
import { affinityOf, spreadOf } from './placement.ts';
import { hasAction, probeOf } from './probes.ts';

const map = z.record(z.string(), z.unknown());
const texts = z.record(z.string(), z.string());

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
    applicationName: z.string(),
    applicationVersion: z.string(),
    probes: z
      .object({
        readiness: map,
        liveness: map,
        startup: map,
        enableFileBased: z.boolean(),
        checkInterval: z.string(),
        startupCheckInterval: z.string(),
      })
      .partial(),
    affinity: z
      .object({
        nodeAffinity: map,
        podAffinity: map,
        podAntiAffinity: map,
        nodeAffinityLabels: texts,
        architecture: z.array(z.string()),
      })
      .partial(),
    topologySpreadConstraints: z.object({ constraints: z.array(map), disableOperatorDefaults: z.boolean() }).partial(),
    tolerations: z.array(map),
    nodeSelector: texts,
  })
  .partial()
  .extend({ applicationImage: z.string().min(1) });

type LibertyApplication = z.infer<typeof sourceSchema>;
type Dropped = Imported['dropped'];

/** An application, and what else decides which defaults the operator gives it. */
interface Subject {
  source: LibertyApplication;
  /** Its spec with the fields that are not carried. */
  given: unknown;
  name: string;
  labels: Labels;
  isV1: boolean;
  managesTls: boolean;
  /** Whether its status shows an operator of 1.6 or later. A manifest has no status. */
  hasRecentOperator?: boolean;
}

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

function probesOf({ source: { probes = {} }, managesTls, hasRecentOperator }: Subject, port: number): Partial<AppSpec> {
  // Before 1.6 the operator asked by HTTPS even without manageTLS, so an application that ran there serves it.
  const scheme = managesTls || hasRecentOperator === false ? 'HTTPS' : 'HTTP';
  const endpoint = { port, scheme, fillsEveryProbe: hasRecentOperator === true };
  return {
    readinessProbe: probeOf('readiness', probes, endpoint),
    livenessProbe: probeOf('liveness', probes, endpoint),
    startupProbe: probeOf('startup', probes, endpoint),
  };
}

/** The operator adds the variables that are not set. Only the intervals in `probes` replace one that is. */
function envOf({ source: { env = [], probes = {} }, managesTls }: Subject): Record<string, unknown>[] {
  const isFileBased = probes.enableFileBased && (probes.readiness ?? probes.liveness ?? probes.startup);
  const intervals: Record<string, string | undefined> = isFileBased
    ? { MP_HEALTH_CHECK_INTERVAL: probes.checkInterval, MP_HEALTH_STARTUP_CHECK_INTERVAL: probes.startupCheckInterval }
    : {};
  const usual = Object.entries({
    WLP_LOGGING_CONSOLE_LOGLEVEL: 'info',
    WLP_LOGGING_CONSOLE_SOURCE: 'message,accessLog,ffdc,audit',
    WLP_LOGGING_CONSOLE_FORMAT: 'json',
    ...(isFileBased && { MP_HEALTH_CHECK_INTERVAL: '5s', MP_HEALTH_STARTUP_CHECK_INTERVAL: '100ms' }),
    ...(managesTls && { SEC_IMPORT_K8S_CERTS: 'true' }),
  }).map(([name, value]) => ({ name, value }));
  return [...env, ...usual.filter(({ name }) => !env.some((own) => own.name === name))].map((variable) => {
    const value = intervals[String(variable.name)];
    return typeof value === 'string' && value ? { name: variable.name, value } : variable;
  });
}

/** Network policies and monitors select by these. */
function podLabelsOf({ source, name, labels }: Subject): Labels {
  const { 'app.kubernetes.io/instance': _instance, ...own } = labels;
  return {
    'app.kubernetes.io/name': name,
    'app.kubernetes.io/component': 'backend',
    'apps.openliberty.io/name': name,
    ...(source.applicationVersion && { 'app.kubernetes.io/version': source.applicationVersion }),
    ...own,
    'app.kubernetes.io/part-of': source.applicationName || own['app.kubernetes.io/part-of'] || name,
  };
}

function specOf(subject: Subject): Record<string, unknown> {
  const { source, given, name, isV1, managesTls } = subject;
  const { route = {}, service = {} } = source;
  // A context of its own may name the user, without which the image might not start as restricted.
  const hasOwnContext = ifAny(valueAt(given, ['securityContext']) ?? {}) !== undefined;
  const port = service.port ?? (managesTls ? 9443 : 9080);
  const secrets = commaSeparated(source.pullSecret ?? '');
  const termination = route.termination ?? (managesTls ? 'passthrough' : undefined);
  return {
    image: source.applicationImage,
    version: source.pullPolicy && { imagePullPolicy: source.pullPolicy },
    replicas: valueAt(given, ['autoscaling']) ? undefined : source.replicas,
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
    env: envOf(subject),
    resources: source.resources,
    tolerations: source.tolerations,
    nodeSelector: source.nodeSelector,
    affinity: affinityOf(name, source.affinity),
    topologySpreadConstraints: ifAny(spreadOf(name, source.topologySpreadConstraints)),
    podLabels: podLabelsOf(subject),
    restricted: (isV1 && !hasOwnContext) || undefined,
    ...probesOf(subject, service.targetPort ?? port),
  };
}

function remarksOn({ source, given, isV1, managesTls, hasRecentOperator }: Subject): Dropped {
  const remarks: Dropped = [];
  const remark = (field: string, why: string): void => void remarks.push({ field: `spec.${field}`, why });
  const noCertificate = 'no certificate is issued, so the server presents its own';
  if (managesTls) remark('manageTLS', `${noCertificate}; set service.port to 9080 for plain HTTP`);
  if (source.route && !source.expose) remark('route', 'expose is not true, so it had no effect');
  if (source.serviceAccount && source.serviceAccountName)
    remark('serviceAccountName', 'serviceAccount hides it, so it had no effect');
  if (isV1 && !valueAt(given, ['networkPolicy']))
    remark('networkPolicy', 'the operator makes one by default, and the app makes none');
  const { readiness, liveness, startup, enableFileBased } = source.probes ?? {};
  if (isV1 && hasRecentOperator === undefined && !enableFileBased && [readiness, liveness, startup].some(hasAction))
    remark(
      'probes',
      'one with an action of its own is kept as written; to get the defaults that 1.6 and later add to it, import the live resource',
    );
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
    const [, major, minor] = /^(\d+)\.(\d+)/.exec(String(valueAt(object, ['status', 'versions', 'reconciled']))) ?? [];
    const hasRecentOperator = major ? Number(major) > 1 || (major === '1' && Number(minor) >= 6) : undefined;
    const subject = {
      source,
      given,
      name,
      labels: labels ?? {},
      isV1: version === 'v1',
      managesTls,
      hasRecentOperator,
    };
    const spec = withoutNulls(parseSpec(appSpecSchema, specOf(subject), `${title} cannot be imported`));
    const ownAnnotations = Object.keys(annotations ?? {}).filter((key) => !key.startsWith('kubectl.kubernetes.io/'));
    const metadata = { name, ...(namespace && { namespace }), ...(labels && { labels }) };
    const app = { apiVersion, kind: 'ManagedApp', metadata, spec };
    return {
      objects: [app],
      dropped: [
        ...notCarried(given, source, ['spec']).filter(
          ({ field }) => valueAt(given, [field.slice('spec.'.length)]) !== false,
        ),
        ...remarksOn(subject),
        ...ownAnnotations.map((key) => ({
          field: formatPath(['metadata', 'annotations', key]),
          why: 'annotations are not passed on',
        })),
      ],
    };
  },
};
