import { type Problem, Refusal, tried } from '../../base/problem.ts';
import { validate } from '../../model/api/fields.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { selects } from '../../model/api/selector.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { compileGlob } from '../../model/select/glob.ts';
import { hasImageList, readAnnotations } from './annotations.ts';
import { type Declaration, ignored, invalid, type SettingsOrigin } from './declaration.ts';
import { type ApplicationRef, type ImageUpdater, updaterSpecSchema } from './resource.ts';

/** An `ImageUpdater`, checked once for all the Applications that it is held against. */
export interface UpdaterSelector {
  updater: ImageUpdater;
  /** Why it selects nothing. */
  fault?: Problem;
  notes: Problem[];
  /** The reference that applies to an Application, if one does. */
  refFor(app: KubeObject): ApplicationRef | undefined;
}

const operators = ['In', 'NotIn', 'Exists', 'DoesNotExist'];

export const isExact = ({ namePattern }: ApplicationRef): boolean => !/[*?[\]]/.test(namePattern);

/** Image Updater's measure of how specific a reference is. */
function scoreOf(ref: ApplicationRef): number {
  const { matchLabels = {}, matchExpressions = [] } = ref.labelSelectors ?? {};
  const literals = ref.namePattern.replace(/\[[^\]]*\]|[*?]/g, '').length;
  const terms = Object.keys(matchLabels).length + matchExpressions.length;
  return (isExact(ref) ? 1_000_000 : 0) + literals + (ref.labelSelectors ? 10_000 : 0) + 100 * terms;
}

function editCommand({ metadata: { name, namespace } }: ImageUpdater): string {
  return kubectl.edit(namespace, 'imageupdater', name);
}

function compile(updater: ImageUpdater, notes: Problem[]): UpdaterSelector['refFor'] {
  const { metadata, spec } = updater;
  const title = `ImageUpdater ${metadata.name}`;
  const strict = tried(() => validate(updaterSpecSchema, spec, `The spec of ${title}`));
  // A later release of the CRD may hold fields that are not known here.
  if (strict instanceof Refusal && !updaterSpecSchema.safeParse(spec).success) throw strict;
  if (strict instanceof Refusal) notes.push(ignored(strict.message, `Remove those fields: ${editCommand(updater)}`));
  if (spec.namespace && metadata.namespace && spec.namespace !== metadata.namespace) {
    const cause = `Its spec.namespace is ${spec.namespace}, and it can select Applications only in its own, ${metadata.namespace}.`;
    throw invalid(cause, `Move it to namespace ${spec.namespace}, or remove the field.`);
  }
  const unknown = spec.applicationRefs
    .flatMap(({ labelSelectors }) => labelSelectors?.matchExpressions ?? [])
    .find(({ operator }) => !operators.includes(operator));
  if (unknown) throw invalid(`${unknown.operator} is no operator of a selector.`, `Use ${operators.join(', ')}.`);
  const ranked = spec.applicationRefs
    .toSorted((a, b) => scoreOf(b) - scoreOf(a))
    .map((ref) => ({ ref, matches: compileGlob(ref.namePattern) }));
  const applies = (ref: ApplicationRef, app: KubeObject): boolean =>
    selects(ref.labelSelectors, app.metadata.labels) && (!ref.useAnnotations || hasImageList(app));
  return (app) => ranked.find(({ ref, matches }) => matches(app.metadata.name) && applies(ref, app))?.ref;
}

export function selectorOf(updater: ImageUpdater): UpdaterSelector {
  const notes: Problem[] = [];
  const refFor = tried(() => compile(updater, notes));
  if (!(refFor instanceof Refusal)) return { updater, notes, refFor };
  const cause = `ImageUpdater ${updater.metadata.name} selects nothing. ${refFor.problem.cause}`;
  return { updater, notes, fault: { ...refFor.problem, reason: 'InvalidSetting', cause }, refFor: () => undefined };
}

function originIn<Field extends string>(updater: ImageUpdater, part: string): SettingsOrigin<Field> {
  return {
    name: (field) => `The field ${field} of ${part} in ImageUpdater ${updater.metadata.name}`,
    change(values) {
      const steps = Object.entries(values).map(([field, value]) =>
        value === null ? `no ${field}` : `${field}: ${value}`,
      );
      return `${editCommand(updater)}   # for ${part}, ${steps.join('; ')}`;
    },
  };
}

/** The image's settings go over the reference's, and those over the resource's, field by field. */
export function readRef({ updater, notes }: UpdaterSelector, ref: ApplicationRef, app: KubeObject): Declaration {
  const { spec, metadata } = updater;
  const part = `applicationRef ${ref.namePattern}`;
  const origin = originIn(updater, part);
  if (ref.useAnnotations) {
    const annotated = readAnnotations(app);
    const unread = (['images', 'commonUpdateSettings', 'writeBackConfig'] as const)
      .filter((field) => ref[field])
      .map((field) =>
        ignored(`${origin.name(field)} has no effect with useAnnotations.`, origin.change({ [field]: null })),
      );
    return {
      ...annotated,
      updater: metadata.name,
      images: annotated.images.map((image) => ({ ...image, imagesVerification: ref.imagesVerification })),
      notes: [...notes, ...unread, ...annotated.notes],
    };
  }
  const images = (ref.images ?? []).map(({ commonUpdateSettings, imagesVerification, ...image }) => {
    const levels = [imagesVerification, ref.imagesVerification, spec.imagesVerification].flatMap(
      (level) => level ?? [],
    );
    const cosignKey = levels.find((level) => level.cosignKey)?.cosignKey;
    return {
      ...image,
      ...spec.commonUpdateSettings,
      ...ref.commonUpdateSettings,
      ...commonUpdateSettings,
      // The nearest block switches the check on, unless it says otherwise itself.
      imagesVerification: levels[0] && { enabled: levels[0].enabled, cosignKey },
      origin: originIn(updater, `image ${image.alias}`),
    };
  });
  const [above, own] = [spec.writeBackConfig, ref.writeBackConfig];
  const writeBack = { method: own?.method ?? above?.method, gitConfig: { ...above?.gitConfig, ...own?.gitConfig } };
  return { updater: metadata.name, images, writeBack, origin, notes };
}
