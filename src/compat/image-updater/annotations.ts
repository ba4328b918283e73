import { commaSeparated } from '../../base/flags.ts';
import { jsonPointer } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import { didYouMean, oneLine } from '../../base/text.ts';
import { controllerOf, type KubeObject } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { Declaration, DeclaredImage, DeclaredImageField, SettingsOrigin, WriteBackField } from './declaration.ts';
import { ignored, mostImages } from './declaration.ts';
import { updaterGroup } from './options.ts';

const prefix = `${updaterGroup}/`;

/** For one image after its alias, or bare for all. */
const sharedKeys = {
  updateStrategy: 'update-strategy',
  allowTags: 'allow-tags',
  ignoreTags: 'ignore-tags',
  forceUpdate: 'force-update',
  pullSecret: 'pull-secret',
} as const;

const imageKeys = {
  platforms: 'platforms',
  'helm.name': 'helm.image-name',
  'helm.tag': 'helm.image-tag',
  'helm.spec': 'helm.image-spec',
  kustomize: 'kustomize.image-name',
  tagMatch: 'tag-match',
} as const;

const writeBackKeys: Partial<Record<WriteBackField, string>> = {
  method: 'write-back-method',
  writeBackTarget: 'write-back-target',
  branch: 'git-branch',
  repository: 'git-repository',
};

type AnnotationField = keyof typeof sharedKeys | keyof typeof imageKeys;
type AnnotationChange = [key: string, value: string | null];
type AnnotationValues = ReadonlyMap<string, string>;

const keyOfField: Partial<Record<string, string>> = { ...sharedKeys, ...imageKeys };

const commaList = (text: string | undefined): string[] | undefined =>
  text === undefined ? text : commaSeparated(text);

function valuesOf({ metadata }: KubeObject): AnnotationValues {
  const own = Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith(prefix));
  return new Map(own.map(([key, value]) => [key.slice(prefix.length), String(value)]));
}

export const hasAnnotations = (app: KubeObject): boolean => valuesOf(app).size > 0;
export const hasImageList = (app: KubeObject): boolean => Boolean(commaList(valuesOf(app).get('image-list'))?.length);

/** An ApplicationSet would undo a change to the Application. The test keeps a value with variables from being lost. */
function changeCommand(app: KubeObject, changes: AnnotationChange[]): string {
  const { name, namespace, annotations } = app.metadata;
  const owner = controllerOf(app);
  if (owner?.kind !== 'ApplicationSet') {
    const prefixed = changes.map(([key, value]): AnnotationChange => [prefix + key, value]);
    return kubectl.annotate(namespace, 'applications.argoproj.io', name, prefixed);
  }
  const operations = changes.flatMap(([key, value]) => {
    const path = jsonPointer(['spec', 'template', 'metadata', 'annotations', prefix + key]);
    const old = annotations?.[prefix + key];
    const guard = old === undefined || value === null ? [] : [{ op: 'test', path, value: old }];
    return [...guard, value === null ? { op: 'remove', path } : { op: 'add', path, value }];
  });
  return kubectl.patch(namespace, operations, 'applicationset', owner.name);
}

const nameOfKey = ({ metadata }: KubeObject, key: string): string =>
  `The annotation ${key} of Application ${metadata.name}`;

function originIn<Field extends string>(app: KubeObject, keyOf: (field: Field) => string): SettingsOrigin<Field> {
  return {
    name: (field) => nameOfKey(app, keyOf(field)),
    change(values) {
      const pairs = Object.entries(values) as [Field, string | null][];
      const changes = pairs.map(([field, value]): AnnotationChange => [keyOf(field), value]);
      return changeCommand(app, changes);
    },
  };
}

/** What follows a comma and starts as a comparison does is the rest of a range, and stays with its image. */
function entriesIn(list: string): string[] {
  return list
    .split(/,(?!\s*[<>=~^!])/)
    .map((entry) => entry.trim())
    .filter(Boolean);
}

/** A key cannot hold the slash that an alias may have. */
const aliasInKeys = (alias: string): string => alias.replaceAll('/', '_');

