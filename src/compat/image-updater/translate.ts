import { groupBy, uniqueBy } from '../../base/collections.ts';
import { sameJson, stableJson } from '../../base/json.ts';
import { type Problem, Refusal, tried } from '../../base/problem.ts';
import { type Application, sourcesOf } from '../../clients/argocd/application.ts';
import { validate } from '../../model/api/fields.ts';
import type { TranslationFindings } from '../../model/api/findings.ts';
import type { SigningKey } from '../../model/api/gates.ts';
import type { GitSpec } from '../../model/api/git.ts';
import { oldestFirst } from '../../model/api/objects.ts';
import { type ImageSpec, type RolloutSpec, rolloutSpecSchema } from '../../model/api/rollout-spec.ts';
import { sameName } from '../../model/image/reference.ts';
import { hasAnnotations, readAnnotations } from './annotations.ts';
import { checked, type Declaration, type DeclaredImage, ignored, invalid, mostImages } from './declaration.ts';
import { checkPluginPlace, placesOf } from './places.ts';
import { readRef, type UpdaterSelector } from './refs.ts';
import { credentialsFromSource } from './registries-conf/source.ts';
import { splitImageName, versionChoice } from './selection.ts';
import { type CommitDefaults, gitOf } from './write-back.ts';

export interface Defaults {
  interval: string;
  commit: CommitDefaults;
  /** Read annotations only where an `ImageUpdater` says `useAnnotations`, as Image Updater 1.x does. */
  requireUseAnnotations?: boolean;
}

export interface Translation extends TranslationFindings {
  /** Absent where no image is declared. With every image refused, it holds a placeholder and writes nothing. */
  spec?: RolloutSpec;
  /** The `ImageUpdater`s that select the Application. */
  updaters: string[];
}

/** Image Updater has no such setting, as it never asks. */
const downgradeAnnotation = 'landfall.dev/allow-downgrade';

interface TranslatedImage {
  name: string;
  declared: DeclaredImage;
  result: { image: ImageSpec; key?: SigningKey['secretRef'] } | Refusal;
}

function declarationsFor(app: Application, selectors: readonly UpdaterSelector[], defaults: Defaults): Declaration[] {
  const selected = selectors
    .toSorted((a, b) => oldestFirst(a.updater, b.updater))
    .flatMap((selector) => {
      const ref = selector.refFor(app);
      return ref ? [{ declaration: readRef(selector, ref, app), ref }] : [];
    });
  if (selected.length === 0)
    return hasAnnotations(app) && !defaults.requireUseAnnotations ? [readAnnotations(app)] : [];
  const annotated = selected.find(({ ref }) => ref.useAnnotations);
  const declarations = selected.map((entry) =>
    entry.ref.useAnnotations && entry !== annotated ? { ...entry.declaration, images: [] } : entry.declaration,
  );
  if (annotated || !hasAnnotations(app)) return declarations;
  const cause = `The annotations of Application ${app.metadata.name} have no effect, as ImageUpdater ${declarations[0]?.updater} lists its images.`;
  const note = ignored(cause, 'Remove them, or set useAnnotations on the applicationRef.');
  return declarations.map((declaration) => ({ ...declaration, notes: [...declaration.notes, note] }));
}

/** The pods' images, then the Application's own overrides. */
function knownImages(app: Application): string[] {
  const overrides = sourcesOf(app).flatMap(({ kustomize }) => kustomize?.images ?? []);
  return [...(app.status?.summary?.images ?? []), ...overrides.map((override) => override.replace(/^[^=]*=/, ''))];
}

function signingKeyOf({ imagesVerification, origin }: DeclaredImage): SigningKey['secretRef'] | undefined {
  if (!imagesVerification || imagesVerification.enabled === false) return undefined;
  const { cosignKey } = imagesVerification;
  if (cosignKey) return { name: cosignKey.secretName, key: cosignKey.key };
  throw invalid(`${origin.name('imagesVerification')} names no key.`, 'Give it a cosignKey, or set enabled to false.');
}

function imageOf(
  app: Application,
  name: string,
  declared: DeclaredImage,
  git: GitSpec | undefined,
  notes: Problem[],
): TranslatedImage['result'] {
  const { pullSecret, forceUpdate, origin } = declared;
  const { namespace = '', annotations } = app.metadata;
  const choice = versionChoice(declared, knownImages(app), notes);
  const allowDowngrade = annotations?.[downgradeAnnotation] === 'true' || undefined;
  const select = choice.select && { ...choice.select, allowDowngrade };
  const key = signingKeyOf(declared);
  const credentials = pullSecret
    ? checked(origin, 'pullSecret', () => credentialsFromSource(pullSecret, namespace))
    : undefined;
  // One that the Application does not run is skipped anyway. A file does not show which those are.
  if (forceUpdate || !app.status || knownImages(app).some((image) => sameName(image, choice.image)))
    checkPluginPlace(app, declared, git);
  const optional = !forceUpdate || undefined;
  return { key, image: { name, ...choice, select, adopt: true, optional, credentials, ...placesOf(app, declared) } };
}

