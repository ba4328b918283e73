import { oneLine } from '../../base/text.ts';
import type { Place } from '../../model/api/place.ts';
import { splitReference } from '../../model/image/reference.ts';
import { type DeclaredImage, invalid } from './declaration.ts';
import type { ManifestTargets } from './resource.ts';

type PluginKeys = NonNullable<Place['plugin']>;

/** What a text looks like, where it cannot be the name of a value. A slash may stand in a key that is escaped or quoted. */
function lookOf(key: string): string | undefined {
  if (/^(v?[0-9][\w.+-]*|latest|sha256:.*)$/.test(key)) return 'a version';
  return /[/:@]/.test(key) && !/[\\"']/.test(key) ? 'a repository' : undefined;
}

function checkHelmNames({ manifestTargets, origin }: DeclaredImage): void {
  const mistakes = (['name', 'tag', 'spec'] as const).flatMap((part) => {
    const value = manifestTargets?.helm?.[part];
    const look = value && lookOf(value);
    return look ? [{ field: `helm.${part}` as const, value, look }] : [];
  });
  if (mistakes.length === 0) return;
  const held = mistakes.map(({ field, value, look }) => `${origin.name(field)} holds ${look}, ${oneLine(value, 200)}.`);
  const removal = origin.change(Object.fromEntries(mistakes.map(({ field }) => [field, null])));
  const cause = `${held.join(' ')} What belongs there is the name of a value of the chart, such as image.repository or image.tag.`;
  const fix = `Landfall finds the values by rendering the chart, so remove ${mistakes.length > 1 ? 'them' : 'it'}: ${removal}`;
  throw invalid(cause, fix, 'WriteHasNoEffect');
}

function keysOf({ name, tag, spec }: NonNullable<ManifestTargets['helm']> = {}): PluginKeys | undefined {
  if (spec) return { image: spec };
  return name || tag ? { repository: name || undefined, tag: tag || undefined } : undefined;
}

/** Where no value is named, Image Updater writes image.name and image.tag unseen. Landfall leaves it to rendering. */
export function placeOf(image: DeclaredImage): Place | undefined {
  checkHelmNames(image);
  const { helm, kustomize, plugin } = image.manifestTargets ?? {};
  const place = {
    helm: keysOf(helm),
    kustomize: kustomize && { name: splitReference(kustomize.name).name },
    plugin: keysOf(plugin),
  };
  return Object.values(place).some(Boolean) ? place : undefined;
}
