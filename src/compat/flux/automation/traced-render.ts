import { unique } from '../../../base/collections.ts';
import { valueAt } from '../../../base/json.ts';
import type { Resource } from '../../../clients/kube/resource.ts';
import { labelledDeployers } from '../../../model/api/flux.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import { isFluxRelease } from '../../../model/edit/kinds.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import { hasVariable, type ObjectName } from '../../../model/edit/wanted.ts';
import { sameImage, sameName, splitReference } from '../../../model/image/reference.ts';
import { workloadKinds } from '../../../observe/workloads.ts';
import type { Source } from '../../../ports/target.ts';
import type { Rendered, RenderedImage } from '../../../render/contract.ts';
import { hasPartOfTrace, hasTrace, traceNumbersIn, traceText } from '../trace-text.ts';

/** What a render with traces shows of the objects in the cluster. */

export interface RenderedContainer {
  object: ObjectName;
  /** Its image with the traces. */
  traced: string;
  inGit: string;
  /** With the policies' choices. */
  chosen: string;
  /** It was rendered without some of its values, such as those of a Secret. */
  isUnproved: boolean;
  /** Helm may delete its workload once that has run. */
  isHook: boolean;
}

/** Where a field holds only traces, they are joined by spaces. */
export interface TracedRender {
  /** By the object and the container's name. */
  containers: Record<string, RenderedContainer>;
  /** By object, the traces in it. For a HelmRelease, also those in the values that it refers to. */
  objects: Record<string, string>;
  /** The containers that Git has and that could not be rendered with whole traces, by the same keys. */
  untraced: string[];
  /** The HelmReleases whose charts were not rendered. */
  unrendered: string[];
  /** Those that were rendered without some of their values. */
  incomplete: string[];
  /** The traces in what ends up in the cluster's workloads and their settings, as in a Job or a variable. */
  used: string;
  /** Those and all others that the render was seen to read. */
  read: string;
}

export interface LiveObject {
  resource: Resource;
  object: KubeObject;
  /** Of all that its deployer makes. Absent where that cannot be rendered. */
  render?: TracedRender;
}

const objectKey = ({ kind, namespace, name }: ObjectName): string => `${kind} ${namespace}/${name}`;

const tracesIn = (value: unknown): string =>
  unique(traceNumbersIn(JSON.stringify(value)))
    .map(traceText)
    .join(' ');

/** A release for another cluster may have the very names of one in this. */
function containersIn({ images, releases = [] }: Rendered): Map<string, RenderedImage> {
  const remote = releases.filter(({ object }) => valueAt(object, ['spec', 'kubeConfig'])).map(({ id }) => id);
  const own = images.filter(({ container, isTest, release = '' }) => container && !isTest && !remote.includes(release));
  return new Map(own.map((use) => [`${objectKey(use.object)} ${use.container}`, use]));
}

export function tracedRenderFrom(traced: Rendered, inGit: Rendered, chosen: Rendered | undefined): TracedRender {
  const { objects, images, releases = [], settings = [] } = traced;
  const [before, after] = [containersIn(inGit), chosen && containersIn(chosen)];
  const containers = new Map<string, RenderedContainer>();
  for (const [key, { object, image, release, unproved, isHook: hasHookAnnotation = false }] of containersIn(traced)) {
    const [from, to] = [before.get(key)?.image, after?.get(key)?.image];
    if (from === undefined || to === undefined || hasPartOfTrace(image)) continue;
    // Outside a release, the annotation means nothing.
    const isHook = hasHookAnnotation && release !== undefined;
    containers.set(key, { object, traced: image, inGit: from, chosen: to, isUnproved: unproved !== undefined, isHook });
  }
  const output = objects.filter((object) => !isFluxRelease(object) && !settings.includes(object));
  const holdsImages = new Set(images.map(({ object }) => objectKey(object)));
  const applied = output.filter((object) => holdsImages.has(objectKey(nameOf(object))));
  const given = releases.map(({ object, values }) => [objectKey(nameOf(object)), tracesIn([object, values])] as const);
  const unrendered = chosen ? (chosen.releases ?? releases).filter(({ subject }) => !subject) : releases;
  const used = tracesIn(output);
  return {
    containers: Object.fromEntries(containers),
    objects: Object.fromEntries([...applied.map((object) => [objectKey(nameOf(object)), tracesIn(object)]), ...given]),
    untraced: [...(after ?? before).keys()].filter((key) => before.has(key) && !containers.has(key)),
    unrendered: unrendered.map(({ object }) => objectKey(nameOf(object))),
    incomplete: (inGit.releases ?? []).flatMap(({ object, isIncomplete }) =>
      isIncomplete ? objectKey(nameOf(object)) : [],
    ),
    used,
    read: tracesIn([used, given, settings]),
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

const containerKey = (live: LiveObject, { id }: Source): string => `${objectKey(nameOfLive(live))} ${id}`;

/** What was not read may set any part of the image, so the cluster has to bear the render out. */
function isBorneOut({ traced, inGit, isUnproved }: RenderedContainer, running: string): boolean {
  // A variable's default has a colon of its own.
  const plain = traced.replace(/\$\{[^}]*\}/g, () => '$()');
  const { name } = splitReference(plain);
  if (hasVariable(plain.slice(name.length))) return false;
  if (!isUnproved || hasVariable(name)) return true;
  return hasTrace(traced) ? sameName(inGit, running) : sameImage(inGit, running);
}

/** Nothing where the render does not have that container, or cannot be trusted with it. */
export function renderedContainerOf(live: LiveObject, source: Source): RenderedContainer | undefined {
  const found = isContainer(source) ? live.render?.containers[containerKey(live, source)] : undefined;
  return found && isBorneOut(found, source.image) ? found : undefined;
}

export type RenderGap = 'failed' | 'traceAltered' | 'valuesMissing';

/** Nothing where the render has that container, or shows that Git has dropped it, as by a renaming. */
export function renderGapOf(live: LiveObject, source: Source): RenderGap | undefined {
  const { render } = live;
  const [applied, key] = [objectKey(appliedObjectOf(live)), containerKey(live, source)];
  if (renderedContainerOf(live, source)) return undefined;
  if (!render || render.unrendered.includes(applied)) return 'failed';
  if (render.untraced.includes(key)) return 'traceAltered';
  return render.containers[key] || render.incomplete.includes(applied) ? 'valuesMissing' : undefined;
}

/** Nothing where the render does not have that object. */
export const tracesInAppliedObject = (live: LiveObject): string | undefined =>
  live.render?.objects[objectKey(appliedObjectOf(live))];

/** The containers with a trace whose workloads the cluster lacks. Values that were not read may switch one off. */
export function absentContainers(render: TracedRender, deployed: readonly LiveObject[]): RenderedContainer[] {
  const present = new Set(deployed.map((live) => objectKey(nameOfLive(live))));
  return Object.values(render.containers).filter(({ object, traced, isUnproved, isHook }) => {
    const key = objectKey(object);
    const isWorkload = workloadKinds.some(({ resource }) => resource.kind === object.kind);
    const isNameKnown = object.namespace !== undefined && !hasVariable(key) && !hasTrace(key);
    return hasTrace(traced) && !isUnproved && !isHook && isWorkload && isNameKnown && !present.has(key);
  });
}
