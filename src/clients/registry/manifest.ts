import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import { normalisePlatform, type Platform } from '../../model/image/platform.ts';
import { isDigest } from '../../model/image/reference.ts';

/** With fewer, a registry may hide an image that exists, or swap an index for one of its children. */
export const manifestTypes = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

const imageConfigType = /^application\/(vnd\.(oci\.image\.config|docker\.container\.image)\.v1\+json|octet-stream)$/;

export type Manifest =
  | { kind: 'index'; entries: { digest: string; platform: Platform | undefined }[] }
  /** An artifact, such as a Helm chart or a build cache, has a config too, but cannot run. */
  | { kind: 'image'; config: string; isArtifact: boolean }
  /** Docker's schema 1, which names no config. */
  | { kind: 'legacy' };

export function platformOf(value: unknown): Platform | undefined {
  if (!isRecord(value)) return undefined;
  const { os, architecture } = value;
  if (typeof os !== 'string' || typeof architecture !== 'string' || !os || !architecture) return undefined;
  const [variant, osVersion] = [value.variant, value['os.version']].map((text) =>
    typeof text === 'string' ? text : undefined,
  );
  return normalisePlatform({ os, architecture, variant, osVersion });
}

const digestOf = (descriptor: unknown): string | undefined => {
  const digest = valueAt(descriptor, ['digest']);
  return typeof digest === 'string' && isDigest(digest) ? digest : undefined;
};

export function parseManifest(body: Buffer): Manifest | undefined {
  const document = parseJson(body.toString());
  if (!isRecord(document)) return undefined;
  if (Array.isArray(document.manifests)) {
    const entries = document.manifests.flatMap((entry: unknown) => {
      const [digest, platform] = [digestOf(entry), platformOf(valueAt(entry, ['platform']))];
      // Attestations are listed as unknown/unknown, and never run.
      return digest && platform?.os !== 'unknown' ? [{ digest, platform }] : [];
    });
    return { kind: 'index', entries };
  }
  const config = digestOf(document.config);
  const configType = valueAt(document.config, ['mediaType']);
  const isArtifact = typeof configType === 'string' && !imageConfigType.test(configType);
  if (config) return { kind: 'image', config, isArtifact };
  return document.schemaVersion === 1 ? { kind: 'legacy' } : undefined;
}

export interface ImageConfig {
  platform: Platform | undefined;
  /** In epoch milliseconds, as the builder states it. */
  builtAt: number | undefined;
}

export function parseImageConfig(body: Buffer): ImageConfig {
  const config = parseJson(body.toString());
  const label = valueAt(config, ['config', 'Labels', 'org.opencontainers.image.created']);
  const stated = [valueAt(config, ['created']), label].filter((text) => typeof text === 'string');
  const times = stated.map(Date.parse).filter(Number.isFinite);
  // Reproducible builds say 1970 or 1980, and some give the true date in the label.
  return { platform: platformOf(config), builtAt: times.find((time) => time > Date.UTC(1981, 0)) ?? times[0] };
}

export interface Referrer {
  digest: string;
  artifactType?: string;
}

/** Where a registry without the referrers API keeps the index of what refers to a digest. */
export const referrersTag = (digest: string): string => digest.replace(/:(.{64}).*/, '-$1');

export function parseReferrers(index: Buffer): Referrer[] {
  const entries = valueAt(parseJson(index.toString()), ['manifests']);
  return (Array.isArray(entries) ? entries : []).filter(isRecord).flatMap((entry) => {
    const digest = digestOf(entry);
    const artifactType = typeof entry.artifactType === 'string' ? entry.artifactType : undefined;
    return digest ? { digest, artifactType } : [];
  });
}
