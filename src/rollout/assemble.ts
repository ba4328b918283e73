import type { GroupContext } from '../adapters/targets/group/members.ts';
import { canonicalKind, openTarget } from '../adapters/targets/kinds.ts';
import { liveWriter } from '../adapters/writers/live.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Services } from '../clients/services.ts';
import type { GitSpec } from '../model/api/git.ts';
import { checkTargetSpec, namedTarget } from '../model/api/target.ts';
import type { GitAwareTarget } from '../ports/git.ts';
import type { Puller } from '../ports/puller.ts';
import type { Target, TargetContext } from '../ports/target.ts';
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

interface OpenedTarget {
  target: GitAwareTarget;
  writeInGit(git: GitSpec): Promise<Writer>;
}

const loadGit = (): Promise<typeof import('../adapters/writers/git/index.ts')> =>
  import('../adapters/writers/git/index.ts');

async function openObject(context: TargetContext): Promise<OpenedTarget> {
  const target = await openForRollout(context);
  return {
    target,
    async writeInGit(git) {
      const { filesOptions, gitWriter } = await loadGit();
      return gitWriter(target.gitOptions?.(git) ?? filesOptions(context, target, git));
    },
  };
}

async function openGroup(context: GroupContext): Promise<OpenedTarget> {
  const target = await (await import('../adapters/targets/group/target.ts')).groupTarget(context, openForRollout);
  return {
    target,
    async writeInGit(git) {
      const { groupOptions, gitWriter } = await loadGit();
      return gitWriter(groupOptions(context, target, git));
    },
  };
}

function open(context: GroupContext): Promise<OpenedTarget> {
  const { spec } = context;
  checkTargetSpec(spec.target);
  const named = namedTarget(spec.target);
  return named ? openObject({ ...context, spec: { ...spec, target: named } }) : openGroup(context);
}

/** An object or a group as a wait sees it, for a look that is no pass. */
export async function openToObserve(context: GroupContext): Promise<Target> {
  return (await open({ ...context, observeOnly: true })).target;
}

async function writerFor(context: GroupContext, { target, writeInGit }: OpenedTarget): Promise<Writer> {
  if (context.observeOnly) return observer(target);
  const git = context.spec.git ?? ((await target.isWrittenInGit?.()) ? {} : undefined);
  return git ? writeInGit(git) : liveWriter(context.cluster.api, target);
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

function portsWith(target: Target, writer: Writer, environment: Environment): Ports {
  const { services, gates = [] } = environment;
  return {
    ...environment,
    target,
    writer,
    gates,
    askServer: async (check, secret) => (await import('../clients/checks/ask.ts')).askServer(services, check, secret),
    now: Date.now,
  };
}

/** For a target that is open already, and is never written. */
export function portsToObserve(target: Target, environment: Environment): Ports {
  return portsWith(target, observer(target), environment);
}

/** Chooses the ports that a spec calls for. Cheap: it is done for each pass. */
export async function assemblePorts(
  { namespace, spec, observeOnly, controls }: RolloutRequest,
  environment: Environment,
): Promise<Ports> {
  const { cluster, services } = environment;
  const keepsHelmRelease = controls?.keepsHelmRelease === 'true';
  const context = { cluster, namespace, spec, services, observeOnly, keepsHelmRelease };
  const opened = await open(context);
  const { target } = opened;
  const writer = withWarnings(await writerFor(context, opened), target);
  const gatesOfSpec = spec.gates ? (await import('./gates/index.ts')).gatesOf(spec.gates) : [];
  // What an Application deploys is in its own observation, and may be in another cluster.
  const openNeighbour: Ports['openNeighbour'] =
    canonicalKind(spec.target) === 'application'
      ? undefined
      : (other) => openTarget({ ...context, spec: { target: other, images: [] }, observeOnly: true });
  const gates = [...gatesOfSpec, ...(environment.gates ?? [])];
  return { ...portsWith(target, writer, { ...environment, gates }), openNeighbour };
}
