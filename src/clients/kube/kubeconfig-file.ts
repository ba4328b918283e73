import { isRecord, parseJson } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';

/** What a field must hold. `named` is a list of `{name, …}`. */
type FieldType = 'text' | 'base64' | 'flag' | 'texts' | 'named' | 'textMap' | 'textsMap' | Fields;
type Fields = { readonly [field: string]: FieldType };

interface ValueTypes {
  text: string;
  base64: string;
  flag: boolean;
  texts: string[];
  named: { name: string; value?: string | null; extension?: unknown }[];
  textMap: Record<string, string | null>;
  textsMap: Record<string, string[] | null>;
}

type Entry<F> = { -readonly [K in keyof F]?: F[K] extends keyof ValueTypes ? ValueTypes[F[K]] : Entry<F[K]> };

const sections = {
  cluster: {
    server: 'text',
    'tls-server-name': 'text',
    'insecure-skip-tls-verify': 'flag',
    'certificate-authority': 'text',
    'certificate-authority-data': 'base64',
    'proxy-url': 'text',
    'disable-compression': 'flag',
    extensions: 'named',
  },
  user: {
    'client-certificate': 'text',
    'client-certificate-data': 'base64',
    'client-key': 'text',
    'client-key-data': 'base64',
    token: 'text',
    tokenFile: 'text',
    as: 'text',
    'as-uid': 'text',
    'as-groups': 'texts',
    'as-user-extra': 'textsMap',
    username: 'text',
    password: 'text',
    'auth-provider': { name: 'text', config: 'textMap' },
    exec: {
      command: 'text',
      args: 'texts',
      env: 'named',
      apiVersion: 'text',
      installHint: 'text',
      provideClusterInfo: 'flag',
      interactiveMode: 'text',
    },
  },
  context: { cluster: 'text', user: 'text', namespace: 'text' },
} as const;

export type Section = keyof typeof sections;
/** With no field that is null, empty or false. `file` is where it was found. */
export type EntryOf<S extends Section> = Entry<(typeof sections)[S]> & { name?: string; file?: string };
export type ClusterEntry = EntryOf<'cluster'>;
export type UserEntry = EntryOf<'user'>;
export type Kubeconfig = { [S in Section]: EntryOf<S>[] } & { current?: string };

/** What a person at a terminal mends by choosing another file or context. */
export class ChoiceFault extends Refusal {
  constructor(
    cause: string,
    fix = 'Set KUBECONFIG, or pass --kubeconfig FILE and --context NAME.',
    /** Those to choose from, as text. */
    readonly contexts?: string,
  ) {
    super({ reason: 'ClusterUnreachable', cause, fix });
  }
}

export function unusable(cause: string, fix?: string): Refusal {
  return fix ? new Refusal({ reason: 'ClusterUnreachable', cause, fix }) : new ChoiceFault(cause);
}

export const quotedName = (name = ''): string => `"${oneLine(name, 200)}"`;

const isText = (value: unknown): value is string => typeof value === 'string';
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isMapOf = (value: unknown, fits: (item: unknown) => boolean): boolean =>
  isRecord(value) && Object.values(value).every((item) => item === null || fits(item));
const isNamed = (item: unknown): boolean => isRecord(item) && isText(item.name) && isText(item.value ?? '');

function isBase64(value: unknown): boolean {
  const joined = isText(value) ? value.replace(/[\r\n]/g, '') : '?';
  return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined);
}

const checks: Record<keyof ValueTypes, [fits: (value: unknown) => boolean, wanted: string]> = {
  text: [isText, 'text, in quotes if it looks like a number or a boolean'],
  base64: [isBase64, 'base64'],
  flag: [(value) => typeof value === 'boolean', 'true or false, without quotes'],
  texts: [isTexts, 'a list of texts'],
  named: [(value) => Array.isArray(value) && value.every(isNamed), 'a list whose names and values are texts'],
  textMap: [(value) => isMapOf(value, isText), 'a map of texts'],
  textsMap: [(value) => isMapOf(value, isTexts), 'a map of lists of texts'],
};

/** Takes the known fields. A wrong one is named by its place, never by its value. */
function picked<F extends Fields>(source: unknown, fields: F, place: string, file: string): Entry<F> {
  const wrong = (where: string, wanted: string): Refusal =>
    unusable(`In the kubeconfig ${file}, ${where} must be ${wanted}.`, 'Correct that field.');
  if (source === null || source === undefined) return {};
  if (!isRecord(source)) throw wrong(place, 'a map');
  const entry: Record<string, unknown> = {};
  for (const [field, type] of Object.entries(fields)) {
    const [value, where] = [source[field], place ? `${place}.${field}` : field];
    if (value === null || value === undefined) continue;
    if (isText(type) && !checks[type][0](value)) throw wrong(where, checks[type][1]);
    if (!isText(type)) entry[field] = picked(value, type, where, file);
    else if (typeof value === 'object' ? Object.keys(value).length > 0 : value) entry[field] = value;
  }
  return entry as Entry<F>;
}

/** JSON needs no YAML library, which takes time to load. */
export async function readDocument(text: string): Promise<{ value: unknown } | { faultyLine: number }> {
  const value = parseJson(text);
  return value === undefined ? (await import('./kubeconfig-yaml.ts')).readYaml(text) : { value };
}

export async function parseKubeconfig(text: string, file: string): Promise<Kubeconfig> {
  const read = await readDocument(text);
  if ('faultyLine' in read)
    throw unusable(`The kubeconfig ${file} is not valid YAML, at line ${read.faultyLine}.`, 'Correct that line.');
  const document = read.value ?? {};
  if (!isRecord(document) || (document.kind || 'Config') !== 'Config') throw unusable(`${file} is not a kubeconfig.`);
  const entriesOf = <S extends Section>(section: S): EntryOf<S>[] => {
    const list = document[`${section}s`] ?? [];
    if (!Array.isArray(list))
      throw unusable(`In the kubeconfig ${file}, ${section}s must be a list.`, 'Correct that field.');
    const names = new Set<string>();
    return list.map((item: unknown, index) => {
      const place = `${section}s[${index}]`;
      const { name = '' } = picked(item, { name: 'text' } as const, place, file);
      if (names.has(name))
        throw unusable(
          `The kubeconfig ${file} has two ${section}s named ${quotedName(name)}.`,
          'Remove or rename one.',
        );
      names.add(name);
      const body = isRecord(item) ? item[section] : undefined;
      return { ...picked(body, sections[section], `${place}.${section}`, file), name, file };
    });
  };
  const { 'current-context': current } = picked(document, { 'current-context': 'text' } as const, '', file);
  return { current, cluster: entriesOf('cluster'), user: entriesOf('user'), context: entriesOf('context') };
}
