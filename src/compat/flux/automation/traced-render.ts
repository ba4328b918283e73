import type { Resource } from '../../../clients/kube/resource.ts';
import { labelledDeployers } from '../../../model/api/flux.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import { isFluxRelease } from '../../../model/edit/kinds.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import { hasVariable, type ObjectName } from '../../../model/edit/wanted.ts';
import { workloadKinds } from '../../../observe/workloads.ts';
import type { Source } from '../../../ports/target.ts';
import type { Rendered } from '../../../render/contract.ts';
import { hasPartOfTrace, hasTrace, traceNumbersIn, traceText } from '../trace-text.ts';

/** What a render with traces shows of the objects in the cluster. */

export interface RenderedContainer {
  object: ObjectName;
  container: string;
  image: string;
  isOfRelease: boolean;
}

export interface TracedRender {
  /** By the object and the container's name. */
  containers: Record<string, RenderedContainer>;
  /** By object, the traces in it. For a HelmRelease, also those in the values that it refers to. */
  objects: Record<string, string>;
}

export interface LiveObject {
  resource: Resource;
  object: KubeObject;
  /** Of all that its deployer makes. Absent where that cannot be rendered. */
  render?: TracedRender;
}

const objectKey = ({ kind, namespace, name }: ObjectName): string => `${kind} ${namespace}/${name}`;

const tracesIn = (value: unknown): string => traceNumbersIn(JSON.stringify(value)).map(traceText).join(' ');

export function summaryOf({ objects, images, releases = [] }: Rendered): TracedRender {
  const containers = images.flatMap(({ object, container, image, release, isTest }) =>
    container && !isTest && !hasPartOfTrace(image) ? { object, container, image, isOfRelease: Boolean(release) } : [],
  );
  const holdsImages = new Set(images.map(({ object }) => objectKey(object)));
  const applied = objects.filter((object) => !isFluxRelease(object) && holdsImages.has(objectKey(nameOf(object))));
  return {
    containers: Object.fromEntries(containers.map((one) => [`${objectKey(one.object)} ${one.container}`, one])),
    objects: Object.fromEntries([
      ...applied.map((object) => [objectKey(nameOf(object)), tracesIn(object)]),
      ...releases.map(({ object, values }) => [objectKey(nameOf(object)), tracesIn([object, values])]),
    ]),
  };
}

export const isContainer = (source: Source): boolean => source.isAt({ containers: [source.id] }) === true;

const nameOfLive = ({ resource: { kind }, object: { metadata } }: LiveObject): ObjectName => ({
  kind,
  namespace: metadata.namespace,
  name: metadata.name,
});

/** What the Kustomization applies to make it: its HelmRelease, or else the object itself. */
export function appliedObjectOf(live: LiveObject): ObjectName {
  return labelledDeployers(live.object).find(({ kind }) => kind === 'HelmRelease') ?? nameOfLive(live);
}

/** With its traces. Nothing where the render does not have that container. */
export function renderedImageOf(live: LiveObject, source: Source): string | undefined {
  const key = `${objectKey(nameOfLive(live))} ${source.id}`;
  return isContainer(source) ? live.render?.containers[key]?.image : undefined;
}

/** Nothing where the render does not have that object. */
export const tracesInAppliedObject = (live: LiveObject): string | undefined =>
  live.render?.objects[objectKey(appliedObjectOf(live))];

/** The containers with a trace whose workloads the Kustomization applies itself, and the cluster lacks. */
export function absentContainers(render: TracedRender, deployed: readonly LiveObject[]): RenderedContainer[] {
  const present = new Set(deployed.map((live) => objectKey(nameOfLive(live))));
  return Object.values(render.containers).filter(({ object, image, isOfRelease }) => {
    const key = objectKey(object);
    const isWorkload = workloadKinds.some(({ resource }) => resource.kind === object.kind);
    const isNameKnown = object.namespace !== undefined && !hasVariable(key) && !hasTrace(key);
    return hasTrace(image) && !isOfRelease && isWorkload && isNameKnown && !present.has(key);
  });
}