/** The alias, else the repository's last part, with a number where that is taken. */
function nameFor({ alias, imageName }: DeclaredImage, taken: readonly TranslatedImage[]): string {
  const base = (alias || splitImageName(imageName).name.split('/').at(-1) || 'image').slice(0, 240);
  let name = base;
  for (let number = 2; taken.some((entry) => entry.name === name); number++) name = `${base}-${number}`;
  return name;
}

function otherWriteBack({ updater }: Declaration, first: Declaration): Refusal {
  const cause = `ImageUpdaters ${first.updater} and ${updater} both select this Application, and write back in different ways.`;
  const fix = `Give them the same writeBackConfig, or move the images of ${updater} into ${first.updater}.`;
  return invalid(cause, fix, 'TargetConflict');
}

/** One rollout has one way to write. The oldest declaration with a usable one sets it. */
function entriesOf(
  app: Application,
  declarations: readonly Declaration[],
  defaults: Defaults,
  notes: Problem[],
): { entries: TranslatedImage[]; git?: GitSpec } {
  const [one, ...others] = declarations.flatMap(({ images }) => images);
  if (one && others.length >= mostImages) {
    const result = invalid(
      `More than ${mostImages} images are listed for Application ${app.metadata.name}.`,
      'List fewer.',
    );
    return { entries: [{ name: nameFor(one, []), declared: one, result }] };
  }
  const entries: TranslatedImage[] = [];
  let first: { declaration: Declaration; git?: GitSpec } | undefined;
  for (const declaration of declarations.filter(({ images }) => images.length > 0)) {
    const git = tried(() => gitOf(declaration, app.metadata.namespace, defaults.commit, notes));
    if (!(git instanceof Refusal)) first ??= { declaration, git };
    const differs =
      first && !sameJson(git ?? null, first.git ?? null) && otherWriteBack(declaration, first.declaration);
    const fault = git instanceof Refusal ? git : differs;
    for (const declared of declaration.images) {
      const name = nameFor(declared, entries);
      entries.push({ name, declared, result: fault || tried(() => imageOf(app, name, declared, first?.git, notes)) });
    }
  }
  return { entries, git: first?.git };
}

/** The same image with the same settings, listed twice, is tracked once. */
function withoutRepeats(entries: readonly TranslatedImage[]): TranslatedImage[] {
  return uniqueBy(entries, ({ name, result }) =>
    result instanceof Refusal ? name : stableJson({ ...result, image: { ...result.image, name: undefined } }),
  );
}

function signingKeys(entries: readonly TranslatedImage[]): SigningKey[] {
  const signed = entries.flatMap(({ name, result }) =>
    'key' in result && result.key ? [{ name, key: result.key }] : [],
  );
  return [...groupBy(signed, ({ key }) => stableJson(key)).values()].map((group) => ({
    secretRef: group[0].key,
    images: group.map(({ name }) => name),
  }));
}

/** What the annotations and `ImageUpdater`s ask of one Application, as a rollout. `selectors` are its namespace's. */
export function translate(app: Application, selectors: readonly UpdaterSelector[], defaults: Defaults): Translation {
  const declarations = declarationsFor(app, selectors, defaults);
  const notes = declarations.flatMap((declaration) => declaration.notes);
  const { entries: all, git } = entriesOf(app, declarations, defaults, notes);
  const entries = withoutRepeats(all);
  const images = entries.flatMap(({ result }) => (result instanceof Refusal ? [] : result.image));
  const refused = entries.flatMap(({ name, result }) => (result instanceof Refusal ? { name, ...result.problem } : []));
  const updaters = declarations.flatMap(({ updater }) => updater ?? []);
  const findings = { updaters, refused, notes: uniqueBy(notes, ({ cause }) => cause) };
  const [first] = entries;
  if (!first) return findings;
  const keys = signingKeys(entries);
  const target = { kind: 'Application', name: app.metadata.name };
  const base = { target, independent: true, interval: defaults.interval };
  const wanted = { ...base, images, git, gates: keys.length > 0 ? { signature: { keys } } : undefined };
  const spec = images.length > 0 && tried(() => validate(rolloutSpecSchema, wanted, 'The rollout for these settings'));
  if (spec && !(spec instanceof Refusal)) return { ...findings, spec };
  const placeholder = { name: first.name, image: first.declared.imageName || first.name };
  return {
    ...findings,
    refused: spec ? [{ name: first.name, ...spec.problem, reason: 'InvalidSetting' }] : refused,
    spec: { ...base, images: [placeholder], dryRun: true },
  };
}
