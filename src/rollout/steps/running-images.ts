import { ifAvailable, Refusal } from '../../base/problem.ts';
import { nodes } from '../../clients/kube/builtin.ts';
import { entryNamed } from '../../model/api/entries.ts';
import type { Pod } from '../../model/api/objects.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import type { Change } from '../../model/api/rollout-status.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { asJudged } from '../../model/diagnose/job.ts';
import type { Surroundings } from '../../model/diagnose/pod.ts';
import type { RunningImages } from '../../model/diagnose/rollout.ts';
import type { Sighting } from '../../model/diagnose/verdict.ts';
import { hasImageOf, isOutdated, type Workload } from '../../model/diagnose/workload.ts';
import { parseReference } from '../../model/image/reference.ts';
import { surroundingsOf, whatRuns, withPastFailure } from '../../observe/evidence.ts';
import { tryAgain } from '../controls/command.ts';
import type { Pass, RolloutRequest } from '../ports.ts';
import { isOnItsRegistry, slotsFedBy } from '../sources.ts';

/** Under the controller, a command would count as another writer. */
function howToPin(request: RolloutRequest, entry: ImageSpec | undefined): string {
  const { namespace, spec, owner } = request;
  // A tag that was adopted is pinned by the next attempt, as the pods now differ.
  const isAdopted = entry?.adopt && entry.pin !== false;
  const inResource = isAdopted ? tryAgain(request) : `set pin: true in ${owner?.kind} ${owner?.name}.`;
  const how = owner ? inResource : landfall.rollout(namespace, spec.target);
  return `Pin the digest, so that the pods are replaced: ${how}`;
}

/** Looks at what every pod runs in each slot that the changes feed. `earlierJobs` are no evidence. */
export async function findRunningImages(
  pass: Pass,
  changes: readonly Change[],
  earlierJobs: readonly string[] = [],
  hasOutcome = false,
): Promise<RunningImages> {
  const { request, observation, now } = pass;
  const result: RunningImages = { containers: [], unfed: [], surroundings: new Map() };
  const aroundOf = async (pod: Pod): Promise<Surroundings> => {
    const { nodeName: name } = pod.spec;
    // Nodes change slowly, so even a fresh look takes them from the cache.
    const node = name ? await ifAvailable(pass.observation.cluster.read.get(nodes, { name })) : undefined;
    const around = result.surroundings.get(pod) ?? (await surroundingsOf(observation.cluster, pod, node, now));
    result.surroundings.set(pod, around);
    return around;
  };
  const judged = new Map<Workload, Workload>();
  for (const change of changes) {
    const { digest } = change;
    const entry = entryNamed(request.spec.images, change.name);
    const lookup = pass.lookup(entry && isOnItsRegistry(entry, change.to) ? entry : {});
    const wanted = digest ? { repository: parseReference(change.to), digest } : undefined;
    const source = observation.sources.find(({ id }) => id === change.source);
    const fed = slotsFedBy(source, observation);
    if (fed.length === 0) result.unfed.push(change);
    for (const { workload: found, slot } of fed) {
      if (found.unseen) throw new Refusal(found.unseen);
      // An abort may stand for weeks, and its Events are not listed on each pass.
      const isExplained = hasOutcome && found.unfinished?.abort !== undefined;
      const workload =
        judged.get(found) ??
        (isExplained ? found : await withPastFailure(observation.cluster, asJudged(found, earlierJobs)));
      judged.set(found, workload);
      const sightings: Sighting[] = [];
      for (const pod of workload.pods) {
        const around = await aroundOf(pod);
        // A pod that is being replaced is not worth a request to the registry.
        const leaving = workload.unfinished && !hasImageOf(pod, slot) && isOutdated(pod, workload);
        const container = { workload, pod, slot, node: around.node };
        const running = await whatRuns(lookup, leaving ? undefined : wanted, container);
        sightings.push({ pod, around, ...running });
      }
      for (const pod of workload.terminating) await aroundOf(pod);
      result.containers.push({ change, workload, slot, sightings, digest, remedy: howToPin(request, entry) });
    }
  }
  return result;
}
