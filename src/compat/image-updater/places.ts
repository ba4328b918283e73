import { oneLine } from '../../base/text.ts';
import { type Application, sourcesOf, titleOf } from '../../clients/argocd/application.ts';
import type { GitSpec } from '../../model/api/git.ts';
import type { Place } from '../../model/api/place.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import { isOverrideFile } from '../../model/edit/argocd-source.ts';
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

const defaultKeys = { repository: 'image.name', tag: 'image.tag' };

/** Where no value is named, Image Updater writes its defaults unseen. Landfall does so only where rendering cannot tell. */
export function placesOf(app: Application, image: DeclaredImage): Pick<ImageSpec, 'at' | 'fallback'> {
  checkHelmNames(image);
  const { helm, kustomize, plugin } = image.manifestTargets ?? {};
  const named = keysOf(helm);
  const place = {
    helm: named?.repository ? { ...named, tag: named.tag ?? defaultKeys.tag } : named,
    kustomize: kustomize && { name: splitReference(kustomize.name).name },
    plugin: keysOf(plugin),
  };
  if (Object.values(place).some(Boolean)) return { at: place };
  // Not by a helm or kustomize block: the first write adds one, and would change the rollout that made it.
  const mayBeHelm = sourcesOf(app).some(({ directory }) => !directory);
  return mayBeHelm ? { fallback: { helm: defaultKeys } } : {};
}

/** Image Updater skips such an image, or gives the source Helm parameters, which Argo CD refuses beside a plugin. */
export function checkPluginPlace(app: Application, image: DeclaredImage, git: GitSpec | undefined): void {
  const sources = sourcesOf(app).filter(({ ref, path, chart }) => !ref || path || chart);
  const isAllPlugins = sources.length > 0 && sources.every(({ plugin }) => plugin);
  const hasFile = git?.file !== undefined && !isOverrideFile(git.file);
  if (!isAllPlugins || hasFile || keysOf(image.manifestTargets?.plugin)) return;
  const cause = `A plugin generates the manifests of ${titleOf(app)}, and nothing says where it reads ${splitReference(image.imageName).name}.`;
  const fix =
    'Name its variable with manifestTargets.plugin in an ImageUpdater, or write to Git with a helmvalues or kustomization target that it reads.';
  throw invalid(cause, fix, 'WriteHasNoEffect');
}
