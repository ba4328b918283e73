import { pause } from '../base/budget.ts';
import { getOrCreate } from '../base/collections.ts';
import { isRecord, type Path, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { refusedWith } from '../base/problem.ts';
import { takeTurn } from '../base/tenant.ts';
import { parseYamlInTurns } from '../model/edit/document.ts';
import { isDeployer } from '../model/edit/kinds.ts';
import { nameOf } from '../model/edit/manifests.ts';
import { containerAt, describes } from '../model/edit/uses.ts';
import { imageKeysIn, referenceIn, textOf } from '../model/edit/values.ts';
import type { Rendered, RenderedImage, Values } from './contract.ts';
import { type Program, unavailable } from './run.ts';

export function idOf(object: Values): string {
  const { kind, namespace = '', name } = nameOf(object);
  return `${kind}/${namespace}/${name}`;
}

function notFollowed(deployer: Values): RenderedImage['unproved'] {
  const { kind, name } = nameOf(deployer);
  return { cause: `What ${kind} ${name} deploys was not rendered.`, fix: 'Nothing: the pods decide.' };
}

const hooksOf = (object: Values): unknown => valueAt(object, ['metadata', 'annotations', 'helm.sh/hook']);

export const isHelmHook = (object: Values): boolean => hooksOf(object) !== undefined;

function findImages(object: Values): RenderedImage[] {
  const unproved = isDeployer(object) && notFollowed(object);
  const isTest = /\btest/.test(textOf(hooksOf(object)));
  const flags = { ...(isHelmHook(object) && { isHook: true }), ...(isTest && { isTest }) };
  return imageKeysIn(object).flatMap((keys) => {
    const path = keys.image ?? keys.repository ?? [];
    const container = containerAt(object, path);
    const image = referenceIn(object, keys);
    if (describes(object, path) || (!image && !container)) return [];
    const id = `${idOf(object)} ${container ? `${path.at(-3)}/${container}` : formatPath(path)}`;
    return [{ id, object: nameOf(object), path, container, image, ...flags, ...(unproved && { unproved }) }];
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

export const parseRendered = async (output: string, program: Program): Promise<Rendered> =>
  renderedFrom(await parseObjects(output, program));

export async function parseObjects(output: string, program: Program): Promise<Values[]> {
  const name = `What ${program} printed`;
  try {
    await takeTurn();
    const objects = (await parseYamlInTurns(output, name, 'go')).filter(isRecord);
    await pause();
    return objects;
  } catch (error) {
    throw refusedWith(error, 'FileInvalid') ? unavailable(error.problem.cause, 'Mend the templates.') : error;
  }
}

export function joinRendered(parts: readonly Rendered[]): Rendered {
  return {
    objects: parts.flatMap(({ objects }) => objects),
    images: parts.flatMap(({ images }) => images),
    releases: parts.flatMap(({ releases = [] }) => releases),
    settings: parts.flatMap(({ settings = [] }) => settings),
    withVariables: parts.flatMap(({ withVariables = [] }) => withVariables),
  };
}

/** An image that a deployer's settings spell, with nothing rendered to show what they do. */
export function guessedImage(
  deployer: Values,
  path: Path,
  image: string,
  unproved: RenderedImage['unproved'],
): RenderedImage {
  return { id: `${idOf(deployer)} ${formatPath(path)}`, object: nameOf(deployer), path, image, unproved };
}
