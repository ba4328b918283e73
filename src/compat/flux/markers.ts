import { isMap, isScalar, isSeq, type Scalar } from 'yaml';
import { groupBy } from '../../base/collections.ts';
import { type Path, parseJson } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { parseDocument, splitDocuments, YamlFault } from '../../model/edit/document.ts';
import { setTogether, setValue } from '../../model/edit/splice.ts';

/** Finds and sets the values that a comment such as `# {"$imagepolicy": "flux-system:api:tag"}` marks. */

export const markerKey = '$imagepolicy';
const parts = ['name', 'tag', 'digest'] as const;

export interface MarkedObject {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
}

export interface Marker {
  /** The marker's text, such as `flux-system:api:tag`. */
  setter: string;
  namespace: string;
  policy: string;
  /** Absent where the value is the whole reference. */
  part?: (typeof parts)[number];
  /** As it is written: `1.10` stays `1.10`. */
  value: string;
  line: number;
  /** Which of the file's `splitDocuments`, and where in it. */
  document: number;
  path: Path;
  /** Each field is empty where the document lacks it. */
  object: MarkedObject;
  /** Set where the value is the `image` of a container. */
  container?: string;
  /** For a tag or a digest: the repository that stands beside it, which need not be the policy's. */
  beside?: { repository: string; isExact: boolean };
}

/** A marker that Flux passes over without a word. */
export interface SkippedMarker {
  line: number;
  why: string;
}

export interface FoundMarkers {
  markers: Marker[];
  skipped: SkippedMarker[];
}

/** What an ImagePolicy has chosen. */
export interface ImageRef {
  name: string;
  tag: string;
  digest?: string;
}

export const isMarkableFile = (path: string): boolean => /\.ya?ml$|(^|\/)Kustomization$/.test(path);

export const referenceOf = ({ name, tag, digest }: ImageRef): string => `${name}:${tag}${digest ? `@${digest}` : ''}`;

export function valueFor({ part }: Pick<Marker, 'part'>, ref: ImageRef): string {
  return part ? (ref[part] ?? '') : referenceOf(ref);
}

