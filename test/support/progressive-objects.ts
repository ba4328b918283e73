import { judgeContainer } from '../../src/model/diagnose/verdict.ts';
import { hasImageOf, slotsOf } from '../../src/model/diagnose/workload.ts';

/** For table tests of Argo Rollouts and Flagger. */

export const template = (image: string) => ({ spec: { containers: [{ name: 'app', image }] } });

export const podOf = (name: string, image: string, labels = {}) => ({
  metadata: { name, labels },
  spec: template(image).spec,
  status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
});

/** What `check` says of the container at that position, where each pod runs what its spec names. */
export function verdictOf(workload, position: number) {
  const slot = slotsOf(workload.template.spec)[position];
  const sightings = workload.pods.map((pod) => ({
    pod,
    around: { now: 0 },
    match: hasImageOf(pod, slot) ? 'same' : 'different',
  }));
  return judgeContainer({ workload, slot, sightings, remedy: '' });
}
