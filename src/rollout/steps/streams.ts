import { asAdmitted, expandStreamName, type StreamHome } from '../../clients/openshift/image-streams.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { sameRepository, splitReference } from '../../model/image/reference.ts';
import type { Source } from '../../ports/target.ts';
import type { Pass, TrackedImage } from '../ports.ts';
import { trackImages } from '../sources.ts';
import type { LineFacts } from '../tag-lines.ts';

export function streamHome({ ports, request }: Pass): StreamHome {
  return { cluster: ports.cluster, namespace: request.namespace, actor: ports.services.actor };
}

async function withStream(home: StreamHome, spec: ImageSpec, sources: readonly Source[]): Promise<ImageSpec> {
  const found = await expandStreamName(home, spec.image);
  if (!found) return spec;
  const given = splitReference(spec.image);
  const isOnHub = sources.some(({ image }) => sameRepository(image, spec.image));
  // The target's pods pull that name from Docker Hub, so that is what it means here.
  if (isOnHub && !found.stream.spec?.lookupPolicy?.local) return spec;
  const internal = found.stream.status?.dockerImageRepository;
  // With no tag named, the target's own is followed, or one is selected.
  const image = internal && !given.tag && !given.digest ? internal : found.image;
  return { ...spec, image, replaces: spec.replaces ?? (isOnHub ? given.name : internal) };
}

/** `trackImages`, with the name of each OpenShift ImageStream replaced by a reference that nodes can pull. */
export async function trackThroughStreams(pass: Pass, facts: LineFacts): Promise<TrackedImage[]> {
  const { request, observation } = pass;
  const home = streamHome(pass);
  const images = await Promise.all(request.spec.images.map((spec) => withStream(home, spec, observation.sources)));
  const tracked = trackImages(images, observation.sources, nameOf(request.spec.target), facts);
  if (images.some(({ image }) => image)) return tracked;
  return Promise.all(
    tracked.map(async ({ spec, sources }) => ({
      sources,
      spec: { ...spec, image: await asAdmitted(home, spec.image) },
    })),
  );
}
