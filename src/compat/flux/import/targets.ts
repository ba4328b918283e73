import { isKnownKind } from '../../../adapters/targets/kinds.ts';
import { type Path, valueAt } from '../../../base/json.ts';
import { formatPath } from '../../../base/path.ts';
import { isFluxKustomization, isFluxRelease } from '../../../model/edit/kinds.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import { splitReference } from '../../../model/image/reference.ts';
import type { Values } from '../../../render/contract.ts';
import { listAt, textAt } from '../../../render/environments/references.ts';
import type { PlacedMarker, Traces } from './traces.ts';
import { imagesIn, type SpelledImage, valuesOf } from './values.ts';

/** From the objects that were built to the targets of rollouts. */

export interface MarkedPlace {
  marker: PlacedMarker;
  /** The object that the marked value ends up in. For a ConfigMap, it is the HelmRelease that reads it. */
  object: Values;
  /** Set where the value is a container's image. */
  container?: string;
  /** Where the object has it. */
  path: Path;
  /** The repository that the version is for, where the object says. A chart's values may hold only its end. */
  usedRepository?: string;
  /** For a HelmRelease, all that its values spell. */
  images: SpelledImage[];
}

function releasesReading(configMap: Values, all: readonly Values[]): Values[] {
  const { name, namespace } = nameOf(configMap);
  const isIt = (reference: unknown): boolean =>
    textAt(reference, 'kind') === 'ConfigMap' && textAt(reference, 'name') === name;
  return all.filter(
    (one) => isFluxRelease(one) && nameOf(one).namespace === namespace && listAt(one, 'spec', 'valuesFrom').some(isIt),
  );
}

export function markedPlaces(objects: readonly Values[], traces: Traces): MarkedPlace[] {
  const places = objects.flatMap((holder) =>
    [...traces.foundIn(holder)].flatMap(({ marker, path, text }) => {
      const isContainer =
        path.at(-1) === 'image' && /^(containers|initContainers)$/.test(String(path.at(-3))) && !isFluxRelease(holder);
      const container = isContainer ? textAt(valueAt(holder, path.slice(0, -1)), 'name') : undefined;
      const readers = holder.kind === 'ConfigMap' ? releasesReading(holder, objects) : [];
      return (readers.length > 0 ? readers : [holder]).map((object) => {
        const images = isContainer ? [] : imagesIn(isFluxRelease(object) ? valuesOf(object, objects) : object);
        const own = images.find(({ reference }) => [...traces.foundIn(reference)].some((one) => one.marker === marker));
        const reference = isContainer ? text : own?.reference;
        const usedRepository = reference && splitReference(reference).name;
        return { marker, object, container, path, usedRepository, images: isFluxRelease(object) ? images : [] };
      });
    }),
  );
  // A Kustomization's own images and variables, and a ConfigMap of variables, only pass the value on.
  const passesOn = ({ object }: MarkedPlace): boolean => isFluxKustomization(object) || object.kind === 'ConfigMap';
  const arrived = new Set(places.filter((place) => !passesOn(place)).map(({ marker }) => marker));
  return places.filter((place) => !(passesOn(place) && arrived.has(place.marker)));
}

/** Why an object can be no rollout's target. */
export function whyNoTarget(object: Values): string | undefined {
  const { kind, name, namespace = '' } = nameOf(object);
  if (!isKnownKind(kind) || kind === 'Application')
    return `it sets ${kind} ${name}, which is no kind that a rollout follows to its pods`;
  return `${namespace}${name}`.includes('${')
    ? `it sets ${kind} ${name}, whose name has a variable that is not in these files`
    : undefined;
}

const imageKey = /image|tag|digest|sha|version/i;

/** Why a rollout would not set a marked value. It sets images, and no variable or label. */
export function whyNoImage({ object, container, path }: MarkedPlace): string | undefined {
  const isOther = isFluxRelease(object)
    ? path[0] === 'spec' &&
      (path[1] === 'chart' ||
        !imageKey.test(String(path.at(-1))) ||
        path.some((key) => /^env|labels$|annotations$/i.test(String(key))))
    : container === undefined && containersOf(object).size > 0;
  return isOther
    ? `it sets ${formatPath(path)} of ${nameOf(object).kind} ${nameOf(object).name}, and a rollout sets only images`
    : undefined;
}

/** The images of all of an object's containers, by name. */
export function containersOf(object: Values): Map<string, string> {
  const template =
    valueAt(object, ['spec', 'jobTemplate', 'spec', 'template']) ?? valueAt(object, ['spec', 'template']);
  const containers = ['containers', 'initContainers'].flatMap((list) => listAt(template, 'spec', list));
  return new Map(containers.map((container) => [textAt(container, 'name'), textAt(container, 'image')]));
}
