import { invalidArgument } from '../../base/problem.ts';

export interface Platform {
  os: string;
  architecture: string;
  variant?: string;
  /** Of Windows only, such as `10.0.20348.2700`. */
  osVersion?: string;
}

export interface NodePlatform extends Platform {
  /** As the node reports it, such as `containerd://2.2.0`. */
  runtime?: string;
}

const aliases: Record<string, [architecture: string, variant?: string]> = {
  x86_64: ['amd64'],
  'x86-64': ['amd64'],
  aarch64: ['arm64'],
  i386: ['386'],
  armhf: ['arm', 'v7'],
  armel: ['arm', 'v6'],
};
const baseVariants: Record<string, string> = { amd64: 'v1', arm64: 'v8' };
const narrowSiblings: Record<string, string> = { amd64: '386', arm64: 'arm' };

export function normalisePlatform(platform: Platform): Platform {
  const spelled = platform.architecture.toLowerCase();
  const [architecture, implied] = (Object.hasOwn(aliases, spelled) && aliases[spelled]) || [spelled];
  const stated = platform.variant
    ?.toLowerCase()
    .replace(/^(?=[0-9])/, 'v')
    .replace(/\.0$/, '');
  const variant = stated || implied || (architecture === 'arm' ? 'v7' : '');
  const os = platform.os.toLowerCase();
  return {
    os,
    architecture,
    ...(variant && variant !== baseVariants[architecture] && { variant }),
    ...(os === 'windows' && platform.osVersion && { osVersion: platform.osVersion }),
  };
}

/** Reads `os/architecture[/variant][:version]`, as crane does. */
export function parsePlatform(text: string): Platform {
  const [name = '', osVersion] = text.trim().split(':');
  const [os, architecture, variant, extra] = name.split('/');
  if (!os || !architecture || extra !== undefined) {
    const fix = 'Write os/architecture[/variant], such as linux/arm64, or windows/amd64:10.0.20348.';
    throw invalidArgument(`"${text}" is not a platform.`, fix);
  }
  return normalisePlatform({ os, architecture, variant, osVersion });
}

export function formatPlatform({ os, architecture, variant }: Platform): string {
  return [os, architecture, variant].filter(Boolean).join('/');
}

/** Tells Windows releases apart too, but not their monthly revisions. */
export function describePlatform(platform: Platform): string {
  const release = platform.osVersion?.split('.').slice(0, 3).join('.');
  return release ? `${formatPlatform(platform)}:${release}` : formatPlatform(platform);
}

const windowsBuild = ({ osVersion }: Platform): number => Number(osVersion?.split('.')[2]);

/** Windows Server 2022 and 2025. From the first on, a host also runs images back to the long-term release before it. */
const longTermBuilds = [20_348, 26_100];

/** An image with no version, as for a host process container, fits every host. */
function fitsWindows(node: Platform, image: Platform): boolean {
  const [host, build] = [windowsBuild(node), windowsBuild(image)];
  if (!host || !image.osVersion) return true;
  const oldest = longTermBuilds.findLast((release) => release < host) ?? host;
  return oldest <= build && build <= host;
}

const level = (platform: Platform): number => Number.parseFloat(platform.variant?.slice(1) ?? '0') || 0;

/** Lower is better; `undefined` cannot run. The order is containerd's: exact, lower variants, the 32-bit sibling. */
function distance(node: Platform, image: Platform): number | undefined {
  if (node.os !== image.os || !fitsWindows(node, image)) return undefined;
  if (node.architecture === image.architecture) {
    return level(image) <= level(node) ? level(node) - level(image) : undefined;
  }
  return narrowSiblings[node.architecture] === image.architecture ? 100 - level(image) : undefined;
}

/** A node does not report its processor's level, so an image that asks for a higher one may well run. */
export function mayRun(node: Platform, image: Platform): boolean {
  const isLevelUnknown = node.variant === undefined && node.architecture === image.architecture;
  return distance(node, isLevelUnknown ? { ...image, variant: undefined } : image) !== undefined;
}

/** Before 2.2, containerd's choice among the Windows builds that fit differs from one release to the next. */
function takesNewestWindows(node: NodePlatform): boolean {
  const [, major = 0, minor = 0] = /^containerd:\/\/v?([0-9]+)\.([0-9]+)/.exec(node.runtime ?? '')?.map(Number) ?? [];
  return node.osVersion !== undefined && (major > 2 || (major === 2 && minor >= 2));
}

/** The build of an index that the node's runtime would pull. Several, where it cannot be told which. */
export function buildsFor<T extends { platform: Platform }>(node: NodePlatform, builds: readonly T[]): T[] {
  const takesSibling = node.os !== 'windows' && !node.runtime?.startsWith('cri-o:');
  const fitting = builds
    .filter(({ platform }) => takesSibling || platform.architecture === node.architecture)
    .map((build) => ({ build, distance: distance(node, build.platform) }))
    .filter((match): match is { build: T; distance: number } => match.distance !== undefined)
    .sort((a, b) => a.distance - b.distance)
    .map(({ build }) => build);
  if (node.os !== 'windows') return fitting.slice(0, 1);
  if (!takesNewestWindows(node)) return fitting;
  // The runtime compares the versions as text.
  const versionOf = ({ platform }: T): string => platform.osVersion ?? '';
  return fitting.sort((a, b) => Number(versionOf(a) < versionOf(b)) - Number(versionOf(a) > versionOf(b))).slice(0, 1);
}
