import { ifAny, unique, uniqueBy } from '../../base/collections.ts';
import { isRecord, valueAt } from '../../base/json.ts';
import { invalidArgument, type Problem, Refusal } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import type { ClassComponent, ComponentOverrides, ManagedApp, ManagedAppClass } from '../../model/api/managed-app.ts';
import type { Container, Labels, PodSpec, PodTemplate } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { pullSecretNames } from '../../model/diagnose/workload.ts';
import { completeVersion } from '../../model/image/partial-version.ts';

export const appLabel = 'landfall.dev/app';
const componentLabel = 'landfall.dev/component';

type AppContainer = Container & {
  env?: Record<string, unknown>[];
  resources?: unknown;
  ports?: { name?: string; containerPort: number; protocol?: string }[];
};

type AppPodSpec = PodSpec & { containers: AppContainer[]; topologySpreadConstraints?: unknown[] };

/** A class's component with an app's overrides in place. Its template has the images as they were asked for. */
export interface Component
  extends Pick<ComponentOverrides, 'follow' | 'pin' | 'replicas' | 'service' | 'expose'>,
    Pick<ClassComponent, 'volumeClaimTemplates' | 'podManagementPolicy'> {
  name: string;
  /** Of its workload, Service and Ingress or Route. */
  objectName: string;
  kind: NonNullable<ClassComponent['kind']>;
  selector: Labels;
  template: PodTemplate & { spec: AppPodSpec };
  /** Why nothing of it may be written. */
  problem?: Problem;
}

/** It only takes rights away, so an app may ask for it. */
const restrictedContext = {
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  runAsNonRoot: true,
  seccompProfile: { type: 'RuntimeDefault' },
};

/** An app with only an image is an app of this class. */
function implicitClass({ spec }: ManagedApp): Record<string, ClassComponent> {
  const { image, serviceAccountName, readinessProbe, livenessProbe, startupProbe, service } = spec;
  const ports = [{ name: 'http', containerPort: service?.targetPort ?? service?.port ?? 8080 }];
  const security = spec.restricted && { securityContext: restrictedContext };
  const containers = [{ name: 'app', image, ports, readinessProbe, livenessProbe, startupProbe, ...security }];
  return { main: { template: { spec: { serviceAccountName, containers } } } };
}

function mergeOverrides(shared: ComponentOverrides, own: ComponentOverrides = {}): ComponentOverrides {
  return {
    ...shared,
    ...own,
    version: { ...shared.version, ...own.version },
    env: [...(shared.env ?? []), ...(own.env ?? [])],
    imagePullSecrets: [...(shared.imagePullSecrets ?? []), ...(own.imagePullSecrets ?? [])],
    nodeSelector: { ...shared.nodeSelector, ...own.nodeSelector },
    podLabels: { ...shared.podLabels, ...own.podLabels },
    tolerations: [...(shared.tolerations ?? []), ...(own.tolerations ?? [])],
  };
}

/** A variable keeps its place, as later ones may refer to it. */
function mergeEnv(all: Record<string, unknown>[]): Record<string, unknown>[] {
  return [...new Map(all.map((variable) => [variable.name, variable])).values()];
}

/** Only these fields are taken from an app, so that it cannot change a class's security settings. */
function overridden(spec: AppPodSpec, overrides: ComponentOverrides, image: string | undefined): AppPodSpec {
  const [first, ...others] = spec.containers as [AppContainer, ...AppContainer[]];
  const main: AppContainer = {
    ...first,
    image,
    imagePullPolicy: overrides.version?.imagePullPolicy ?? first.imagePullPolicy,
    env: ifAny(mergeEnv([...(first.env ?? []), ...(overrides.env ?? [])])),
    resources: overrides.resources ?? first.resources,
  };
  return {
    ...spec,
    containers: [main, ...others],
    imagePullSecrets: ifAny(unique([spec, overrides].flatMap(pullSecretNames)).map((name) => ({ name }))),
    nodeSelector: ifAny({ ...spec.nodeSelector, ...overrides.nodeSelector }),
    tolerations: ifAny([...(spec.tolerations ?? []), ...(overrides.tolerations ?? [])]),
    affinity: (overrides.affinity as PodSpec['affinity']) ?? spec.affinity,
    topologySpreadConstraints: overrides.topologySpreadConstraints ?? spec.topologySpreadConstraints,
  };
}

