import { unique } from '../../base/collections.ts';
import { listed } from '../../base/text.ts';
import { buildsFor, describePlatform, mayRun, type NodePlatform, type Platform } from './platform.ts';
import { isDigest, type Repository, tryParseReference } from './reference.ts';

/** One platform's image. */
export interface Build {
  platform: Platform;
  /** The digest of its manifest. */
  manifest: string;
}

/** What a digest holds. For a lone manifest, its one build has the same digest. */
export interface Content {
  digest: string;
  builds: Build[];
}

/** A runtime pulls such an image whatever its platform, where it refuses an index that lacks the node's. */
export function isLoneManifest({ digest, builds }: Content): boolean {
  return builds[0]?.manifest === digest;
}

/** What the node would pull. Several, where it cannot be told which. */
export function pulledBuilds(node: NodePlatform, content: Content): Build[] {
  return isLoneManifest(content) ? content.builds : buildsFor(node, content.builds);
}

/** An image that states no platform is given the benefit of the doubt. */
export function lacksBuildFor(node: NodePlatform, content: Content): boolean {
  return content.builds.length > 0 && !pulledBuilds(node, content).some(({ platform }) => mayRun(node, platform));
}

export function listPlatforms({ builds }: Content): string {
  return listed(unique(builds.map(({ platform }) => describePlatform(platform))), 6);
}

/** What a runtime says that a container was started from. A bare digest is usually a config's, not a manifest's. */
export interface ImageId {
  digest: string;
  repository?: Repository;
}

/** Reads the `imageID` of containerd, CRI-O and cri-dockerd. */
export function parseImageId(imageId: string | undefined): ImageId | undefined {
  const text = imageId?.replace(/^[a-z-]+:\/\//, '') ?? '';
  if (/^[a-f0-9]{64}$/.test(text)) return { digest: `sha256:${text}` };
  if (isDigest(text)) return { digest: text };
  const reference = tryParseReference(text);
  if (!reference?.digest) return undefined;
  return { digest: reference.digest, repository: { registry: reference.registry, repository: reference.repository } };
}

/**
 * Whether a container runs some content. `gone`: it reports another digest, which the registry no longer has.
 * `unknown` is neither a success nor a wrong image.
 */
export type Match = 'same' | 'different' | 'gone' | 'unknown';
