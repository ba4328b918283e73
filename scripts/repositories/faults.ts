import { losesVariable, type Move, whyNotDerived } from './derived.ts';
import { changesBetween, placeOf, showDifference } from './differences.ts';
import { type Fields, nameOf, showPath } from './documents.ts';
import { type HasChart, objectsWithImages, type Site, sitesIn } from './images.ts';
import { flavourOf, type Reference, sameImage, sameRepository } from './reference.ts';

export interface Fault {
  why: string;
  /** The field, if the fault is void should that differ between two renders anyway. */
  place?: string;
}

export interface Wanted {
  from: Reference;
  to: Reference;
  /** A chart may leave out the tag beside a digest. */
  mayDropTag: boolean;
  hasChart: HasChart;
}

function whyWrongImage(old: Site, now: Site | undefined, { from, to, mayDropTag }: Wanted): string | undefined {
  if (old.text === now?.text) return undefined;
  if (losesVariable(old.text, now?.text ?? '')) return 'a lost variable';
  if (!old.image || !sameRepository(old.image, from)) return "another repository's image moved";
  if (flavourOf(old.image.tag) !== flavourOf(from.tag) && old.image.tag) return 'another flavour moved';
  const allowed = mayDropTag && to.digest ? [to, { ...to, tag: '' }] : [to];
  return allowed.some((image) => now?.image && sameImage(now.image, image)) ? undefined : 'not the wanted image';
}

function leftBehind(after: readonly string[], { from, hasChart }: Wanted): Fault[] {
  return objectsWithImages(after).flatMap((object) =>
    sitesIn(object, hasChart)
      .filter(({ role, image }) => role !== 'bystander' && image && sameImage(image, from))
      .map(({ path, text }) => ({ why: `left behind: ${nameOf(object)} ${showPath(path)} is still ${text}` })),
  );
}

const cameOrWent = (before?: Fields, after?: Fields): Fault => ({
  why: `an unrelated change: ${nameOf(before ?? after ?? {})} is ${before ? 'gone' : 'new'}`,
});

/** All that is wrong with the subject's own render after the edit. */
export function faultsOfEdit(before: readonly string[], after: readonly string[], wanted: Wanted): Fault[] {
  const faults = leftBehind(after, wanted);
  const move: Move = { from: [wanted.from], to: wanted.to };
  const changes = changesBetween(before, after).map((change) => {
    const [olds = [], nows = []] = [change.before, change.after].map((side) => sitesIn(side ?? {}, wanted.hasChart));
    for (const old of change.before && change.after ? olds : []) {
      const now = nows.find(({ path }) => showPath(path) === showPath(old.path));
      const why = whyWrongImage(old, now, wanted);
      const moved = showDifference({ path: old.path, before: old.text, after: now?.text });
      if (why) faults.push({ why: `${why}: ${nameOf(change.before ?? {})} ${moved}` });
      else if (old.image && old.text !== now?.text) move.from.push(old.image);
    }
    return { ...change, judged: new Set(olds.flatMap(({ fields }) => fields.map(showPath))), olds };
  });
  for (const { before: old, after: now, differences, judged, olds } of changes) {
    if (!old || !now) {
      faults.push(cameOrWent(old, now));
      continue;
    }
    for (const difference of differences.filter(({ path }) => !judged.has(showPath(path)))) {
      const inImageMap = olds.some(({ path }) => showPath(path) === showPath(difference.path.slice(0, -1)));
      const invented = inImageMap && old.kind === 'HelmRelease' && difference.before === undefined;
      const why = invented ? 'a value that no chart is known to read' : whyNotDerived(now, difference, move);
      const place = placeOf(old, difference.path);
      if (why) faults.push({ why: `${why}: ${nameOf(old)} ${showDifference(difference)}`, place });
    }
  }
  return faults;
}

/** Every difference, for renders that should have none. */
export function faultsOfAnyChange(before: readonly string[], after: readonly string[]): Fault[] {
  return changesBetween(before, after).flatMap(({ before: old, after: now, differences }) =>
    old && now
      ? differences.map((one) => ({ why: `${nameOf(old)} ${showDifference(one)}`, place: placeOf(old, one.path) }))
      : [cameOrWent(old, now)],
  );
}
