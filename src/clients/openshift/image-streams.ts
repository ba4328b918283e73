import type { KubeObject, PodTemplate } from '../../model/api/objects.ts';
import { resolvesNames } from '../../model/api/resolve-names.ts';
import { slotInPod, statusOf, type WorkloadSlot } from '../../model/diagnose/workload.ts';
import { joinReference, type Repository, sameRepository, splitReference } from '../../model/image/reference.ts';
import { defineResource } from '../kube/builtin.ts';
import type { Cluster } from '../kube/cluster.ts';
import { serves } from '../kube/discovery.ts';
import { unlessStatus } from '../kube/errors.ts';

export interface StreamTag {
  tag: string;
  /** The first is current. */
  items?: { dockerImageReference: string; image: string }[] | null;
  conditions?: { type: string; status: string; message?: string }[];
}

export interface ImageStream extends KubeObject {
  spec?: { lookupPolicy?: { local?: boolean }; tags?: { name: string; referencePolicy?: { type?: string } }[] };
  status?: { dockerImageRepository?: string; publicDockerImageRepository?: string; tags?: StreamTag[] };
}

export const imageStreams = defineResource<ImageStream>('image.openshift.io/v1', 'ImageStream');

/** Where streams are looked for, and on whose behalf. */
export interface StreamHome {
  cluster: Cluster;
  namespace: string;
  actor: 'person' | 'controller';
}

/** OpenShift lets everyone read the streams of this namespace. */
const sharedNamespace = 'openshift';
const streamPath = /^(?:([a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?)\/)?([a-z0-9][a-z0-9._-]*)$/;

export const namesRegistry = (text: string): boolean => /^(localhost|[^/]*[.:][^/]*)\//.test(text);

/** Reading it through the cluster's cache is what makes a push wake the work. */
async function readStream(home: StreamHome, path: string): Promise<ImageStream | undefined> {
  const { cluster, namespace: own, actor } = home;
  const [, namespace = own, name] = streamPath.exec(path) ?? [];
  // The controller's rights are not the tenant's. Another namespace's images are asked of the registry, with the pods' login.
  const mayRead = actor === 'person' || namespace === own || namespace === sharedNamespace;
  if (!name || !mayRead || !(await serves(cluster.api, imageStreams))) return undefined;
  return unlessStatus(cluster.read.get(imageStreams, { namespace, name }), 403);
}

/** The stream that is this very repository. A like-named one in another registry is not. */
export async function streamOfRepository(home: StreamHome, repository: Repository): Promise<ImageStream | undefined> {
  if (repository.registry === 'docker.io' || !repository.repository.includes('/')) return undefined;
  const stream = await readStream(home, repository.repository);
  const { dockerImageRepository = '', publicDockerImageRepository = '' } = stream?.status ?? {};
  const fullyQualified = dockerImageRepository.replace('.svc:', '.svc.cluster.local:');
  const names = [dockerImageRepository, fullyQualified, publicDockerImageRepository];
  return names.some((name) => sameRepository(name, repository)) ? stream : undefined;
}

export function currentItem({ status }: ImageStream, tag: string): NonNullable<StreamTag['items']>[number] | undefined {
  return status?.tags?.find((entry) => entry.tag === tag)?.items?.[0];
}

/** A reference that nodes can pull, for a stream's name. A digest that was given stays. */
function pullableReference(stream: ImageStream, text: string): string | undefined {
  const { tag, digest } = splitReference(text);
  const internal = stream.status?.dockerImageRepository;
  const item = digest
    ? stream.status?.tags?.flatMap(({ items }) => items ?? []).find(({ image }) => image === digest)
    : currentItem(stream, tag ?? 'latest');
  const source = item && splitReference(item.dockerImageReference).name;
  const isLocal = stream.spec?.tags?.find(({ name }) => name === (tag ?? 'latest'))?.referencePolicy?.type === 'Local';
  // An imported tag is pulled from where it came from, unless its policy says otherwise.
  if (source && source !== internal && !(isLocal && internal))
    return joinReference({ name: source, digest: item.image });
  // A digest that the stream never had belongs to an image of the same name on Docker Hub.
  return internal && (item || !digest) ? joinReference({ name: internal, tag, digest }) : undefined;
}

/** What `[namespace/]stream[:tag]` stands for. Text that names a registry is never a stream's name. */
export async function expandStreamName(
  home: StreamHome,
  text: string,
): Promise<{ image: string; stream: ImageStream } | undefined> {
  const { name } = splitReference(text);
  const stream = name.startsWith('localhost/') ? undefined : await readStream(home, name);
  const image = stream && pullableReference(stream, text);
  return stream && image ? { image, stream } : undefined;
}

/**
 * The stream that OpenShift's admission takes an image for, in a pod template of the home namespace. A lone name needs
 * the stream's `lookupPolicy.local`. Under `resolve-names`, any registry and any namespace in the name are ignored.
 * A digest is never replaced.
 */
export async function admittedStream(
  home: StreamHome,
  text: string,
  template: PodTemplate | undefined,
): Promise<{ image: string; stream: ImageStream } | undefined> {
  const { name, tag, digest } = splitReference(text);
  const isForced = template !== undefined && resolvesNames(template.metadata);
  const path = name.split('/').slice(namesRegistry(name) ? 1 : 0);
  if (digest || path.length > 2 || (name.includes('/') && !isForced)) return undefined;
  const found = await expandStreamName(home, joinReference({ name: path.at(-1) ?? '', tag }));
  return isForced || found?.stream.spec?.lookupPolicy?.local ? found : undefined;
}

/**
 * What a name that a template still has stands for. Admission replaces an image only as it is written, and may skip a
 * controller's pods, so a pod that started from the name shows that it is Docker Hub's.
 */
export async function asAdmitted(home: StreamHome, text: string, at?: WorkloadSlot): Promise<string> {
  const isPulledAsIs = ({ workload, slot }: WorkloadSlot): boolean =>
    slot.image.includes('@') ||
    workload.pods.some((pod) => slotInPod(pod, slot)?.image === slot.image && statusOf(pod, slot)?.imageID);
  if (namesRegistry(text) || (at && isPulledAsIs(at))) return text;
  return (await admittedStream(home, text, at?.workload.template))?.image ?? text;
}
