import { groupBy, unique, uniqueBy } from '../../../base/collections.ts';
import { parseDuration } from '../../../base/duration.ts';
import { stableJson } from '../../../base/json.ts';
import { formatPath } from '../../../base/path.ts';
import { listed } from '../../../base/text.ts';
import { apiVersion } from '../../../model/api/fields.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import { isFluxKustomization, isFluxRelease } from '../../../model/edit/kinds.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import { sameName } from '../../../model/image/reference.ts';
import type { Values } from '../../../render/contract.ts';
import type { ImportedTogether } from '../../../runtime/feature.ts';
import { titleOf } from './build.ts';
import { gitFor, loginToLend } from './git.ts';
import { type Dropped, entryFor } from './selection.ts';
import type { MarkerSettings } from './settings.ts';
import { containersOf, type MarkedPlace, whyNoImage, whyNoTarget } from './targets.ts';
import type { PlacedMarker } from './traces.ts';
import { isUnmarkedVersion, mayBeRepository } from './values.ts';

/** One rollout for each object that markers lead to. */

type Settled = MarkedPlace & MarkerSettings;

export const droppedMarker = ({ file, line }: Pick<PlacedMarker, 'file' | 'line'>, why: string): Dropped => ({
  from: `${file}:${line}`,
  field: 'the marker',
  why,
});

const noAutomation: Dropped = {
  from: 'ImageUpdateAutomation',
  field: 'all',
  why: 'none was found, so the rollouts push to the branch that is deployed, with no review',
};

/** An entry is for every use of its repository, unless the markers say otherwise. */
function containersFor(places: readonly Settled[], object: Values, repository: string): string[] | undefined {
  const marked = unique(places.flatMap(({ container }) => container ?? [])).sort();
  const using = [...containersOf(object)].flatMap(([name, image]) => (sameName(image, repository) ? name : [])).sort();
  return marked.length === 0 || stableJson(marked) === stableJson(using) ? undefined : marked;
}

/** The pods may pull from a mirror of the policy's repository: only the tag is marked, or an overlay renames the image. */
function withOwnRepository(place: Settled, dropped: Dropped[]): Settled {
  const { marker, usedRepository, repository, container } = place;
  const scanned = repository.spec.image;
  const { markedRepository } = marker;
  const isSet = markedRepository !== undefined && (!container || sameName(markedRepository, usedRepository ?? ''));
  if (isSet || !usedRepository || (container ? sameName : mayBeRepository)(usedRepository, scanned)) return place;
  dropped.push(
    droppedMarker(
      marker,
      `its tags come from ${scanned}, and the rollout chooses among those of ${usedRepository}, which the pods pull`,
    ),
  );
  return {
    ...place,
    repository: {
      ...repository,
      spec: {
        image: usedRepository,
        interval: repository.spec.interval,
        exclusionList: repository.spec.exclusionList,
        suspend: repository.spec.suspend,
      },
    },
  };
}

type OfOnePolicy = readonly [Settled, ...Settled[]];

/** Why an entry for the whole repository would move more than these markers do. */
function whyShared(own: OfOnePolicy, rivals: readonly OfOnePolicy[], object: Values): string | undefined {
  const { image } = own[0].repository.spec;
  const names = listed([own, ...rivals].map(([{ marker }]) => marker.policy).sort());
  if (rivals.length > 0) return `${names} set ${image} in ${titleOf(object)}`;
  const unmarked = own[0].images.find((one) => isUnmarkedVersion(one, image));
  return unmarked && `${titleOf(object)} has ${image} at ${formatPath(unmarked.path)} too, with no marker`;
}

