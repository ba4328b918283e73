import { keyOf } from '../../../model/api/objects.ts';
import type { DeployedImage, WasLinked } from './links.ts';
import { placeOf } from './marked-images.ts';
import { type RenderGap, renderGapOf, tracesInAppliedObject } from './traced-render.ts';

const explanations: Record<RenderGap, { why: string; remedy: string }> = {
  failed: { why: 'it is no longer rendered', remedy: "Mend what the controller's log says of the render." },
  traceAltered: {
    why: 'its chart refuses or alters the placeholder that stands for the value',
    remedy: 'Have the chart put the value into the image as it is.',
  },
  valuesMissing: {
    why: "the cluster differs from a render that lacks some values, such as a Secret's",
    remedy: 'Wait, if Flux has yet to apply Git. Else put the values that shape that container into Git.',
  },
};

/**
 * Says of each marker that it cannot be followed, where an earlier link of it rested on a render that is now missing.
 * A guess would drop that container from the checks, or check another image.
 */
export function withMissingRenders(deployed: readonly DeployedImage[], neededRender: WasLinked): DeployedImage[] {
  return deployed.map((one) => {
    const { image, sync, consumers } = one;
    for (const consumer of consumers) {
      // A chart is not rendered once no marked value goes to it.
      if (sync.deployer.kind !== 'HelmRelease' && tracesInAppliedObject(consumer) === '') continue;
      const needing = consumer.sources.filter((source) => neededRender(consumer, source, image.policy));
      const gap = needing.map((source) => renderGapOf(consumer, source)).find(Boolean);
      if (!gap) continue;
      const { why, remedy } = explanations[gap];
      const workload = `${consumer.resource.kind} ${keyOf(consumer.object.metadata)}`;
      const cause = `Only a render shows which image ${workload} gets from the marker at ${placeOf(image)}, and ${why}.`;
      const fix = `${remedy} To go on without checking that workload, delete its generated rollout.`;
      return { ...one, consumers: [], unreadable: { reason: 'RenderUnavailable', cause, fix } };
    }
    return one;
  });
}
