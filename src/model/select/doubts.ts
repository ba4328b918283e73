import { hour } from '../../base/duration.ts';
import { flavourOfName } from '../image/tag-shape.ts';
import { isReleaseName } from '../image/tag-words.ts';
import type { Skipped } from './arrange.ts';

/** What build dates decide where the names of tags cannot. */

export interface Build {
  tag: string;
  /** `undefined` when its image is gone. */
  digest?: string;
  /** `undefined` when it states none that can be believed. */
  builtAt?: number;
}

/** Reproducible builds say 1970 or 1980, and one wrong clock would win for ever. */
export const isBelievable = (builtAt: number, now: number): boolean =>
  builtAt > Date.UTC(1981, 0) && builtAt <= now + 24 * hour;

export interface BrokenTie {
  /** Newest first. */
  order: string[];
  /** Those that are not known to be newer than the running tag. */
  behind: Skipped[];
  /** The first two hold different images, and no date tells them apart. */
  isArbitrary: boolean;
}

function whyBehind({ digest, builtAt }: Build, running: Build): string | undefined {
  if (digest === running.digest) return `the same image as the running ${running.tag}`;
  if (builtAt === undefined || running.builtAt === undefined || builtAt === running.builtAt) {
    return `neither its name nor a build date shows it to be newer than ${running.tag}`;
  }
  return builtAt < running.builtAt ? `built before the running ${running.tag}` : undefined;
}

/** `builds` are in the order of their names, which equal dates keep. */
export function breakTie(builds: readonly Build[], runningTag: string | undefined, allowDowngrade = false): BrokenTie {
  const byDate = builds.toSorted((a, b) => (b.builtAt ?? 0) - (a.builtAt ?? 0));
  const running = builds.find(({ tag }) => tag === runningTag);
  if (!running) {
    const [first, second] = byDate;
    const isArbitrary = first?.builtAt === second?.builtAt && first?.digest !== second?.digest;
    return { order: byDate.map(({ tag }) => tag), behind: [], isArbitrary };
  }
  const others = byDate.filter((build) => build !== running);
  const newer = others.filter((build) => !whyBehind(build, running)).map(({ tag }) => tag);
  const behind = others.flatMap((build) => {
    const why = whyBehind(build, running);
    return why ? [{ tag: build.tag, why }] : [];
  });
  if (!allowDowngrade) return { order: [...newer, running.tag], behind, isArbitrary: false };
  return { order: [...newer, running.tag, ...behind.map(({ tag }) => tag)], behind: [], isArbitrary: false };
}

/** The tags of one release may be built apart, within about this time. */
const sameRelease = 6 * hour;

export function isBuiltBefore({ builtAt }: Build, other: Build): boolean {
  return builtAt !== undefined && other.builtAt !== undefined && builtAt < other.builtAt - sameRelease;
}

/** A short tag holds the highest release of its line, unless the dates say that it has gone further still. */
export function whyBehindShortTag(release: Build, running: Build, isHighest: boolean): string | undefined {
  if (isBuiltBefore(release, running)) return `built before the running ${running.tag}`;
  const areDated = release.builtAt !== undefined && running.builtAt !== undefined;
  if (isHighest || areDated || release.digest === running.digest) return undefined;
  return `not the highest release of the running ${running.tag}, and no build date is in its favour`;
}

/** `latest`, `stable-alpine` and `alpine` name a release. `main` and `stable-1a77c3d` may be ahead of them all. */
function namesRelease(tag: string): boolean {
  const [first = '', ...rest] = tag.split('-');
  return flavourOfName(tag) === (isReleaseName(first) ? rest.join('-') : tag);
}

/**
 * Judges a move from a running image that has no place in the order. `nextHigher` is the lowest version above the
 * chosen one, which the selection leaves out. If that was there first, the chosen one may be a backport.
 */
export function judgeMove(running: Build, chosen: Build, nextHigher?: Build): 'forward' | 'back' | 'unknown' {
  if (chosen.digest === running.digest) return 'forward';
  const [from, to] = [running.builtAt, chosen.builtAt];
  const isRelease = namesRelease(running.tag);
  if (from === undefined || to === undefined || from === to) return isRelease && !nextHigher ? 'forward' : 'unknown';
  if (isRelease ? isBuiltBefore(chosen, running) : to < from) return 'back';
  return !nextHigher || isBuiltBefore(running, nextHigher) ? 'forward' : 'unknown';
}
