import { openTarget } from '../adapters/targets/kinds.ts';
import { liveWriter } from '../adapters/writers/live.ts';
import { invalidArgument } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Services } from '../clients/services.ts';
import { namedTarget } from '../model/api/target.ts';
import type { GitAwareTarget } from '../ports/git.ts';
import type { Puller } from '../ports/puller.ts';
import type { TargetContext } from '../ports/target.ts';
import type { Receipt, Writer } from '../ports/writer.ts';
import type { Gate, Ports, RolloutRequest } from './ports.ts';

/** What a driver brings. */
export interface Environment extends Pick<Ports, 'save' | 'prePull' | 'latestRequest'> {
  cluster: Cluster;
  services: Services;
  puller: Puller;
  /** Gates of the driver's own, which come after those of the spec. */
  gates?: Gate[];
}

/** A commit to a HelmRelease's files ends as its release does, whichever of its objects is the target. */
async function openForRollout(context: TargetContext): Promise<GitAwareTarget> {
  const target: GitAwareTarget = await openTarget(context);
  if (!(context.spec.git || context.observeOnly) || target.gitOptions || target.isWrittenInGit) return target;
  return (await import('../adapters/targets/flux/release.ts')).withHelmRelease(target, context);
}

/** A source may state an image that its object lacks, and a wait must not make up the difference. */
function observer({ followLive }: GitAwareTarget): Writer {
  const apply = async (): Promise<Receipt> => ({ immediate: true });
  return { follow: followLive, plan: async () => ({ edits: [], warnings: [], apply }) };
}

async function writerFor(context: TargetContext, target: GitAwareTarget): Promise<Writer> {
  if (context.observeOnly) return observer(target);
  const git = context.spec.git ?? ((await target.isWrittenInGit?.()) ? {} : undefined);
  if (!git) return liveWriter(context.cluster.api, target);
  const { filesOptions, gitWriter } = await import('../adapters/writers/git/index.ts');
  return gitWriter(target.gitOptions?.(git) ?? filesOptions(context, target, git));
}

function withWarnings(writer: Writer, { warnings }: GitAwareTarget): Writer {
  return {
    ...writer,
    async plan(moves, observation) {
      const plan = await writer.plan(moves, observation);
      if (!warnings || plan.edits.length === 0) return plan;
      return { ...plan, warnings: [...plan.warnings, ...(await warnings(moves, observation))] };
    },
  };
}

/** Chooses the ports that a spec calls for. Cheap: it is done for each pass. */
export async function assemblePorts(
  { namespace, spec, observeOnly }: RolloutRequest,
  environment: Environment,
): Promise<Ports> {
  const { cluster, services } = environment;
  const named = namedTarget(spec.target);
  if (!named) throw invalidArgument('target needs kind and name.', 'Name one object.');
  const context = { cluster, namespace, spec: { ...spec, target: named }, services, observeOnly };
  const target = await openForRollout(context);
  const writer = withWarnings(await writerFor(context, target), target);
  const gatesOfSpec = spec.gates ? (await import('./gates/index.ts')).gatesOf(spec.gates) : [];
  // What an Application deploys is in its own observation, and may be in another cluster.
  const openNeighbour: Ports['openNeighbour'] =
    'gitOptions' in target
      ? undefined
      : (other) => openTarget({ ...context, spec: { target: other, images: [] }, observeOnly: true });
  return {
    ...environment,
    target,
    openNeighbour,
    writer,
    gates: [...gatesOfSpec, ...(environment.gates ?? [])],
    now: Date.now,
  };
}
