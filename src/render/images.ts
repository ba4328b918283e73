import { getOrCreate } from '../base/collections.ts';
import { isRecord, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { refusedWith } from '../base/problem.ts';
import { parseYaml } from '../model/edit/document.ts';
import { containerAt } from '../model/edit/uses.ts';
import { imageKeysIn, referenceIn, textOf } from '../model/edit/values.ts';
import type { Rendered, RenderedImage, Values } from './contract.ts';
import { type Program, unavailable } from './run.ts';

const holdsNoImage = ['ConfigMap', 'Secret', 'CustomResourceDefinition'];

export function nameOf(object: Values): RenderedImage['object'] {
  const text = (...path: string[]): string => textOf(valueAt(object, path));
  const name = text('metadata', 'name') || text('metadata', 'generateName');
  return { kind: text('kind'), name, namespace: text('metadata', 'namespace') || undefined };
}

export function idOf(object: Values): string {
  const { kind, namespace = '', name } = nameOf(object);
  return `${kind}/${namespace}/${name}`;
}

function findImages(object: Values): RenderedImage[] {
  if (holdsNoImage.includes(String(object.kind))) return [];
  const isTest = /\btest/.test(textOf(valueAt(object, ['metadata', 'annotations', 'helm.sh/hook'])));
  return imageKeysIn(object).flatMap((keys) => {
    const path = keys.image ?? keys.repository ?? [];
    const container = containerAt(object, path);
    const image = referenceIn(object, keys);
    if (path.includes('metadata') || path[0] === 'status' || (!image && !container)) return [];
    const id = `${idOf(object)} ${container ? `${path.at(-3)}/${container}` : formatPath(path)}`;
    return [{ id, object: nameOf(object), container, image, ...(isTest && { isTest }) }];
  });
}

// Parsed documents are shared, and most are the same before and after an edit.
const found = new WeakMap<Values, RenderedImage[]>();

export function renderedFrom(documents: readonly Values[]): Rendered {
  const objects = documents.flatMap((document) =>
    String(document.kind).endsWith('List') && Array.isArray(document.items)
      ? document.items.filter(isRecord)
      : [document],
  );
  return { objects, images: objects.flatMap((object) => getOrCreate(found, object, () => findImages(object))) };
}

export function parseRendered(output: string, program: Program): Rendered {
  try {
    return renderedFrom(parseYaml(output, `What ${program} printed`, 'go').filter(isRecord));
  } catch (error) {
    throw refusedWith(error, 'FileInvalid') ? unavailable(error.problem.cause, 'Mend the templates.') : error;
  }
}