function readImage(
  app: KubeObject,
  values: AnnotationValues,
  entries: string[],
  index: number,
  notes: Problem[],
): DeclaredImage {
  // The = of a range, as in app:>=1.2, comes after a colon.
  const [, given, imageName = ''] = /^(?:([^=:]+)=\s*)?(.*)$/s.exec(entries[index] ?? '') ?? [];
  const alias = given?.trimEnd();
  const keyOf = (field: DeclaredImageField | AnnotationField): string => {
    const bare = keyOfField[field];
    if (!bare) return 'image-list';
    if (alias === undefined) return bare;
    const own = `${aliasInKeys(alias)}.${bare}`;
    if (field === 'allowTags' && !values.get(own) && values.get(keyOf('tagMatch'))) return keyOf('tagMatch');
    return field in sharedKeys && !values.has(own) && values.has(bare) ? bare : own;
  };
  const read = (field: AnnotationField): string | undefined =>
    alias !== undefined || field in sharedKeys ? values.get(keyOf(field))?.trim() : undefined;
  const { name, change } = originIn<DeclaredImageField>(app, keyOf);
  // An image's name is one entry of a list, which is written whole.
  const listWith = (text: string): string =>
    entries.with(index, alias === undefined ? text : `${alias}=${text}`).join(',');
  const origin: SettingsOrigin<DeclaredImageField> = {
    name,
    change: (changes) => change(changes.imageName ? { ...changes, imageName: listWith(changes.imageName) } : changes),
  };
  const force = read('forceUpdate');
  if (force && !/^(1|0|t|f|true|false)$/i.test(force)) {
    const cause = `${origin.name('forceUpdate')} is "${oneLine(force, 50)}", which counts as false.`;
    notes.push(ignored(cause, `Write true or false: ${origin.change({ forceUpdate: 'true' })}`));
  }
  const kustomize = read('kustomize');
  return {
    ...{ alias, imageName, origin, forceUpdate: /^(1|t|true)$/i.test(force ?? '') },
    ...{ updateStrategy: read('updateStrategy'), allowTags: read('allowTags'), pullSecret: read('pullSecret') },
    ignoreTags: commaList(read('ignoreTags')),
    platforms: commaList(read('platforms')),
    manifestTargets: {
      helm: { name: read('helm.name'), tag: read('helm.tag'), spec: read('helm.spec') },
      kustomize: kustomize ? { name: kustomize } : undefined,
    },
  };
}

const mostUnreadKeys = 50;

function unreadKeys(app: KubeObject, values: AnnotationValues, aliases: string[]): Problem[] {
  const perImage = Object.values(keyOfField).flatMap((key) => key ?? []);
  const known = [
    ...['image-list', ...Object.values(writeBackKeys), ...Object.values(sharedKeys)],
    ...aliases.flatMap((alias) => perImage.map((key) => `${aliasInKeys(alias)}.${key}`)),
  ];
  const whyNot = (key: string): string => {
    if (perImage.includes(key)) return `it needs an alias before it, as in ${aliases[0] ?? 'ALIAS'}.${key}.`;
    const suffix = perImage.find((candidate) => key.endsWith(`.${candidate}`));
    if (!suffix) return `there is no such setting.${didYouMean(key, known)}`;
    const alias = key.slice(0, -suffix.length - 1);
    return `image-list has no alias ${alias}.${didYouMean(alias, aliases)}`;
  };
  const unread = [...values.keys()]
    .filter((key) => !known.includes(key))
    .sort()
    .slice(0, mostUnreadKeys);
  return unread.map((key) => {
    const cause = `${nameOfKey(app, key)} has no effect: ${whyNot(key)}`;
    return ignored(cause, `Correct it, or remove it: ${changeCommand(app, [[key, null]])}`);
  });
}

export function readAnnotations(app: KubeObject): Declaration {
  const values = valuesOf(app);
  const entries = entriesIn(values.get('image-list') ?? '');
  const notes: Problem[] = [];
  const images = entries.slice(0, mostImages + 1).map((_entry, index) => readImage(app, values, entries, index, notes));
  const keyOf = (field: WriteBackField): string => writeBackKeys[field] ?? field;
  const read = (field: WriteBackField): string | undefined => values.get(keyOf(field))?.trim() || undefined;
  const aliases = images.flatMap(({ alias }) => alias ?? []);
  return {
    images,
    writeBack: {
      method: read('method'),
      gitConfig: { repository: read('repository'), branch: read('branch'), writeBackTarget: read('writeBackTarget') },
    },
    origin: originIn(app, keyOf),
    notes: [...notes, ...unreadKeys(app, values, aliases)],
  };
}
