import { groupBy, unique, uniqueBy } from '../base/collections.ts';
import { type Path, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { orRefusal, Refusal, refusedWith } from '../base/problem.ts';
import { listed } from '../base/text.ts';
import { namedKeys, pathSettings } from '../model/edit/uses.ts';
import { guessSettings, referenceIn, settingsFor, textOf } from '../model/edit/values.ts';
import { type ObjectName, respell, type WantedImage } from '../model/edit/wanted.ts';
import { shortDigests } from '../model/image/reference.ts';
import type { HelmSubject, Rendered, Values, ValuesPlan } from './contract.ts';
import { discover } from './discovery.ts';
import {
  aimedAt,
  conflict,
  excludingOtherTagsIn,
  isContained,
  isSettled,
  notRendered,
  placeOf,
  prove,
  renderedAfter,
  unprovedAmong,
} from './proof.ts';
import { commonRecipes, type FedImage, framedTag, type Recipe, recipesFor, withFeeds } from './recipes.ts';
import { Rejected } from './run.ts';

interface ValuesPlanContext {
  subject: HelmSubject;
  before: Rendered;
  images: readonly WantedImage[];
  target?: ObjectName;
}

const namesOf = (recipe: Recipe): string[] => recipe.map(({ path }) => formatPath(path));
const changing = (values: Values, recipe: Recipe): Recipe =>
  recipe.filter(({ path, value }) => (valueAt(values, path) ?? '') !== value);

/** What `at.helm` or `--path` asks for, if either is given. */
export function namedRecipe(values: Values, wanted: WantedImage): Recipe | undefined {
  if (wanted.value) return pathSettings(values, wanted, wanted.value);
  const keys = namedKeys(wanted);
  return keys && settingsFor(keys, respell(wanted, referenceIn(values, keys)), values);
}

/** One set of values for all the images. */
export function combine(
  values: Values,
  images: readonly WantedImage[],
  recipeFor: (wanted: WantedImage) => Recipe,
): Recipe {
  const all = images.flatMap((wanted) => recipeFor(wanted).map((setting) => ({ ...setting, image: wanted.image })));
  const agreed = [...groupBy(all, ({ path }) => formatPath(path))].map(([name, rivals]) => {
    const [{ path, value }] = rivals;
    if (rivals.some((rival) => rival.value !== value)) throw conflict(rivals, name);
    return { path, value };
  });
  return changing(values, agreed);
}

/** Whether the recipe moves nothing else; or why it does not work. */
async function attempt(planning: ValuesPlanContext, wanted: WantedImage, recipe: Recipe): Promise<boolean | Refusal> {
  const { subject, before, images, target } = planning;
  const isClean = async (): Promise<boolean> => {
    const after = await renderedAfter(subject.render(changing(subject.values, recipe)), [wanted]);
    const alongside = images.filter((other) => other === wanted || isSettled(after, other, target));
    return isContained(prove(before, after, alongside, target), wanted);
  };
  const result = await orRefusal(isClean());
  if (refusedWith(result, 'RenderUnavailable', 'TempFolderUnusable')) throw result;
  return result;
}

function fixedInTemplate(wanted: WantedImage, images: readonly FedImage[]): Refusal {
  const unfed = images.filter((image) => image.feeds.every(({ part }) => ['registry', 'repository'].includes(part)));
  const blamed = unfed.length > 0 ? unfed : images;
  const places = listed(blamed.map(({ use }) => placeOf(use)));
  const feeds = unique(blamed.flatMap((image) => image.feeds).map(({ path }) => formatPath(path)));
  const known = feeds.length > 0 ? `The values that feed it are ${listed(feeds, 6)}.` : 'No value feeds it.';
  const cause = `No value of the chart gives ${shortDigests(wanted.image)} to ${places}. ${known}`;
  const fix = 'Make the template read the image from a value, such as image.tag.';
  return new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
}

/** Tries what the values' names suggest, which mostly saves the probing, then what rendering finds. */
async function search(planning: ValuesPlanContext, wanted: WantedImage): Promise<Recipe> {
  const { subject, before, target } = planning;
  const targeted = aimedAt(before, wanted, target);
  if (targeted.length === 0) throw notRendered(before, wanted);
  const guesses = guessSettings(subject.values, wanted);
  if (guesses.length === 1 && guesses[0] && (await attempt(planning, wanted, guesses[0])) === true) return guesses[0];
  const outcomes: { recipe: Recipe; result: boolean | Refusal }[] = [];
  // Components that run the very same image are best moved together, by the value that they share.
  const versions = new Set(targeted.map(({ image }) => image));
  const twins = before.images.filter(
    ({ image, isTest }) => !isTest && !wanted.uses && !wanted.at?.containers && versions.has(image),
  );
  const traced = unique([...targeted, ...twins]);
  const heldAt = (path: Path): string => textOf(valueAt(subject.values, path));
  let own: FedImage[] = [];
  for (const shared of [true, false]) {
    const all = withFeeds(traced, await discover(subject, before, traced, shared));
    own = all.slice(0, targeted.length);
    outcomes.length = 0;
    const recipes = [...commonRecipes(wanted, all, heldAt), ...recipesFor(wanted, own, heldAt)];
    for (const recipe of uniqueBy(recipes, (one) => JSON.stringify(one))) {
      const result = await attempt(planning, wanted, recipe);
      if (result === true) return recipe;
      outcomes.push({ recipe, result });
    }
  }
  const spilling = outcomes.find(({ result }) => result === false);
  if (spilling) return spilling.recipe;
  const invalid = outcomes.find(({ result }) => refusedWith(result, 'RenderInvalid', 'TargetConflict'));
  // A value that two of the images share is a conflict, which shows once they are put together.
  if (invalid && planning.images.length > 1) return invalid.recipe;
  throw invalid?.result ?? framedTag(wanted, own, formatPath) ?? fixedInTemplate(wanted, own);
}

async function choose(planning: ValuesPlanContext, wanted: WantedImage): Promise<Recipe> {
  const named = namedRecipe(planning.subject.values, wanted);
  if (!named) return search(planning, wanted);
  const result = await attempt(planning, wanted, named);
  if (!(result instanceof Refusal)) return named;
  const found = await orRefusal(search(planning, wanted));
  if (found instanceof Refusal) throw refusedWith(result, 'RenderInvalid') ? result : found;
  const [given, working] = [namesOf(named), namesOf(found)];
  // The names were right as far as they went, and the chart also has a value for the digest.
  const unnamed = found.filter(({ path }) => !given.includes(formatPath(path)));
  if (unnamed.length < found.length && unnamed.every(({ value }) => /^((sha256:)?[a-f0-9]{64})?$/.test(value)))
    return found;
  const option = wanted.value ? '--path' : "at.helm (Image Updater's helm.image-* annotations)";
  throw new Refusal({
    reason: result.problem.reason === 'RenderInvalid' ? 'RenderInvalid' : 'WriteHasNoEffect',
    cause: `Setting ${listed(given)} does not work. ${result.problem.cause} The chart reads ${listed(working)}.`,
    fix: `Name ${listed(working)} instead, or leave ${option} out to have ${working.length > 1 ? 'them' : 'it'} found.`,
  });
}

/** For a chart that renders only once it has an image, as `required` makes it. */
async function firstValues(subject: HelmSubject, images: readonly WantedImage[], failure: Rejected): Promise<Recipe> {
  const { values } = subject;
  const guess = (wanted: WantedImage): Recipe => namedRecipe(values, wanted) ?? guessSettings(values, wanted).flat();
  const settings = combine(values, images, guess);
  await subject.render(settings).catch((error: unknown) => Promise.reject(error instanceof Rejected ? failure : error));
  return settings;
}

/** Proves the settings above all other values, and then where they will be written. */
async function proved({ subject, before, images, target }: ValuesPlanContext, settings: Recipe): Promise<ValuesPlan> {
  const after = await renderedAfter(subject.render(settings), images);
  const open = images.filter((wanted) => !isSettled(before, wanted, target));
  const disturbed = images.find((wanted) => !open.includes(wanted) && !isSettled(after, wanted, target));
  if (disturbed) throw conflict([...open, disturbed], listed(namesOf(settings)));
  prove(before, after, images, target);
  const written = await renderedAfter(subject.renderWritten(settings), images);
  return { settings, ...prove(before, written, images, target) };
}

/** The values that make the chart yield the images, proved by rendering. */
export async function planHelmValues(
  subject: HelmSubject,
  given: readonly WantedImage[],
  target?: ObjectName,
): Promise<ValuesPlan> {
  const before = await orRefusal(subject.render([]));
  if (before instanceof Rejected) {
    const settings = await firstValues(subject, given, before);
    return proved({ subject, before: { objects: [], images: [] }, images: given, target }, settings);
  }
  if (before instanceof Refusal) throw before;
  const images = excludingOtherTagsIn(before, given, target);
  const planning = { subject, before, images, target };
  const open = images.filter((wanted) => !isSettled(before, wanted, target));
  if (open.length === 0)
    return {
      settings: [],
      moves: [],
      warnings: unprovedAmong(images.flatMap((wanted) => aimedAt(before, wanted, target))),
    };
  const recipes = new Map<WantedImage, Recipe>();
  for (const wanted of open) recipes.set(wanted, await choose(planning, wanted));
  const settings = combine(subject.values, open, (wanted) => recipes.get(wanted) ?? []);
  return proved(planning, settings);
}
