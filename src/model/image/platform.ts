import { invalidArgument } from '../../base/problem.ts';

export interface Platform {
  os: string;
  architecture: string;
  variant?: string;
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
  const [architecture, implied] = aliases[spelled] ?? [spelled];
  const variant = platform.variant?.replace(/^(?=[0-9])/, 'v') || implied || (architecture === 'arm' ? 'v7' : '');
  const os = platform.os.toLowerCase();
  return variant && variant !== baseVariants[architecture] ? { os, architecture, variant } : { os, architecture };
}

export function parsePlatform(text: string): Platform {
  const [os, architecture, variant, extra] = text.trim().split('/');
  if (!os || !architecture || extra !== undefined) {
    throw invalidArgument(`"${text}" is not a platform.`, 'Write os/architecture[/variant], such as linux/arm64.');
  }
  return normalisePlatform({ os, architecture, variant });
}

export function formatPlatform({ os, architecture, variant }: Platform): string {
  return [os, architecture, variant].filter(Boolean).join('/');
}

const level = (platform: Platform): number => Number.parseFloat(platform.variant?.slice(1) ?? '0') || 0;

/** Lower is better; `undefined` cannot run. The order is containerd's: exact, lower variants, the 32-bit sibling. */
function distance(node: Platform, image: Platform): number | undefined {
  if (node.os !== image.os) return undefined;
  if (node.architecture === image.architecture) {
    return level(image) <= level(node) ? level(node) - level(image) : undefined;
  }
  return narrowSiblings[node.architecture] === image.architecture ? 100 - level(image) : undefined;
}

/** The build that a node of this platform would pull. */
export function buildFor<T extends { platform: Platform }>(node: Platform, builds: readonly T[]): T | undefined {
  return builds
    .map((build) => ({ build, distance: distance(node, build.platform) }))
    .filter((match): match is { build: T; distance: number } => match.distance !== undefined)
    .sort((a, b) => a.distance - b.distance)[0]?.build;
}
