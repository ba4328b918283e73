/** An absent tag or digest is empty. */
export interface Reference {
  /** As it was spelt. */
  repository: string;
  tag: string;
  digest: string;
}

const component = '[a-z0-9]+(?:[._-]+[a-z0-9]+)*';
const grammar = new RegExp(
  `^((?:[\\w.-]+(?::\\d+)?/)?${component}(?:/${component})*)(?::(\\w[\\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?$`,
);

export function parseReference(text: string): Reference | undefined {
  const [, repository, tag = '', digest = ''] = grammar.exec(text) ?? [];
  return repository ? { repository, tag, digest } : undefined;
}

export const showReference = ({ repository, tag, digest }: Reference): string =>
  `${repository}${tag && `:${tag}`}${digest && `@${digest}`}`;

const shortName = ({ repository }: Reference): string =>
  repository.replace(/^(index\.|registry-1\.)?docker\.io\//, '').replace(/^library\//, '');

export const sameRepository = (a: Reference, b: Reference): boolean => shortName(a) === shortName(b);
export const sameImage = (a: Reference, b: Reference): boolean =>
  sameRepository(a, b) && a.tag === b.tag && a.digest === b.digest;

const isCommit = (word: string): boolean => /^g?(?=.*\d)(?=.*[a-f])[0-9a-f]{7,}$/.test(word);

/** The words of a tag that are no part of its version: `fpm-alpine` for `8.2.1-fpm-alpine3.19`. */
export function flavourOf(tag: string): string {
  return tag
    .split(/[-_.]/)
    .filter((word) => !isCommit(word))
    .map((word) => word.replace(/\d+/g, ''))
    .filter((word) => !/^(v|r|rc|alpha|beta|latest|stable|main|master)?$/i.test(word))
    .join('-');
}

export const versionIn = (tag: string): string | undefined => /\d+(?:\.\d+)+/.exec(tag)?.[0];

const raiseLastNumber = (text: string): string =>
  text.replace(/\d+(?=\D*$)/, (number) => String(BigInt(number) + 1n).padStart(number.length, '0'));

/** The tag that a user would ask for next. It keeps the major version, as charts branch on that. */
export function nextTag(tag: string): string {
  const plain = '42.1.7';
  if (/^(alpine|slim|distroless|debug|nonroot|musl|glibc|uclibc)\b/.test(tag)) return `${plain}-${tag}`;
  if (!/\d/.test(tag)) return plain;
  const version = versionIn(tag);
  if (version) return tag.replace(version, raiseLastNumber(version));
  const major = /^v?\d{1,3}(?=$|-[a-z])/.exec(tag)?.[0];
  if (major) return tag.replace(major, `${major}.1`);
  const build = tag.split(/[-_.]/).findLast((word) => /^\d+$/.test(word));
  if (build) {
    const at = tag.lastIndexOf(build);
    return tag.slice(0, at) + raiseLastNumber(build) + tag.slice(at + build.length);
  }
  // A commit's hash keeps its length.
  return tag.replace(/\d(?=\D*$)/, (digit) => String((Number(digit) + 1) % 10));
}