/** The API server keeps a class's template unchecked, so the parts that are read here must be checked here. */
function templateFault(template: unknown): string | undefined {
  const listAt = (root: unknown, key: string): unknown => valueAt(root, [key]) ?? [];
  const isMaps = (list: unknown): list is Record<string, unknown>[] => Array.isArray(list) && list.every(isRecord);
  const spec = valueAt(template, ['spec']);
  const notMaps = ['containers', 'initContainers', 'volumes', 'imagePullSecrets', 'tolerations'].find(
    (key) => !isMaps(listAt(spec, key)),
  );
  if (notMaps) return `spec.${notMaps} is not a list of objects`;
  const containers = ['containers', 'initContainers'].flatMap((key) => listAt(spec, key) as Record<string, unknown>[]);
  if (!valueAt(spec, ['containers', 0])) return 'it has no container';
  if (containers.some(({ name }) => typeof name !== 'string')) return 'a container has no name';
  if (uniqueBy(containers, ({ name }) => String(name)).length < containers.length)
    return 'two containers have one name';
  const broken = containers.find(
    (container, position) =>
      typeof (container.image ?? (position === 0 ? '' : undefined)) !== 'string' ||
      !isMaps(listAt(container, 'env')) ||
      !isMaps(listAt(container, 'ports')),
  );
  return broken && `container ${broken.name} lacks an image, or its env or ports is not a list of objects`;
}

function nameProblem(objectName: string, kind: Component['kind']): Problem | undefined {
  // A StatefulSet's name goes into a label of its pods, with a hash.
  const most = kind === 'StatefulSet' ? 52 : 63;
  if (objectName.length <= most && /^[a-z]([a-z0-9-]*[a-z0-9])?$/.test(objectName)) return undefined;
  const fix = `Name the app so that this starts with a letter, and has at most ${most} lowercase letters, digits and hyphens.`;
  return invalidArgument(`"${objectName}" cannot be the name of a ${kind} and its Service.`, fix).problem;
}

function componentOf({ metadata, spec }: ManagedApp, name: string, given: ClassComponent): Component {
  const fault = templateFault(given.template);
  if (fault) {
    const cause = `The template of ${name} in ManagedAppClass ${spec.className} is not valid: ${fault}.`;
    throw invalidArgument(cause, kubectl.edit(undefined, 'managedappclass', spec.className));
  }
  const template = given.template as unknown as Component['template'];
  const overrides = mergeOverrides(spec, spec.components?.[name]);
  const completion = completeVersion(overrides.version ?? {}, template.spec.containers[0]?.image);
  const { kind = 'Deployment', volumeClaimTemplates, podManagementPolicy } = given;
  const objectName = spec.className ? `${metadata.name}-${name}` : metadata.name;
  const selector = { [appLabel]: metadata.name, [componentLabel]: name };
  const usual = { 'app.kubernetes.io/instance': metadata.name, 'app.kubernetes.io/component': name };
  const podSpec = overridden(template.spec, overrides, 'image' in completion ? completion.image : undefined);
  return {
    ...{ name, objectName, kind, selector, volumeClaimTemplates, podManagementPolicy },
    ...{ follow: overrides.follow, pin: overrides.pin, expose: overrides.expose },
    replicas: kind === 'DaemonSet' ? undefined : (overrides.replicas ?? given.replicas),
    service: { ...given.service, ...overrides.service },
    template: {
      metadata: {
        ...template.metadata,
        labels: { ...usual, ...overrides.podLabels, ...template.metadata?.labels, ...selector },
      },
      spec: { ...podSpec, serviceAccountName: podSpec.serviceAccountName ?? metadata.name },
    },
    problem: nameProblem(objectName, kind) ?? ('problem' in completion ? completion.problem : undefined),
  };
}

/** What an app is made of. Refuses an app that cannot be worked out as a whole. */
export function componentsOf(app: ManagedApp, itsClass: ManagedAppClass | undefined): Component[] {
  const { spec } = app;
  if (spec.className && !itsClass) {
    const cause = `There is no ManagedAppClass ${spec.className}.`;
    throw new Refusal({ reason: 'ClassNotFound', cause, fix: `See which there are: ${kubectl.listClasses()}` });
  }
  const given = itsClass?.spec.components ?? implicitClass(app);
  const names = Object.keys(given).sort();
  const unknown = Object.keys(spec.components ?? {}).find((name) => !names.includes(name));
  if (unknown) {
    const cause = `spec.components names ${unknown}, but the app has only ${listed(names, 10)}.${didYouMean(unknown, names)}`;
    throw invalidArgument(cause, 'Correct the name, or remove that entry.');
  }
  if (spec.expose && names.length > 1) {
    const fix = 'Move it to spec.components.NAME.expose.';
    throw invalidArgument(`spec.expose does not say which of ${listed(names, 10)} it is for.`, fix);
  }
  return names.map((name) => componentOf(app, name, given[name] as ClassComponent));
}
