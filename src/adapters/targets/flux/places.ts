import { uniqueBy } from '../../../base/collections.ts';
import type { Workload } from '../../../model/diagnose/workload.ts';
import type { ObjectName } from '../../../model/edit/wanted.ts';
import type { Source } from '../../../ports/target.ts';
import { placeId } from '../../flux-places.ts';
import type { Deployed, DeployedObject } from './deployed.ts';

/** Each image of each object that a deployer has made is a source. */

export const workloadKey = ({ namespace, kind, name }: Workload): string => `${namespace} ${kind} ${name}`;

function sourcesOf({ object, observation }: DeployedObject, target: ObjectName): Source[] {
  const own = observation.workloads.map(workloadKey);
  return observation.sources.map((source) => ({
    ...source,
    id: placeId(object, source.id, target),
    namespace: object.namespace,
    // A path or a chart's value is the plan's to find.
    isAt: ({ containers, component }) => source.isAt({ containers, component }),
    feeds: (workload, slot) => own.includes(workloadKey(workload)) && source.feeds(workload, slot),
  }));
}

/** A first install that failed may have left no object, and a better image must still have a place to go. */
function attemptedSources({ releases }: Deployed, target: ObjectName): Source[] {
  return releases.flatMap(({ release: { spec, metadata }, attempted = [] }) =>
    attempted.flatMap(({ object, container, image }) => {
      if (!container || /^(Job|Pod)$/.test(object.kind)) return [];
      const namespace = object.namespace ?? spec.targetNamespace ?? metadata.namespace;
      const id = placeId({ ...object, namespace }, container, target);
      return {
        id,
        namespace,
        image,
        isAt: ({ containers }) => containers?.includes(container),
        feeds: () => false,
      } satisfies Source;
    }),
  );
}

/** A Job's name often changes with its image, so it is no place. A Canary has only the places of its Deployment. */
export function placesOf(deployed: Deployed, target: ObjectName): Source[] {
  const covered = new Set<string>();
  const live = deployed.objects.flatMap((one) => {
    const keys = one.observation.workloads.map(workloadKey);
    if (one.object.kind === 'Job' || (keys.length > 0 && keys.every((key) => covered.has(key)))) return [];
    for (const key of keys) covered.add(key);
    return sourcesOf(one, target);
  });
  return uniqueBy([...live, ...attemptedSources(deployed, target)], ({ id }) => id);
}