function setterIn(comment: string): string | undefined {
  const fields: unknown = parseJson(comment.replace(/^#+/, ''));
  if (typeof fields !== 'object' || fields === null) return undefined;
  if (!Object.values(fields).every((value) => typeof value === 'string')) return undefined;
  return (fields as Record<string, string | undefined>)[markerKey];
}

function parseSetter(setter: string): Pick<Marker, 'namespace' | 'policy' | 'part'> | undefined {
  const [namespace, policy, suffix, ...rest] = setter.split(':');
  const part = parts.find((known) => known === suffix);
  return namespace && policy && rest.length === 0 && part === suffix ? { namespace, policy, part } : undefined;
}

interface ValueNode {
  node: Scalar;
  path: Path;
  parent: unknown;
}

function* valuesIn(node: unknown, path: Path, parent?: unknown): Generator<ValueNode> {
  if (isScalar(node)) yield { node, path, parent };
  else if (isSeq(node)) for (const [at, item] of node.items.entries()) yield* valuesIn(item, [...path, at], node);
  else if (isMap(node)) {
    // Of two equal keys, the last counts.
    const pairs = node.items.flatMap(({ key, value }) =>
      isScalar(key) ? [[key.source ?? String(key.value), value] as const] : [],
    );
    for (const [key, value] of new Map(pairs)) yield* valuesIn(value, [...path, key], node);
  }
}

const lineStart = (text: string, at: number): number => (at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1);

function matchAt(pattern: RegExp, text: string, at: number): { text: string; at: number } | undefined {
  pattern.lastIndex = at;
  const [whole, comment] = pattern.exec(text) ?? [];
  return whole && comment ? { text: comment, at: at + whole.indexOf(comment) } : undefined;
}

/** The comment that Go's parser gives to a value: the one after it, or a single one above a value that has its own line. */
function commentOf(text: string, { node }: ValueNode): { text: string; at: number } | undefined {
  const [start = 0, end = 0] = node.range ?? [];
  if (start === end) return undefined;
  if (node.type?.startsWith('BLOCK')) return matchAt(/[|>][-+0-9]*[ \t]+(#.*)/y, text, start);
  const after = matchAt(/[ \t]*(?:,[ \t]*)?(#.*)/y, text, end);
  const own = lineStart(text, start);
  if (after || own === 0 || !/^[ \t-]*$/.test(text.slice(own, start))) return after;
  const above = lineStart(text, own - 1);
  const commentAt = (line: number): ReturnType<typeof matchAt> => matchAt(/[ \t]*(#.*)/y, text, line);
  return above > 0 && commentAt(lineStart(text, above - 1)) ? undefined : commentAt(above);
}

function objectOf(value: unknown): MarkedObject {
  type Head = Record<string, unknown> & { metadata?: Record<string, unknown> };
  const { apiVersion, kind, metadata } = (value ?? {}) as Head;
  const text = (field: unknown): string => (typeof field === 'string' ? field : '');
  return {
    apiVersion: text(apiVersion),
    kind: text(kind),
    namespace: text(metadata?.namespace),
    name: text(metadata?.name),
  };
}

function containerOf({ path, parent }: ValueNode): string | undefined {
  const isImage = path.at(-1) === 'image' && /^(containers|initContainers)$/.test(String(path.at(-3)));
  const name = isImage && isMap(parent) ? parent.get('name') : undefined;
  return typeof name === 'string' ? name : undefined;
}

/** A kustomization's entry spells all of it. A chart may add a registry, and an overlay may replace it. */
function repositoryBeside({ path, parent }: ValueNode): Marker['beside'] {
  const isEntry = path.at(-3) === 'images' && /^(newTag|digest)$/.test(String(path.at(-1)));
  const keys = isEntry ? ['newName', 'name'] : ['repository', 'image'];
  const repository = keys
    .map((key) => (isMap(parent) ? parent.get(key) : undefined))
    .find((value) => typeof value === 'string');
  return typeof repository === 'string' && !repository.includes('${') ? { repository, isExact: isEntry } : undefined;
}

/** Counts on from the place that was last asked for, as a file may have thousands of markers. */
function lineCounter(text: string): (at: number) => number {
  let [position, line] = [0, 1];
  return (at) => {
    if (at < position) [position, line] = [0, 1];
    for (; position < at; position++) if (text[position] === '\n') line++;
    return line;
  };
}

/** The lines that mean to be markers. One that is commented out as a whole does not. */
function intendedLines(text: string): number[] {
  const isCommentedOut = (line: string): boolean => /^\s*#/.test(line) && !/^\s*#+\s*\{/.test(line);
  const isIntended = (line: string): boolean =>
    line.includes(markerKey) && line.slice(0, line.indexOf(markerKey)).includes('#') && !isCommentedOut(line);
  return text.split('\n').flatMap((line, row) => (isIntended(line) ? row + 1 : []));
}

/** Throws a `YamlFault`, with its offset in the file, for one that Flux cannot read. */
function readMarkers(text: string, name: string): FoundMarkers {
  const found: FoundMarkers = { markers: [], skipped: [] };
  const lineAt = lineCounter(text);
  let offset = 0;
  const documents = splitDocuments(text, name);
  for (const [position, part] of documents.entries()) {
    const start = offset;
    offset += part.length;
    const { document, value } = parseAt(part, name, start);
    if (value !== null && value !== undefined && !isMap(document.contents))
      throw new YamlFault('a document is not a map', start + (document.contents?.range?.[0] ?? 0));
    if (documents.length === 1 && objectOf(value).kind === 'List')
      throw new YamlFault('it is a List, and not its items');
    for (const one of part.includes(markerKey) ? valuesIn(document.contents, []) : []) {
      const comment = commentOf(part, one);
      if (!comment?.text.includes(markerKey)) continue;
      const [setter, line] = [setterIn(comment.text), lineAt(start + comment.at)];
      const named = setter === undefined ? undefined : parseSetter(setter);
      if (setter === undefined) found.skipped.push({ line, why: 'the comment is not JSON, with texts alone' });
      else if (!named) found.skipped.push({ line, why: 'it is not NAMESPACE:POLICY, with :name, :tag or :digest' });
      else {
        const place = { line, document: position, path: one.path, object: objectOf(value) };
        const beside = named.part && named.part !== 'name' ? repositoryBeside(one) : undefined;
        found.markers.push({
          setter,
          ...named,
          value: one.node.source ?? '',
          ...place,
          container: containerOf(one),
          beside,
        });
      }
    }
  }
  return found;
}

function parseAt(part: string, name: string, start: number): ReturnType<typeof parseDocument> {
  try {
    return parseDocument(part, name);
  } catch (error) {
    throw error instanceof YamlFault ? new YamlFault(error.message, start + error.offset) : error;
  }
}

/** The markers of a file's text, by Flux's rules. `name` is for the refusal of a file that is too large. */
export function findMarkers(text: string, name = 'The file'): FoundMarkers {
  const intended = text.includes(markerKey) ? intendedLines(text) : [];
  if (intended.length === 0) return { markers: [], skipped: [] };
  try {
    const { markers, skipped } = readMarkers(text, name);
    const judged = new Set([...markers, ...skipped].map(({ line }) => line));
    const why = 'it does not follow a value of its own, or stands inside a block of text';
    const adrift = intended.filter((line) => !judged.has(line)).map((line) => ({ line, why }));
    return { markers, skipped: [...skipped, ...adrift].sort((a, b) => a.line - b.line) };
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    const why = `the file cannot be read as Kubernetes YAML, at line ${lineCounter(text)(error.offset)}: ${error.message}`;
    return { markers: [], skipped: [{ line: intended[0] ?? 1, why }] };
  }
}

/** Changes those values, and no other byte. Throws a `YamlFault` for one that cannot be changed by itself. */
export function setMarkers(text: string, changes: readonly { marker: Marker; value: string }[]): string {
  const documents = splitDocuments(text);
  for (const [position, own] of groupBy(changes, ({ marker }) => marker.document)) {
    const before = documents[position] ?? '';
    const assignments = own.map(({ marker, value }) => ({ path: marker.path, value }));
    documents[position] =
      setTogether(before, assignments)?.text ??
      assignments.reduce((edited, { path, value }) => setValue(edited, path, value), before);
  }
  return documents.join('');
}

/** As `setMarkers`, with a refusal that names the file. */
export function withMarkersSet(file: string, text: string, changes: Parameters<typeof setMarkers>[1]): string {
  try {
    return setMarkers(text, changes);
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    const cause = `The marked values of ${oneLine(file, 200)} cannot be set: ${error.message}.`;
    throw new Refusal({
      reason: 'FileInvalid',
      cause,
      fix: 'Write each as one value on one line, under a key of its own.',
    });
  }
}
