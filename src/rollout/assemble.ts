import { openTarget } from '../adapters/targets/kinds.ts';
import { liveWriter } from '../adapters/writers/live.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Services } from '../clients/services.ts';
import type { Puller } from '../ports/puller.ts';
import type { Target } from '../ports/target.ts';
import type { Writer } from '../ports/writer.ts';
import type { Gate, Ports, RolloutRequest } from './ports.ts';
import { prePull } from './steps/pre-pull.ts';

/** What a driver brings. */
export interface Environment extends Pick<Ports, 'save' | 'rival'> {
  cluster: Cluster;
  services: Services;
  puller: Puller;
  /** Gates of the driver's own, which come after those of the spec. */
  gates?: Gate[];
}

/** Chooses the ports that a spec calls for. Cheap: it is done for each pass. */
export async function assemblePorts(
  { namespace, spec, observeOnly }: RolloutRequest,
  environment: Environment,
): Promise<Ports> {
  const { cluster, services } = environment;
  const context = { cluster, namespace, spec, services, observeOnly };
  // An Application knows its own repository, so it brings its own writer.
  const target: Target & { writer?: Writer } = await openTarget(context);
  return {
    ...environment,
    target,
    writer:
      target.writer ??
      (spec.git
        ? await (await import('../adapters/writers/git/files-writer.ts')).filesWriter(context, target, spec.git)
        : liveWriter(cluster.api, target)),
    gates: [
      ...(spec.gates ? (await import('./gates/index.ts')).gatesOf(spec.gates) : []),
      ...(environment.gates ?? []),
    ],
    prePull,
    now: Date.now,
  };
}
