import { Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';

/** A normalised reference. No tag stays no tag: `latest` is implied only where a runtime would imply it. */
export interface Reference {
  registry: string;
  repository: string;
  tag?: string;
  digest?: string;
}

export type Repository = Pick<Reference, 'registry' | 'repository'>;

const label = '[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?';
const hostPattern = new RegExp(`^(?:${label}(?:\\.${label})*|\\[[a-fA-F0-9:]+\\])(?::[0-9]+)?$`);
const segmentPattern = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const digestPattern = /^(?:(?:sha256|blake3):[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})$/;

export const isTag = (text: string): boolean => /^\w[\w.-]{0,127}$/.test(text);
export const isDigest = (text: string): boolean => digestPattern.test(text);

/** The parts as they were spelled, unchecked. */
export function splitReference(text: string): { name: string; tag?: string; digest?: string } {
  const at = text.indexOf('@');
  const digest = at < 0 ? undefined : text.slice(at + 1);
  const named = at < 0 ? text : text.slice(0, at);
  const colon = named.lastIndexOf(':');
  // A colon before the last slash belongs to a port.
  if (colon <= named.lastIndexOf('/')) return { name: named, digest };
  return { name: named.slice(0, colon), tag: named.slice(colon + 1), digest };
}

export function joinReference({ name, tag, digest }: { name: string; tag?: string; digest?: string }): string {
  return `${name}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

export const withoutDigest = (text: string): string => joinReference({ ...splitReference(text), digest: undefined });

/** The registry that a name spells out, which may be empty, and the rest. */
export function splitHost(name: string): { host: string; path: string } {
  const [, host = '', path = name] = /^(localhost|[^/.:]*[.:][^/]*)\/(.*)$/.exec(name) ?? [];
  return { host, path };
}

function splitName(name: string): Repository {
  const slash = name.indexOf('/');
  const first = name.slice(0, Math.max(0, slash));
  const isHost = first === 'localhost' || /[.:A-Z]/.test(first);
  const registry = !isHost || first === 'index.docker.io' ? 'docker.io' : first;
  const path = isHost ? name.slice(slash + 1) : name;
  return { registry, repository: registry === 'docker.io' && !path.includes('/') ? `library/${path}` : path };
}

/** The reference, or what is wrong with it. */
function read(text: string): Reference | string {
  if (text === '') return 'it is empty';
  if (text.length > 1024) return 'it is too long';
  if (text.includes('://')) return 'it starts with a URL scheme';
  if (/^[a-f0-9]{64}$/.test(text)) return 'it is an image ID, with no repository';
  const { name, tag, digest } = splitReference(text);
  if (name === '') return 'it has no repository';
  if (digest !== undefined && !isDigest(digest)) return 'its digest is not sha256: and 64 lowercase hex digits';
  if (tag !== undefined && !isTag(tag)) {
    return 'a tag is 1 to 128 letters, digits, "_", "." and "-", and does not start with "." or "-"';
  }
  const { registry, repository } = splitName(name);
  // The grammar also lets a first segment that is no host, such as a_b.io, stand as one.
  if (!hostPattern.test(registry) && !segmentPattern.test(registry)) return `"${registry}" is not a registry host`;
  if (/[A-Z]/.test(repository)) return 'a repository is lowercase';
  if (repository.length > 255) return 'its repository is longer than 255 characters';
  if (!repository.split('/').every((segment) => segmentPattern.test(segment))) {
    return 'a repository is letters and digits, joined by ".", "_", "-" or "/"';
  }
  return { registry, repository, ...(tag !== undefined && { tag }), ...(digest !== undefined && { digest }) };
}

export function parseReference(text: string): Reference {
  const reference = read(text);
  if (typeof reference !== 'string') return reference;
  const cause = `"${oneLine(text, 200)}" is not an image reference: ${reference}.`;
  const fix = 'Write [registry/]repository[:tag][@digest], such as registry.example.com/shop/api:1.4.';
  throw new Refusal({ reason: 'InvalidReference', cause, fix });
}

/** For text from the cluster, which may hold anything. */
export function tryParseReference(text: string): Reference | undefined {
  const reference = read(text);
  return typeof reference === 'string' ? undefined : reference;
}

export function repositoryName({ registry, repository }: Repository): string {
  return `${registry}/${repository}`;
}

export function formatReference(reference: Reference): string {
  return joinReference({ name: repositoryName(reference), tag: reference.tag, digest: reference.digest });
}

/** A text that is no reference is in no repository. */
export function sameRepository(a: Repository | string | undefined, b: Repository | string | undefined): boolean {
  const [first, second] = [a, b].map((given) => (typeof given === 'string' ? tryParseReference(given) : given));
  if (!first || !second) return false;
  return first.repository === second.repository && first.registry.toLowerCase() === second.registry.toLowerCase();
}

/** As `sameRepository`, for texts whose tag may be a placeholder. */
export const sameName = (a: string, b: string): boolean =>
  sameRepository(splitReference(a).name, splitReference(b).name);

/** Whether two texts name the same thing, however each is spelled. Where there is a digest, it alone decides. */
export function sameImage(a: string, b: string): boolean {
  if (a === b) return true;
  const [first, second] = [tryParseReference(a), tryParseReference(b)];
  if (!first || !second || !sameRepository(first, second)) return false;
  if (first.digest || second.digest) return first.digest === second.digest;
  return (first.tag ?? 'latest') === (second.tag ?? 'latest');
}

/** The `api` of `registry.example.com/shop/api:1.4`, which a mirror keeps. */
export const baseNameOf = (image: string): string => splitReference(image).name.split('/').at(-1) ?? '';

/** `api:1.4@5c1f0e2a` */
export function shortImage(image: string, digest: string | undefined): string {
  const { tag } = splitReference(image);
  return joinReference({ name: baseNameOf(image), tag, digest: digest?.split(':')[1]?.slice(0, 8) });
}

/** Cuts every digest in a text to 12 digits, for people to read. */
export function shortDigests(text: string): string {
  return text.replace(/\b(sha(?:256|384|512):[a-f0-9]{12})[a-f0-9]{52,}/g, '$1');
}
