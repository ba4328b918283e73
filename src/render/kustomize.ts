import { randomBytes } from 'node:crypto';
import { isRecord, mapTexts, stableJson } from '../base/json.ts';
import { entriesOf, withOverrides } from '../model/edit/kustomization.ts';
import type { Tree } from '../model/edit/tree.ts';
import { isDigest, isTag, joinReference, splitReference } from '../model/image/reference.ts';
import type { KustomizeOptions, RenderContext, Rendered, Values } from './contract.ts';
import type { Files } from './files.ts';
import { parseObjects, parseRendered, renderedFrom } from './images.ts';
import { build, folded, hasVariables } from './kustomize-runs.ts';
import { StagingArea } from './stage.ts';

/** What Argo CD's `kustomize edit` commands leave: lists are added to, and all else is replaced. */
function adjusted(held: Values, { images = [], overrides = {} }: KustomizeOptions): Values {
  const laid = Object.entries(overrides).map(([key, value]) => [
    key,
    Array.isArray(value) ? [...new Set([held[key] ?? [], value].flat())] : value,
  ]);
  const entries = images.length > 0 && { images: withOverrides(entriesOf(held.images), images) };
  return { ...held, ...Object.fromEntries(laid), ...entries };
}

const blank = `blank${randomBytes(8).toString('hex')}n`;
const blanks = new RegExp(`:${blank}([0-9]+)`, 'g');

/** The `:tag@digest` that an entry gives its images, if it gives them a valid one and does nothing unusual. */
function versionOf(entry: unknown): string | undefined {
  if (!isRecord(entry)) return undefined;
  const { name: _name, newName: _newName, newTag = '', digest = '', ...others } = entry;
  if (typeof newTag !== 'string' || typeof digest !== 'string' || Object.keys(others).length > 0) return undefined;
  const version = joinReference({ name: '', tag: newTag, digest });
  const parts = splitReference(`image${version}`);
  const isValid =
    (parts.tag === undefined || isTag(parts.tag)) && (parts.digest === undefined || isDigest(parts.digest));
  return isValid && parts.name === 'image' ? version : undefined;
}

/**
 * Where `images` is the last thing that a build applies, nothing reads the versions that it sets. Kustomize then builds
 * with blanks for them, and that one build serves before an edit, after it, and for every later update.
 */
async function buildWithBlanks(files: Files, folder: string): Promise<Rendered> {
  const path = `${folder}/kustomization.yaml`;
  const { images, ...rest }: Values = JSON.parse(String(files.get(path)));
  const entries: unknown[] = Array.isArray(images) ? images : [];
  const versions = entries.map(versionOf);
  const later = ['images', 'replacements', 'transformers', 'validators', 'configurations'];
  const isLast = !Object.keys(rest).some((key) => later.includes(folded(key))) && !hasVariables(files);
  if (!isLast || entries.length === 0 || versions.includes(undefined))
    return parseRendered(await build(files, folder), 'kustomize');
  const blanked = entries.map((entry, position) =>
    versions[position] ? { ...(entry as Values), newTag: `${blank}${position}`, digest: undefined } : entry,
  );
  const kustomization = Buffer.from(stableJson({ ...rest, images: blanked }));
  const output = await build(new Map(files).set(path, kustomization), folder);
  // They are filled in after the parse, so that one parse serves as often as the build does.
  const fill = (text: string): string => text.replace(blanks, (_all, position) => versions[Number(position)] ?? '');
  return renderedFrom((await parseObjects(output, 'kustomize')).map((object) => mapTexts(object, fill) as Values));
}

export async function buildKustomization(
  tree: Tree,
  folder: string,
  options: KustomizeOptions = {},
  context: RenderContext = {},
): Promise<Rendered> {
  const stage = new StagingArea(context);
  const top = await stage.add(tree, folder, (held) => adjusted(held, options));
  return buildWithBlanks(stage.files, top);
}
