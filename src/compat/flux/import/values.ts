import { isRecord, type Path, valueAt, withValue } from '../../../base/json.ts';
import { parsePath } from '../../../base/path.ts';
import { Refusal, tried } from '../../../base/problem.ts';
import { parseDocuments } from '../../../model/api/documents.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import { imageKeysIn, referenceIn } from '../../../model/edit/values.ts';
import { sameName, splitReference } from '../../../model/image/reference.ts';
import type { Values } from '../../../render/contract.ts';
import { listAt, textAt } from '../../../render/environments/references.ts';
import { mergeValues } from '../../../render/values.ts';
import { hasTrace } from '../trace-text.ts';

/** Reads the images in a release's values by their usual keys, as the chart itself is not at hand. */

export interface SpelledImage {
  reference: string;
  /** The value that holds its repository. */
  path: Path;
}

export function imagesIn(values: unknown): SpelledImage[] {
  return imageKeysIn(values).map((keys) => ({
    reference: referenceIn(values, keys),
    path: keys.image ?? keys.repository ?? [],
  }));
}

/** Those of its ConfigMaps that are among the objects, then its own, and last each that has a `targetPath`. */
export function valuesOf(release: Values, objects: readonly Values[]): Values {
  const { namespace } = nameOf(release);
  const referred = listAt(release, 'spec', 'valuesFrom').flatMap((from) => {
    const configMap = objects.find(
      (one) =>
        one.kind === 'ConfigMap' && nameOf(one).name === textAt(from, 'name') && nameOf(one).namespace === namespace,
    );
    const text = textAt(configMap, 'data', textAt(from, 'valuesKey') || 'values.yaml');
    return textAt(from, 'kind') === 'ConfigMap' && text ? { text, targetPath: textAt(from, 'targetPath') } : [];
  });
  const files = referred.flatMap(({ text, targetPath }) => {
    const documents = targetPath ? [] : tried(() => parseDocuments(text, 'The values'));
    return documents instanceof Refusal ? [] : documents;
  });
  let values = mergeValues(...[...files, valueAt(release, ['spec', 'values'])].filter(isRecord));
  for (const { text, targetPath } of referred.filter((one) => one.targetPath)) {
    const path = tried(() => parsePath(targetPath));
    if (!(path instanceof Refusal)) values = withValue(values, path, text) as Values;
  }
  return values;
}

/** A chart may add the registry. */
export const mayBeRepository = (used: string, repository: string): boolean =>
  sameName(used, repository) || repository.endsWith(`/${used}`);

/** Whether it gives the repository a version which no marker sets. */
export function isUnmarkedVersion({ reference }: SpelledImage, repository: string): boolean {
  const { name, tag, digest } = splitReference(reference);
  return Boolean(tag || digest) && mayBeRepository(name, repository) && !hasTrace(reference);
}
