import { spend } from '../../base/budget.ts';
import { isRecord, type Path, valueAt } from '../../base/json.ts';
import { joinReference, splitHost, splitReference } from '../image/reference.ts';
import { keysOf } from './map-keys.ts';
import { isUseOf, respell, type Setting, type WantedImage } from './wanted.ts';

export const roles = ['registry', 'repository', 'tag', 'digest', 'image'] as const;
export type Role = (typeof roles)[number];

/** The values that make up one image. `image` takes a whole reference. */
export type ImageKeys = Partial<Record<Role, Path>>;

export function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

/** A digest without its algorithm. */
const isHex = (text = ''): boolean => /^[a-f0-9]{64}$/.test(text);

/** The reference that the keys spell, if the chart joins them in the usual way. */
export function referenceIn(values: unknown, keys: ImageKeys): string {
  const [registry, repository, tag, digest, image] = roles.map((role) =>
    textOf(keys[role] && valueAt(values, keys[role])),
  );
  const name = [registry, repository].filter(Boolean).join('/');
  return image || joinReference({ name, tag, digest: isHex(digest) ? `sha256:${digest}` : digest });
}

/** Shares a reference out among the keys. A digest with no key of its own rides on the tag. */
export function settingsFor(keys: ImageKeys, reference: string, values: unknown): Setting[] {
  const { name, tag, digest } = splitReference(reference);
  const held = (role: Role): string => textOf(keys[role] && valueAt(values, keys[role]));
  const { host, path: rest } = splitHost(name);
  const keepsName = splitReference(referenceIn(values, keys)).name === name;
  // Charts differ on whether a `sha` has its algorithm, and an empty one does not show it.
  const isUnclear = /^sha/.test(String(keys.digest?.at(-1))) && held('digest') === '';
  const apart = keys.digest && !isUnclear && !held('tag').includes('@');
  const spelledDigest = isHex(held('digest')) ? digest?.replace('sha256:', '') : digest;
  const parts: Record<Role, string | undefined> = {
    registry: keepsName ? undefined : host,
    repository: keepsName ? undefined : keys.registry ? rest : name,
    tag: apart ? tag : joinReference({ name: tag ?? (held('tag').split('@')[0] || 'latest'), digest }),
    digest: apart ? (spelledDigest ?? '') : '',
    image: reference,
  };
  return roles.flatMap((role) => {
    const [path, value] = [keys[role], parts[role]];
    return path && value !== undefined && (value !== '' || held(role) !== '') ? [{ path, value }] : [];
  });
}

const tagKeys = ['tag', 'imageTag', 'version'];
const digestKeys = ['digest', 'imageDigest', 'sha', 'sha256'];

/** For `apiImage`: `apiImageTag` and `apiTag`. For `API_IMAGE`: `API_IMAGE_TAG` and `API_TAG`. */
function tagKeysBeside(key: string): string[] {
  const [, owner = '', image = ''] = /^(.*)(image)$/i.exec(key) ?? [];
  const tag = image === 'IMAGE' ? 'TAG' : image === 'Image' ? 'Tag' : 'tag';
  return [`${key}Tag`, `${key}_${tag}`, ...(owner ? [owner + tag] : [])];
}

/** The keys of a map that spells an image in parts, such as `{repository, tag}`. */
function blockKeys(map: Record<string, unknown>, keys: readonly string[], path: Path): ImageKeys[] {
  const has = (names: string[]): Path | undefined => {
    const key = names.find((name) => Object.hasOwn(map, name) && !isRecord(map[name]));
    return key === undefined ? undefined : [...path, key];
  };
  const inImage = /image$/i.test(String(path.at(-1)));
  return keys.flatMap((key): ImageKeys[] => {
    const value = map[key];
    const prefix = /^(.*?)(?:repository|repo|name)$|^(.*image)$/i.exec(key);
    if (!prefix || typeof value !== 'string' || splitReference(value).tag || value.includes('@')) return [];
    const stem = prefix[1] ?? prefix[2] ?? '';
    // `name` and `version` are too common to mean an image anywhere but under a key that says so.
    const siblings = inImage ? tagKeys : key === 'name' ? [] : tagKeys.slice(0, 2);
    const own = stem === '' || stem === 'image';
    const tag = has([...(/image$/i.test(stem) ? tagKeysBeside(stem) : []), ...(own ? siblings : [])]);
    if (!tag && !(inImage && stem === '')) return [];
    const [registry, digest] = own ? [has(['registry', 'imageRegistry']), has(digestKeys)] : [];
    return [{ registry, repository: [...path, key], tag: tag ?? [...path, 'tag'], digest }];
  });
}

const mayNameImage = /(?:repository|repo|name|image|ref|reference)$/i;

/** Every image that values seem to spell, judged by the names of their keys alone. */
export function imageKeysIn(value: unknown, path: Path = []): ImageKeys[] {
  spend(50 + 8 * path.length, 'The search for images');
  if (Array.isArray(value)) return value.flatMap((item, index) => imageKeysIn(item, [...path, index]));
  if (!isRecord(value)) return [];
  // Most keys of a large map hold a text that is no part of an image.
  const keys = keysOf(value).filter((key) => mayNameImage.test(key) || typeof value[key] === 'object');
  const blocks = blockKeys(value, keys, path);
  const inBlocks = new Set(blocks.map(({ repository }) => repository?.at(-1)));
  const inner = keys.flatMap((key): ImageKeys[] => {
    const item = value[key];
    if (typeof item !== 'string') return imageKeysIn(item, [...path, key]);
    const whole = /image(?:name|ref)?$/i.test(key) || (key === 'reference' && path.at(-1) === 'image');
    return whole && !inBlocks.has(key) ? [{ image: [...path, key] }] : [];
  });
  return [...blocks, ...inner];
}

/** The settings that move each use of an image in the values, without the proof of a render. */
export function guessSettings(values: unknown, wanted: WantedImage): Setting[][] {
  return imageKeysIn(values).flatMap((keys) => {
    const current = referenceIn(values, keys);
    return isUseOf(wanted, current) ? [settingsFor(keys, respell(wanted, current), values)] : [];
  });
}
