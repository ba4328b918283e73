import type { Problem } from '../../base/problem.ts';
import {
  admittedStream,
  asAdmitted,
  expandStreamName,
  namesRegistry,
  type StreamHome,
} from '../../clients/openshift/image-streams.ts';
import { resolvesNames } from '../../model/api/resolve-names.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { nameOf, type Workload } from '../../model/diagnose/workload.ts';
import { baseNameOf, joinReference, sameRepository, splitReference } from '../../model/image/reference.ts';
import type { Move, Observation } from '../../ports/target.ts';
import type { Pass, TrackedImage } from '../ports.ts';
import { slotsFedBy, trackImages } from '../sources.ts';
import type { LineFacts } from '../tag-lines.ts';

export function streamHome({ ports, request }: Pass): StreamHome {
  return { cluster: ports.cluster, namespace: request.namespace, actor: ports.services.actor };
}

/** Under `resolve-names`, `team/api` is the namespace's own `api`. That holds for a target which has that stream already. */
function resolvedAlready(image: string, { sources, workloads }: Observation, namespace: string): boolean {
  const path = `/${namespace}/${baseNameOf(image)}`;
  const isResolving = workloads.some(({ template }) => resolvesNames(template.metadata));
  return isResolving && sources.some((source) => splitReference(source.image).name.endsWith(path));
}

async function withStream(home: StreamHome, spec: ImageSpec, observation: Observation): Promise<ImageSpec> {
  if (namesRegistry(spec.image)) return spec;
  const given = splitReference(spec.image);
  const own = observation.sources.find(({ image }) => sameRepository(image, spec.image));
  const isOnHub = own !== undefined;
  // The target's pods pull that name from Docker Hub, so that is what it means here.
  if (own && (await asAdmitted(home, own.image, slotsFedBy(own, observation)[0])) === own.image) return spec;
  let found = isOnHub ? undefined : await expandStreamName(home, spec.image);
  if (isOnHub || resolvedAlready(spec.image, observation, home.namespace))
    found ??= await expandStreamName(home, joinReference({ ...given, name: baseNameOf(spec.image) }));
  if (!found) return spec;
  const internal = found.stream.status?.dockerImageRepository;
  // With no tag named, the target's own is followed, or one is selected.
  const image = internal && !given.tag && !given.digest ? internal : found.image;
  return { ...spec, image, replaces: spec.replaces ?? (isOnHub ? given.name : internal) };
}

/** `trackImages`, with the name of each OpenShift ImageStream replaced by a reference that nodes can pull. */
export async function trackThroughStreams(
  pass: Pass,
  entries: readonly ImageSpec[],
  facts: LineFacts,
): Promise<TrackedImage[]> {
  const { request, observation } = pass;
  const home = streamHome(pass);
  const images = await Promise.all(entries.map((spec) => withStream(home, spec, observation)));
  const tracked = trackImages(images, observation.sources, titleOfTarget(request.spec.target), facts);
  if (images.some(({ image }) => image)) return tracked;
  return Promise.all(
    tracked.map(async ({ spec, sources }) => ({
      sources,
      spec: { ...spec, image: await asAdmitted(home, spec.image, slotsFedBy(sources[0], observation)[0]) },
    })),
  );
}

/** OpenShift would store a stream's image in place of a tag that is written alone. */
export async function rewriteByStream(pass: Pass, { to }: Move, workload: Workload): Promise<Problem | undefined> {
  const home = { ...streamHome(pass), cluster: pass.observation.cluster, namespace: workload.namespace };
  const found = await admittedStream(home, to, workload.template);
  if (!found) return undefined;
  const why = resolvesNames(workload.template.metadata)
    ? `${nameOf(workload)} has OpenShift's resolve-names annotation`
    : 'The stream has lookupPolicy.local';
  const cause = `OpenShift would replace ${to} with the image of ImageStream ${found.stream.metadata.name}. ${why}.`;
  const fix = 'Pin the digest, which OpenShift leaves alone: drop --no-pin, or pin: false.';
  return { reason: 'ImageRewritten', cause, fix };
}
