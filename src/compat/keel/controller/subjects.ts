import { uniqueBy } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { helmReleases } from '../../../clients/flux/kinds.ts';
import type { Resource } from '../../../clients/kube/resource.ts';
import type { Store } from '../../../clients/kube/store.ts';
import type { FluxDeployer } from '../../../model/api/flux.ts';
import { type KubeObject, keyOf } from '../../../model/api/objects.ts';
import { splitReference } from '../../../model/image/reference.ts';
import type { GeneratedRollouts, OwnerName } from '../../../runtime/generated-rollouts.ts';
import { placeOf } from '../helm/block.ts';
import { helmReleaseOf, type ReleaseImage } from '../helm/release.ts';
import type { KnownRelease, Releases } from '../helm/releases.ts';
import { ignored } from '../problems.ts';
import type { Declaration, FollowedImage } from '../settings.ts';
import { imageStateOf, stateOf } from '../state.ts';
import type { Translatable } from '../translate.ts';
import { forcesLive, imageInSlot, readWorkload } from '../workload.ts';
import { type LiveContainer, type LiveWorkload, releaseNameOf, type Workloads } from './workloads.ts';
import type { WrittenRollouts } from './written-rollouts.ts';

/** Finds what Keel would do with an object, from its own keys or from its release's values. */

export interface SubjectImage extends FollowedImage {
  containers: LiveContainer[];
}

/** An object that gets a generated rollout, if it has settings. */
export interface Subject extends Translatable {
  resource: Resource;
  owner: KubeObject;
  images: SubjectImage[];
  /** What Keel's approvals call it. */
  identifier: string;
  /** Set where the settings are a release's. */
  releaseKey?: string;
}

export interface Sources {
  workloads: Workloads;
  rollouts: Pick<GeneratedRollouts, 'of'>;
  written: WrittenRollouts;
  /** With `--keel-helm`. */
  releases?: Releases;
  /** With `--enable flux` too. */
  helmReleases?: Store<FluxDeployer>;
}

export function releaseKeyOf({ object }: LiveWorkload): string | undefined {
  const name = releaseNameOf(object);
  return name && keyOf({ namespace: object.metadata.namespace, name });
}

/** A digest beside the tag in the values is a person's, unless `isOwnPin`: only a write to a HelmRelease puts one there. */
function fromRelease(image: ReleaseImage, container: LiveContainer, isOwnPin = false): Omit<SubjectImage, 'name'> {
  const [inValues, live] = [splitReference(image.image), splitReference(container.slot.image)];
  return {
    running: container.slot.image,
    tag: (isOwnPin ? undefined : inValues.digest) ?? live.tag ?? inValues.tag ?? 'latest',
    pullSecret: image.pullSecret,
    needsDigest: image.paths.digest !== undefined,
    containers: [container],
    ...(image.refusal && { refusal: image.refusal }),
  };
}

function needsFlux({ name }: KnownRelease): Problem {
  const cause = `The keel: block of release ${name} is not followed, as the write has to go to its HelmRelease.`;
  return ignored(cause, 'Start the controller with --enable flux, for the namespace of the HelmRelease too.');
}

function inRelease({ object }: LiveWorkload, release: KnownRelease, sources: Sources): Declaration<SubjectImage> {
  const images = release.images.flatMap((image) =>
    sources.workloads
      .containersOf(release, image)
      .filter((container) => container.object === object)
      .map((container) => ({ ...imageInSlot(object, container.slot), ...fromRelease(image, container) })),
  );
  if (images.length === 0) return { images, notes: [] };
  if (release.helmRelease) {
    const isServed = sources.helmReleases?.get(keyOf(release.helmRelease)) !== undefined;
    return { images: [], notes: isServed ? [] : [needsFlux(release)] };
  }
  const notes = [...release.notes, ...(release.unrecorded ? [release.unrecorded] : [])];
  return { settings: release.settings, images: uniqueBy(images, ({ name }) => name), notes };
}

function ofWorkload(workload: LiveWorkload, sources: Sources): Subject | 'unread' {
  const { kind, object } = workload;
  const { name, namespace = '' } = object.metadata;
  const { resource } = kind;
  const head = {
    resource,
    owner: object,
    namespace,
    target: { kind: resource.kind, name },
    forceLive: forcesLive(object),
  };
  const own = readWorkload(object);
  const releaseKey = releaseKeyOf(workload);
  if (!own.settings && releaseKey && sources.releases?.isUnread(releaseKey)) return 'unread';
  const release = releaseKey ? sources.releases?.get(releaseKey) : undefined;
  const block = release && inRelease(workload, release, sources);
  if (!own.settings && block?.settings) {
    const notes = [...block.notes, ...own.notes];
    const identifier = `${namespace}/${release?.name}`;
    return { ...head, ...block, notes, keepsRelease: true, releaseKey, identifier };
  }
  const overruled = `The keel: block of release ${release?.name} has no effect on ${resource.kind} ${name}, which has a policy of its own.`;
  return {
    ...head,
    settings: own.settings,
    images: own.images.map((image) => ({ ...image, containers: [{ ...workload, slot: image.slot }] })),
    notes: [...own.notes, ...(block?.settings ? [ignored(overruled, 'Remove one of the two.')] : (block?.notes ?? []))],
    identifier: `${resource.kind.toLowerCase()}/${namespace}/${name}`,
  };
}

function ofHelmRelease(owner: FluxDeployer, { workloads, releases, rollouts }: Sources): Subject | 'unread' {
  const { name, namespace = '' } = owner.metadata;
  const { storageNamespace, history: [latest] = [] } = owner.status ?? {};
  const releaseKey = keyOf({ namespace: storageNamespace, name: latest?.name ?? '' });
  if (releases?.isUnread(releaseKey)) return 'unread';
  const target = { apiVersion: helmReleases.apiVersion, kind: helmReleases.kind, name };
  const identifier = `${latest?.namespace}/${latest?.name}`;
  const head = { resource: helmReleases, owner, namespace, target, identifier, releaseKey };
  const release = releases?.get(releaseKey);
  if (!release || release.namespace !== latest?.namespace) return { ...head, images: [], notes: [] };
  const isOwn = ({ object }: LiveContainer): boolean => {
    const deployer = helmReleaseOf(object.metadata.labels);
    return deployer?.name === name && deployer.namespace === namespace;
  };
  const state = stateOf(rollouts.of(helmReleases, owner)[0]);
  const images = release.images.flatMap((image): SubjectImage[] => {
    const containers = workloads.containersOf(release, image).filter(isOwn);
    const [first] = containers;
    const entry = (image.paths.tag ?? image.paths.repository).slice(0, 253);
    const isOwnPin = imageStateOf(state, entry)?.hasChosen;
    return first ? [{ ...fromRelease(image, first, isOwnPin), name: entry, at: placeOf(image), containers }] : [];
  });
  return { ...head, settings: release.settings, images: uniqueBy(images, (one) => one.name), notes: release.notes };
}

/** `undefined` for an object that is gone. */
export function subjectOf(owner: OwnerName, sources: Sources): Subject | 'unread' | undefined {
  if (owner.kind === helmReleases.kind) {
    const release = sources.helmReleases?.get(keyOf(owner));
    return release && !release.metadata.deletionTimestamp ? ofHelmRelease(release, sources) : undefined;
  }
  const workload = sources.workloads.get(owner.kind, owner);
  return workload && !workload.object.metadata.deletionTimestamp ? ofWorkload(workload, sources) : undefined;
}
