import { posix } from 'node:path';
import { groupBy } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { didYouMean, oneLine } from '../../../base/text.ts';
import { baseNameOf, joinReference, sameName, splitReference } from '../../../model/image/reference.ts';
import { type ImageRef, type Marker, referenceOf, valueFor } from '../markers.ts';
import type { MarkerIndex } from './marker-index.ts';

/** Decides which markers an automation sets, and which of them state one image together. */

/** One whole reference, or the name, tag and digest that one document takes from one policy. */
export interface MarkedImage {
  /** The same on each branch that has it. */
  key: string;
  file: string;
  policy: string;
  ref: ImageRef;
  markers: [Marker, ...Marker[]];
}

export interface Policies {
  namespace: string;
  /** The choice of each that the automation selects, or nothing where it has made none. */
  selected: ReadonlyMap<string, ImageRef | undefined>;
  /** Those of them that have had no pass yet. */
  fresh?: readonly string[];
  /** The names of all in the namespace. */
  known: readonly string[];
  /** The namespaces that have an automation of their own. */
  automated: ReadonlySet<string | undefined>;
}

export const placeOf = ({ file, markers }: Pick<MarkedImage, 'file' | 'markers'>): string =>
  `${oneLine(file, 200)}:${markers[0].line}`;

/** Flux's object, and not the file of kustomize's that has the same kind. */
export const isInFluxKustomization = ({ markers: [{ object }] }: MarkedImage): boolean =>
  object.apiVersion.startsWith('kustomize.toolkit.fluxcd.io/');

/** A Kustomization's own spec, and the variables in a ConfigMap, reach what other Kustomizations deploy. */
export const reachesFurther = (image: MarkedImage): boolean =>
  image.markers[0].object.kind === 'ConfigMap' || isInFluxKustomization(image);

export const outdatedMarkers = ({ markers, ref }: MarkedImage): Marker[] =>
  markers.filter((marker) => marker.value !== valueFor(marker, ref));

export interface MarkerChange {
  file: string;
  marker: Marker;
  value: string;
}

/** What a commit of the policies' choices sets. */
export function choicesFor(images: readonly MarkedImage[]): MarkerChange[] {
  return images.flatMap((image) =>
    outdatedMarkers(image).map((marker) => ({ file: image.file, marker, value: valueFor(marker, image.ref) })),
  );
}

export function markedImages(
  index: MarkerIndex,
  { namespace, selected }: Pick<Policies, 'namespace' | 'selected'>,
): MarkedImage[] {
  return [...index].flatMap(([file, found]) => {
    const own = found.markers.filter((marker) => marker.namespace === namespace);
    const keyOf = ({ policy, part, document, path }: Marker): string =>
      JSON.stringify([file, policy, document, part ? [] : path]);
    return [...groupBy(own, keyOf)].flatMap(([key, markers]) => {
      const { policy } = markers[0];
      const ref = selected.get(policy);
      return ref ? { key, file, policy, ref, markers } : [];
    });
  });
}

/** The places of the markers whose policy is selected, and has made no choice. */
export function placesWithoutChoice(index: MarkerIndex, { namespace, selected }: Policies): string[] {
  const isOpen = (marker: Marker): boolean =>
    marker.namespace === namespace && selected.has(marker.policy) && !selected.get(marker.policy);
  return [...index].flatMap(([file, { markers }]) =>
    markers.filter(isOpen).map((marker) => placeOf({ file, markers: [marker] })),
  );
}

function faultOf({ namespace, policy, part }: Marker, policies: Policies): Pick<Problem, 'cause' | 'fix'> | undefined {
  const title = `ImagePolicy ${oneLine(`${namespace}/${policy}`, 200)}`;
  if (namespace !== policies.namespace) {
    const cause = `names ${title}, and an automation uses only the policies of its own namespace.`;
    return policies.automated.has(namespace)
      ? undefined
      : { cause, fix: `Write ${policies.namespace}, or give that namespace an automation.` };
  }
  if (!policies.known.includes(policy))
    return {
      cause: `names ${title}, which does not exist.${didYouMean(policy, policies.known)}`,
      fix: 'Create it, or correct the marker.',
    };
  if (!policies.selected.has(policy) || policies.fresh?.includes(policy)) return undefined;
  const ref = policies.selected.get(policy);
  if (!ref) return { cause: `names ${title}, which has chosen no tag.`, fix: 'See its status.' };
  if (part !== 'digest' || ref.digest) return undefined;
  return { cause: `gets an empty digest, as ${title} reflects none.`, fix: 'Set its spec.digestReflectionPolicy.' };
}

