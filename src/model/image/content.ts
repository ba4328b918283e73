import type { Platform } from './platform.ts';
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
