import { LRUCache } from 'lru-cache';
import { ifAvailable, Refusal } from '../../base/problem.ts';
import { didYouMean, sentence } from '../../base/text.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { Content } from '../../model/image/content.ts';
import { isDigest, type Repository } from '../../model/image/reference.ts';
import { defineResource } from '../kube/builtin.ts';
import type { Catalog } from '../registry/catalog.ts';
import { Lookup, type LookupOptions } from '../registry/lookup.ts';
import { platformOf } from '../registry/manifest.ts';
import { currentItem, type ImageStream, type StreamHome, streamOfRepository } from './image-streams.ts';

interface StreamImage extends KubeObject {
  image?: {
    /** Set for an index. */
    dockerImageManifests?: { digest: string; os?: string; architecture?: string; variant?: string }[];
    dockerImageMetadata?: { Id?: string; Architecture?: string };
  };
}

const streamImages = defineResource<StreamImage>('image.openshift.io/v1', 'ImageStreamImage', {
  trim: ({ metadata, image: { dockerImageManifests, dockerImageMetadata: { Id, Architecture } = {} } = {} }) => ({
    metadata: { name: metadata.name },
    image: { dockerImageManifests, dockerImageMetadata: { Id, Architecture } },
  }),
});

/** By the stream's uid and the digest, whose content cannot change. Only someone who has read the stream gets here. */
const knownImages = new LRUCache<string, StreamImage>({ max: 2000 });

function tagsIn(stream: ImageStream): string[] {
  return stream.status?.tags?.flatMap(({ tag, items }) => (items?.length ? tag : [])) ?? [];
}

function tagNotFound(stream: ImageStream, tag: string): Refusal {
  const { name, namespace } = stream.metadata;
  const failure = stream.status?.tags
    ?.find((entry) => entry.tag === tag)
    ?.conditions?.find(({ status }) => status === 'False');
  const why = failure?.message ? ` Its import failed: ${sentence(failure.message)}` : didYouMean(tag, tagsIn(stream));
  const cause = `ImageStream ${name} in namespace ${namespace} has no image under the tag ${tag}.${why}`;
  const fix = `Push or import it. To see its tags: ${kubectl.get(namespace, 'imagestream', name)}`;
  return new Refusal({ reason: 'TagNotFound', cause, fix });
}

/** Answers for the repositories of OpenShift's own registry from the cluster's API, so that it needs no route. */
export class StreamLookup extends Lookup {
  constructor(
    catalog: Catalog,
    options: LookupOptions,
    private readonly streamHome: StreamHome,
  ) {
    super(catalog, options);
  }

  override async digestOf(repository: Repository, tag: string, patienceMs?: number): Promise<string> {
    const stream = await this.#streamOf(repository);
    if (!stream) return super.digestOf(repository, tag, patienceMs);
    const digest = currentItem(stream, tag)?.image;
    if (digest && isDigest(digest)) return digest;
    throw tagNotFound(stream, tag);
  }

  override async tagsOf(repository: Repository): Promise<string[]> {
    const stream = await this.#streamOf(repository);
    return stream ? tagsIn(stream) : super.tagsOf(repository);
  }

  override async confirm(repository: Repository, digest: string): Promise<void> {
    const stream = await this.#streamOf(repository);
    const isListed = stream?.status?.tags?.some(({ items }) => items?.some(({ image }) => image === digest));
    if (!isListed && !(await this.#imageOf(repository, digest))) await super.confirm(repository, digest);
  }

  override async contentOf(repository: Repository, digest: string): Promise<Content> {
    const image = await this.#imageOf(repository, digest);
    if (!image) return super.contentOf(repository, digest);
    // The API gives a lone manifest's architecture and not its system. OpenShift's registry serves Linux nodes.
    const lone = { digest, os: 'linux', architecture: image.dockerImageMetadata?.Architecture };
    const builds = (image.dockerImageManifests?.length ? image.dockerImageManifests : [lone]).flatMap((entry) => {
      const platform = platformOf(entry);
      return platform && platform.os !== 'unknown' ? [{ platform, manifest: entry.digest }] : [];
    });
    return { digest, builds };
  }

  override async configOf(repository: Repository, digest: string): Promise<string | undefined> {
    const image = await this.#imageOf(repository, digest);
    if (!image) return super.configOf(repository, digest);
    return image.dockerImageManifests?.length ? undefined : image.dockerImageMetadata?.Id;
  }

  async #streamOf(repository: Repository): Promise<ImageStream | undefined> {
    const stream = await streamOfRepository(this.streamHome, repository);
    if (stream) this.loginUsed = `the cluster's, through ImageStream ${stream.metadata.name}`;
    return stream;
  }

  async #imageOf(repository: Repository, digest: string): Promise<StreamImage['image']> {
    const stream = await this.#streamOf(repository);
    if (!stream) return undefined;
    const { name, namespace, uid } = stream.metadata;
    const key = `${uid} ${digest}`;
    const found =
      knownImages.get(key) ??
      (await ifAvailable(this.streamHome.cluster.api.get(streamImages, { namespace, name: `${name}@${digest}` })));
    if (found) knownImages.set(key, found);
    return found?.image;
  }
}