/** What Flux passes over in silence. A policy that the selector leaves out is taken to be another automation's. */
export function markerWarnings(index: MarkerIndex, policies: Policies): Problem[] {
  return [...index].flatMap(([file, { markers, skipped }]) => {
    const faults = [
      ...skipped.map(({ line, why }) => ({
        line,
        cause: `has no effect: ${oneLine(why, 200)}.`,
        fix: 'Put a comment such as # {"$imagepolicy": "NAMESPACE:POLICY"} right after a value, in a file of plain YAML.',
      })),
      ...markers.flatMap((marker) => {
        const fault = faultOf(marker, policies);
        return fault ? { line: marker.line, ...fault } : [];
      }),
    ];
    return faults.map(
      ({ line, cause, fix }): Problem => ({
        reason: 'MarkerIgnored',
        cause: `The marker at ${oneLine(file, 200)}:${line} ${cause}`,
        fix,
      }),
    );
  });
}

const valuesOf = ({ markers }: MarkedImage, part: Marker['part']): string[] =>
  markers.filter((marker) => marker.part === part).map(({ value }) => value);

/** It says which chart or artifact to fetch. */
export function isSourceVersion(file: string, { object, path }: Marker): boolean {
  if (object.apiVersion.startsWith('source.toolkit.fluxcd.io/')) return true;
  if (object.kind === 'HelmRelease') return path[0] === 'spec' && path[1] === 'chart';
  return posix.basename(file) === 'Chart.yaml' && path.at(-1) === 'version';
}

/** It states the version for people, as `app.kubernetes.io/version` does. */
export const isLabel = ({ path }: Marker): boolean => path.some((key) => /(labels|annotations)$/i.test(String(key)));

/** No pod need run it. */
export const namesNoImage = ({ file, markers }: MarkedImage): boolean =>
  markers.every((marker) => isLabel(marker) || isSourceVersion(file, marker));

/** A tag alone may be marked for a mirror of the policy's repository. */
export function mayBeRepositoryOf(image: MarkedImage, running: string): boolean {
  const names = [...valuesOf(image, undefined), ...valuesOf(image, 'name')];
  if (names.length > 0) return [...names, image.ref.name].some((name) => sameName(name, running));
  const isAlike = (name: string): boolean => baseNameOf(running) === baseNameOf(name);
  return image.markers.some(
    ({ beside }) => (beside && isAlike(beside.repository)) || (!beside?.isExact && isAlike(image.ref.name)),
  );
}

/** Many charts leave the tag out once they are given a digest. */
function hasDigestForTag(image: MarkedImage, running: string): boolean {
  const { tag, digest } = splitReference(running);
  return !tag && digest !== undefined && valuesOf(image, 'digest').some(Boolean);
}

/** Whether a container has what the markers' values say. An empty value leaves that part to a chart's default. */
export function isStatedBy(image: MarkedImage, running: string): boolean {
  const has = splitReference(running);
  const [whole] = valuesOf(image, undefined).map(splitReference);
  const agrees = (part: 'tag' | 'digest'): boolean => {
    if (whole) return whole[part] === has[part];
    const values = valuesOf(image, part);
    return values.length === 0 || values.some((value) => value === '' || value === has[part]);
  };
  return mayBeRepositoryOf(image, running) && (hasDigestForTag(image, running) || agrees('tag')) && agrees('digest');
}

/** What that container has once the markers are set. */
export function imageAfter(image: MarkedImage, running: string): string {
  const { ref } = image;
  const isMarked = (part: Marker['part']): boolean => valuesOf(image, part).length > 0;
  if (isMarked(undefined)) return referenceOf(ref);
  const has = splitReference(running);
  return joinReference({
    name: isMarked('name') ? ref.name : has.name,
    tag: isMarked('tag') && !(ref.digest && hasDigestForTag(image, running)) ? ref.tag : has.tag,
    digest: isMarked('digest') ? ref.digest : undefined,
  });
}

/** What that container has once the markers arrive as they are now. */
export function imageInGit(image: MarkedImage, running: string): string {
  const [whole] = valuesOf(image, undefined);
  if (whole) return whole;
  const has = splitReference(running);
  const [name, tag, digest] = (['name', 'tag', 'digest'] as const).map((part) => valuesOf(image, part).find(Boolean));
  return joinReference({
    name: name ?? has.name,
    tag: hasDigestForTag(image, running) ? undefined : (tag ?? has.tag),
    digest,
  });
}
