import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import { normalisePlatform, type Platform } from '../../model/image/platform.ts';
import { isDigest } from '../../model/image/reference.ts';

/** With fewer, a registry may hide an image that exists, or swap an index for one of its children. */
export const manifestTypes = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.v1+prettyjws',
  'application/vnd.docker.distribution.manifest.v1+json',
].join(', ');

/** In an index, with those that are nested in it. Real ones have some tens. */
export const mostEntries = 1000;

const imageConfigType = /^application\/(vnd\.(oci\.image\.config|docker\.container\.image)\.v1\+json|octet-stream)$/;

export type Manifest =
  | { kind: 'index'; entries: { digest: string; platform: Platform | undefined }[] }
  /** An artifact, such as a Helm chart or a build cache, has a config too, but cannot run. */
  | { kind: 'image'; config: string; isArtifact: boolean }
  /** Docker's schema 1, which names no config. */
  | { kind: 'legacy' };

/** For names that are kept long after their document is gone. */
const shortText = (value: unknown): string | undefined =>
  typeof value === 'string' && value.length <= 255 ? value : undefined;

export function platformOf(value: unknown): Platform | undefined {
  if (!isRecord(value)) return undefined;
  const [os, architecture, variant, osVersion] = ['os', 'architecture', 'variant', 'os.version'].map((name) =>
    shortText(value[name]),
  );
  if (!os || !architecture) return undefined;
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

/** The bytes that a manifest's digest is the hash of. A signed schema 1 manifest says where its signatures were put in. */
export function hashedBytes(body: Buffer): Buffer {
  if (!body.includes('"protected"')) return body;
  const document = parseJson(body.toString());
  const header = valueAt(document, ['signatures', 0, 'protected']);
  if (valueAt(document, ['schemaVersion']) !== 1 || typeof header !== 'string' || header.length > 1000) return body;
  const format = parseJson(Buffer.from(header, 'base64url').toString());
  const [length, tail] = [valueAt(format, ['formatLength']), valueAt(format, ['formatTail'])];
  if (typeof length !== 'number' || typeof tail !== 'string') return body;
  return Buffer.concat([body.subarray(0, length), Buffer.from(tail, 'base64url')]);
}

export interface ImageConfig {
  platform: Platform | undefined;
  /** In epoch milliseconds, as the builder states it. */
  builtAt: number | undefined;
  /** The repository and the commit that it was built from, as its labels state them. */
  source?: string;
  revision?: string;
}

export function parseImageConfig(body: Buffer): ImageConfig {
  const config = parseJson(body.toString());
  const label = (name: string): unknown => valueAt(config, ['config', 'Labels', `org.opencontainers.image.${name}`]);
  const stated = [valueAt(config, ['created']), label('created')].filter((text) => typeof text === 'string');
  const times = stated.map(Date.parse).filter(Number.isFinite);
  // Reproducible builds say 1970 or 1980, and some give the true date in the label.
  const builtAt = times.find((time) => time > Date.UTC(1981, 0)) ?? times[0];
  return {
    platform: platformOf(config),
    builtAt,
    source: shortText(label('source')),
    revision: shortText(label('revision')),
  };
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
    const artifactType = shortText(entry.artifactType);
    return digest ? { digest, artifactType } : [];
  });
}
