import type { Difference } from './differences.ts';
import { type Fields, type Path, textOf, valueAt } from './documents.ts';
import { parseReference, type Reference, sameRepository, versionIn } from './reference.ts';

export interface Move {
  /** The image that was meant, then the other versions of it that moved too. */
  from: Reference[];
  to: Reference;
}

const embedded =
  /[\w.-]+(?::\d+)?(?:\/[\w.-]+)*(?::\w[\w.-]*)?@sha256:[0-9a-f]{64}|[\w.-]+(?::\d+)?(?:\/[\w.-]+)+:\w[\w.-]*/g;
const hexOf = ({ digest }: Reference): string => digest.replace('sha256:', '');
const isLabel = (path: Path): boolean => /^(labels|\w+Labels|selector|nodeSelector)$/.test(String(path.at(-2)));
const isAnnotation = (path: Path): boolean => /annotations$/i.test(String(path.at(-2)));

/** A variable in `env` goes by its name. */
const keyOf = (object: Fields, path: Path): string =>
  (path.at(-1) === 'value' && textOf(valueAt(object, [...path.slice(0, -1), 'name']))) ||
  String(path.findLast((step) => typeof step === 'string'));

function whyInvalid(object: Fields, { path, before, after }: Difference): string | undefined {
  if (after === undefined) return undefined;
  if (typeof after !== 'string' && (typeof before === 'string' || isLabel(path))) return 'no longer text';
  const text = textOf(after);
  if (isLabel(path) && !/^([a-z0-9]([\w.-]{0,61}[a-z0-9])?)?$/i.test(text)) return 'an invalid label';
  if (path[1] === 'selector' && /^(Deployment|StatefulSet|DaemonSet|ReplicaSet|Job)$/.test(textOf(object.kind))) {
    return 'a changed selector, which is immutable';
  }
  const [ofObject, ofPart] = [path.join() === 'metadata,name', /^(\w*ontainers|volumes)$/.test(String(path.at(-3)))];
  if (path.at(-1) !== 'name' || !(ofObject || ofPart) || /Role/.test(textOf(object.kind))) return undefined;
  const valid = ofPart || object.kind === 'Service' ? /^[a-z0-9-]{1,63}$/ : /^[a-z0-9.-]{1,253}$/;
  return valid.test(text) && !/^[.-]|[.-]$/.test(text) ? undefined : 'an invalid name';
}

/** A chart that cuts and respells its tag's value for a label does so in order to take a digest there. */
function isMadeFitForLabel(text: string, { tag, digest }: Reference): boolean {
  const plain = (value: string): string => value.replace(/[^a-z0-9]/gi, '');
  return (
    digest !== '' &&
    text.length <= 63 &&
    !/[@:]/.test(text) &&
    plain(text).length > plain(tag).length &&
    plain(tag + digest).startsWith(plain(text))
  );
}

function whyDigestIsMisplaced(key: string, path: Path, text: string, to: Reference): string | undefined {
  const hex = hexOf(to);
  // A label may hold the start of it only.
  if (!hex || !text.includes(hex.slice(0, 12)) || isAnnotation(path)) return undefined;
  if (isLabel(path)) return isMadeFitForLabel(text, to) ? undefined : 'a digest in a label';
  if (/version$/i.test(key)) return 'a digest in a version field';
  if (text === hex || text === to.digest) return undefined;
  const rest = text.replace(embedded, (found) => {
    const image = parseReference(found);
    return image && sameRepository(image, to) ? '' : found;
  });
  return rest.includes(hex) ? 'a digest outside a reference to its image' : undefined;
}

/** An image in an argument, a variable or a configuration file, such as one that an operator starts. */
function movesAnotherImage(before: string, after: string, { to }: Move): boolean {
  const known = new Set(before.match(embedded));
  return (after.match(embedded) ?? []).some((found) => {
    const image = known.has(found) ? undefined : parseReference(found);
    return image !== undefined && !(sameRepository(image, to) && [to.tag, ''].includes(image.tag));
  });
}

/** A tag as templates pass it on: whole, as its version alone, or made fit for a name. */
function spellingsOf(tag: string): string[] {
  const forms = [tag.replace(/^v(?=\d)/, ''), versionIn(tag) ?? ''].filter(Boolean);
  return forms.flatMap((form) => [form, form.replace(/[._]/g, '-').toLowerCase(), form.replaceAll('.', '')]);
}

function withoutVersions(text: string, { from, to }: Move): string {
  const anyOf = (texts: string[]): string =>
    texts
      .filter(Boolean)
      .sort((a, b) => b.length - a.length)
      .map((one) => one.replaceAll('.', '\\.'))
      .join('|') || '(?!)';
  const images = [...from, to];
  return text
    .replace(new RegExp(`@?(sha256:)?(${anyOf(images.map(hexOf))})`, 'g'), '')
    .replace(new RegExp(`:?v?(${anyOf(images.flatMap(({ tag }) => spellingsOf(tag)))})`, 'g'), '');
}

function withoutHashes(text: string, key: string): string {
  if (/checksum|hash/i.test(key) && /^[\w+/=:-]{6,}$/.test(text)) return '#';
  // The second is the alphabet of kustomize's suffixes.
  const masked = text.replace(/\b[0-9a-f]{32,}\b|(?<=-)[24-9bcdfghkmt]{10}\b/g, '#');
  return /name$/i.test(key) ? masked.replace(/(?<=-)[0-9a-f]{5,}$/, '#') : masked;
}

export const losesVariable = (before: string, after: string): boolean =>
  (before.match(/\$\{[^}]+\}/g) ?? []).some((variable) => !after.includes(variable));

/** Judges a changed field that is not itself an image. Nothing is wrong if it only follows from the move. */
export function whyNotDerived(object: Fields, difference: Difference, move: Move): string | undefined {
  const { path } = difference;
  const [key, before, after] = [keyOf(object, path), textOf(difference.before), textOf(difference.after)];
  if (losesVariable(before, after)) return 'a lost variable';
  const fault = whyDigestIsMisplaced(key, path, after, move.to) ?? whyInvalid(object, difference);
  if (fault) return fault;
  if (isLabel(path) && isMadeFitForLabel(after, move.to)) return undefined;
  if (movesAnotherImage(before, after, move)) return 'another image moved';

  // With no version in the old tag, a chart shows its own in its place, and may pull each time.
  const hadNoVersion = !/\d/.test(move.from[0]?.tag ?? '');
  if (hadNoVersion && (key === 'imagePullPolicy' || (/version$/i.test(key) && after === move.to.tag))) return undefined;

  const isText = (value: unknown): boolean => value === undefined || value === null || textOf(value) === `${value}`;
  if (before === after || ![difference.before, difference.after].every(isText)) return 'an unrelated change';
  if (withoutHashes(before, key) === withoutHashes(after, key)) return undefined;
  const brings = [...spellingsOf(move.to.tag), hexOf(move.to)].some((text) => text && after.includes(text));
  const unpins = move.from.some((image) => image.digest && before.includes(hexOf(image)));
  const [old, now] = [before, after].map((text) => withoutHashes(withoutVersions(text, move), key));
  return (brings || unpins) && old === now ? undefined : 'an unrelated change';
}