function entriesFor(
  places: readonly Settled[],
  object: Values,
  dropped: Dropped[],
): { entry: ImageSpec; place: Settled }[] {
  const byPolicy = [...groupBy(places, ({ marker }) => `${marker.namespace}/${marker.policy}`).values()];
  return byPolicy.flatMap((own) => {
    const [place] = own;
    const { image } = place.repository.spec;
    const containers = containersFor(own, object, image);
    const rivals = byPolicy.filter((other) => other !== own && sameName(other[0].repository.spec.image, image));
    const why = containers ? undefined : whyShared(own, rivals, object);
    if (why) {
      const advice = 'Write entries with at.containers, or import one environment at a time';
      dropped.push(...own.map(({ marker }) => droppedMarker(marker, `${why}. ${advice}`)));
      return [];
    }
    const made = entryFor(place.policy, place.repository, nameOf(object).namespace);
    dropped.push(...made.dropped);
    return made.entry ? { entry: { ...made.entry, at: containers && { containers } }, place } : [];
  });
}

function rolloutFor(places: readonly [Settled, ...Settled[]], name: string, dropped: Dropped[]): ImageRollout[] {
  const [{ object }] = places;
  const isSuspended = ({ policy, repository, automation }: Settled): boolean =>
    [policy, repository, automation].some((one) => one?.spec.suspend);
  const isAllSuspended = places.every(isSuspended);
  const held = isAllSuspended ? [] : places.filter(isSuspended);
  dropped.push(
    ...held.map(({ marker }) =>
      droppedMarker(marker, 'its policy, repository or automation is suspended, unlike others of that object'),
    ),
  );
  const entries = entriesFor(
    places.filter((place) => !held.includes(place)),
    object,
    dropped,
  );
  const [first] = entries;
  if (!first) return [];
  const { automation, source } = first.place;
  const { git = {}, dropped: ofGit = [noAutomation] } = automation ? gitFor(automation, source) : {};
  dropped.push(...ofGit, ...loginToLend(source, nameOf(object).namespace));
  for (const { metadata } of first.place.otherAutomations ?? []) {
    const why = `${automation?.metadata.name} covers the same markers, and the rollouts have its Git settings`;
    dropped.push({ from: `ImageUpdateAutomation ${metadata.name}`, field: 'all', why });
  }
  for (const { place } of entries.filter((one) => one.place.automation?.metadata.name !== automation?.metadata.name))
    dropped.push(
      droppedMarker(
        place.marker,
        `its rollout has the Git settings of another automation, ${automation?.metadata.name}`,
      ),
    );
  const [interval] = entries
    .map(({ place }) => place.repository.spec.interval)
    .sort((a, b) => parseDuration(a) - parseDuration(b));
  const { kind, name: targetName, namespace } = nameOf(object);
  const isBuiltIn =
    /^(apps|batch)\//.test(String(object.apiVersion)) || isFluxRelease(object) || isFluxKustomization(object);
  const target = { apiVersion: isBuiltIn ? undefined : String(object.apiVersion), kind, name: targetName };
  const spec = {
    target,
    images: entries.map(({ entry }) => entry),
    independent: entries.length > 1 || undefined,
    interval,
    git,
    suspend: isAllSuspended || undefined,
  };
  return [{ apiVersion, kind: 'ImageRollout', metadata: { name, namespace }, spec }];
}

export function rolloutsFor(
  places: readonly MarkedPlace[],
  settingsOf: (marker: PlacedMarker) => MarkerSettings | string,
): ImportedTogether {
  const dropped: Dropped[] = [];
  const settled = places.flatMap((place) => {
    const settings = whyNoTarget(place.object) ?? whyNoImage(place) ?? settingsOf(place.marker);
    if (typeof settings !== 'string') return withOwnRepository({ ...place, ...settings }, dropped);
    dropped.push(droppedMarker(place.marker, settings));
    return [];
  });
  const byTarget = [...groupBy(settled, ({ object }) => titleOf(object)).values()];
  const byName = groupBy(byTarget, ([{ object }]) => stableJson({ ...nameOf(object), kind: undefined }));
  const objects = [...byName.values()].flatMap((namesakes) =>
    namesakes.flatMap((own) => {
      const { kind, name } = nameOf(own[0].object);
      return rolloutFor(own, namesakes.length > 1 ? `${name}-${kind.toLowerCase()}-images` : name, dropped);
    }),
  );
  return { objects, dropped: uniqueBy(dropped, stableJson) };
}
