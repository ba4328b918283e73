import { unique } from '../../../base/collections.ts';
import { backoff, minute, second } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { invalidArgument, type Problem } from '../../../base/problem.ts';
import type { Informer } from '../../../clients/kube/informer.ts';
import { type FluxDeployer, labelledDeployers } from '../../../model/api/flux.ts';
import { conditionOf, keyOf } from '../../../model/api/objects.ts';
import { controlsOf } from '../../../model/api/rollout.ts';
import { selectorFault, selects } from '../../../model/api/selector.ts';
import type { Requeue } from '../../../runtime/queue.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import { parseSpec } from '../../foreign-spec.ts';
import type { ImageContext } from '../context.ts';
import { automationSpecSchema, type ImageAutomation } from '../kinds.ts';
import { latestRefOf } from '../reflector/policy.ts';
import { intervalMs, retryMs } from '../reflector/repository.ts';
import {
  announce,
  failed,
  failingAs,
  failureOf,
  type ReportedCondition,
  replaceStatus,
  requestOf,
  saveReport,
  statusTime,
  toldAll,
} from '../status.ts';
import { allDeployers, mayReadSourceOf } from './deployers.ts';
import { type GitSource, readSourceOf } from './destination.ts';
import { Observers } from './observers.ts';
import type { RunInputs } from './plan.ts';
import { type RunResult, RunWithheld, run } from './run.ts';
import { verifiedCondition } from './verified.ts';

/** Decides when an automation runs. Between runs, only its condition `Verified` follows the rollouts. */

/** The last run. It saves work, and a new process simply runs again. */
interface LastRun {
  /** Names what is asked for. A change of it is a run at once, from the branch as it is now. */
  wanted: string;
  /** Names what stands around it: the deployers, and how people steer the rollouts. */
  surroundings: string;
  /** Those that the deployers had applied. Another may be a commit that has not been read. */
  revisions: (string | undefined)[];
  polledAt: number;
  endedAt: number;
  failures: number;
  result: RunResult;
}

/** Between two runs that no poll and no new choice called for. */
const leastGapMs = 2 * second;

async function policiesOf(
  { cluster, kinds }: ImageContext,
  { metadata, spec }: ImageAutomation,
  all: readonly ImageAutomation[],
): Promise<RunInputs['policies']> {
  const { namespace = '' } = metadata;
  const fault = spec.policySelector && selectorFault(spec.policySelector);
  if (fault)
    throw failed(
      'InvalidPolicySelector',
      invalidArgument(`spec.policySelector is not valid: ${fault}.`, 'Correct it.').problem,
      true,
    );
  const known = await cluster.read.list(kinds.policies, namespace);
  const objects = known.filter((policy) => selects(spec.policySelector ?? {}, policy.metadata.labels));
  return {
    namespace,
    objects,
    selected: new Map(objects.map((policy) => [policy.metadata.name, latestRefOf(policy)])),
    fresh: objects.flatMap((policy) => (policy.status?.conditions || policy.spec.suspend ? [] : policy.metadata.name)),
    known: known.map((policy) => policy.metadata.name).sort(),
    automated: new Set(all.map((one) => one.metadata.namespace)),
  };
}

function wantedBy({ automation, policies }: RunInputs, source: GitSource): string {
  const { uid, generation } = automation.metadata;
  const choices = Object.fromEntries(policies.selected);
  return fingerprint([
    uid,
    generation,
    requestOf(automation),
    source.spec,
    choices,
    policies.known,
    policies.fresh?.length,
  ]);
}

/** Whether a change of it may be news for the automation. One further away is looked at with the next poll. */
function isNear(deployer: FluxDeployer, { metadata, spec }: ImageAutomation): boolean {
  const around = [deployer.metadata, deployer.spec.sourceRef, ...labelledDeployers(deployer)].map(
    (one) => one?.namespace,
  );
  return around.some(
    (namespace) => namespace && (namespace === metadata.namespace || namespace === spec.sourceRef.namespace),
  );
}

function stateOf({ kind, metadata, status }: FluxDeployer): unknown[] {
  const ready = conditionOf(status?.conditions, 'Ready');
  return [
    metadata.uid,
    metadata.generation,
    status?.lastAppliedRevision,
    status?.history?.[0]?.version,
    ready?.status === 'False' && ready.reason,
    // A release is in the history before its upgrade has ended.
    kind === 'HelmRelease' && [ready?.status, ready?.observedGeneration],
  ];
}

function revisionsOf({ automation, deployers }: RunInputs): LastRun['revisions'] {
  return unique(
    deployers.filter((one) => mayReadSourceOf(automation, one)).map((one) => one.status?.lastAppliedRevision),
  );
}

function dueAt({ polledAt, endedAt, failures, result }: LastRun, { spec }: ImageAutomation): number {
  const { outcome, holds } = result;
  if (typeof outcome !== 'string')
    return endedAt + (outcome.isStalled ? 10 * minute : backoff(failures, second, minute));
  return Math.min(
    polledAt + intervalMs(spec.interval),
    holds.length > 0 ? endedAt + retryMs : Number.POSITIVE_INFINITY,
  );
}

export class Automations {
  readonly #last = new Map<string, LastRun & { dueAt: number }>();

  static async open(runtime: Runtime, informer: Informer<ImageAutomation>): Promise<Automations> {
    const wake = (key: string): void => runtime.queues.get('imageupdateautomations')?.add(key);
    return new Automations(informer, await Observers.open(runtime, wake));
  }

  private constructor(
    private readonly informer: Informer<ImageAutomation>,
    private readonly observers: Observers,
  ) {
    informer.onChange((_before, after, { metadata }) => after || this.#last.delete(keyOf(metadata)));
  }

  /** A rollout belongs to its workload, as an owner cannot be in another namespace. So it outlives its automation. */
  async removeOrphans(): Promise<void> {
    for (const key of this.observers.automations()) if (!this.informer.store.get(key)) await this.observers.prune(key);
  }

  /** The rollouts stay, so that the marked workloads are still watched, and no RolloutPolicy takes them up. */
  async release({ metadata }: ImageAutomation, why?: Problem): Promise<void> {
    const key = keyOf(metadata);
    this.#last.delete(key);
    if (!why) return;
    const cause = `${why.cause} This rollout stays at the last choice of ImageUpdateAutomation ${key}.`;
    await this.observers.markIdle(key, { ...why, cause });
  }

  async reconcile(automation: ImageAutomation, context: ImageContext): Promise<Requeue> {
    const { runtime, kinds } = context;
    const key = keyOf(automation.metadata);
    if (automation.spec.suspend) return this.#suspend(automation, context);
    const before = this.#last.get(key);
    let next: Requeue;
    try {
      next = await this.#runIfDue(automation, context);
    } catch (error) {
      this.#last.delete(key);
      if (error instanceof RunWithheld) return Date.now() + leastGapMs;
      throw error;
    }
    const last = this.#last.get(key);
    if (!last) return undefined;
    const { result } = last;
    const fields = { ...result.fields, lastAutomationRunTime: statusTime(last.polledAt) };
    if (result.pushed && last !== before) {
      runtime.services.log.info({ automation: key, commit: fields.lastPushCommit }, 'commit pushed');
      announce(context, kinds.automations, automation, {
        type: 'Normal',
        reason: 'Succeeded',
        message: result.pushed,
        change: fields.lastPushCommit,
      });
    }
    await saveReport(context, kinds.automations, automation, {
      ...result,
      fields,
      conditions: this.#conditionsOf(key, result),
    });
    return next;
  }

  async #suspend(automation: ImageAutomation, { runtime, kinds }: ImageContext): Promise<undefined> {
    const fix = "When it may go on, unset the automation's spec.suspend.";
    await this.release(automation, { reason: 'Suspended', cause: 'The automation is suspended.', fix });
    const { status } = automation;
    const conditions = status?.conditions?.filter(({ type }) => type !== 'Verified' && type !== 'Held');
    if (conditions) await replaceStatus(runtime, kinds.automations, automation, { ...status, conditions });
  }

  #conditionsOf(key: string, { verification, holds }: RunResult): ReportedCondition[] {
    const unread = {
      type: 'Verified',
      holds: undefined,
      reason: 'NotSynced',
      message: 'The markers could not be read.',
    };
    const [first] = holds;
    return [
      verification ? verifiedCondition(verification.markers, this.observers.of(key), verification.revision) : unread,
      ...(first ? [{ type: 'Held', holds: true, reason: first.reason, message: toldAll(holds) }] : []),
    ];
  }

  #surroundings({ automation, deployers, policies }: RunInputs): string {
    const steering = this.observers
      .of(keyOf(automation.metadata))
      .map(({ metadata }) => [metadata.uid, metadata.generation, controlsOf(metadata.annotations)]);
    return fingerprint([
      deployers.filter((deployer) => isNear(deployer, automation)).map(stateOf),
      steering,
      policies.objects.map(({ metadata }) => metadata.annotations),
    ]);
  }

  async #read(automation: ImageAutomation, context: ImageContext): Promise<{ inputs: RunInputs; source: GitSource }> {
    const { runtime, cluster } = context;
    await failingAs('InvalidSpec', () => parseSpec(automationSpecSchema, automation.spec, 'It cannot be used'), true);
    const policies = await policiesOf(context, automation, this.informer.store.all());
    const [source, deployers] = [await readSourceOf(context, automation), await allDeployers(context)];
    // The pods that a run reads are for the rollouts to follow. The gates and the puller still wake it.
    const quiet = { ...context, cluster: { ...cluster, read: runtime.cluster().read } };
    return { inputs: { context: quiet, observers: this.observers, automation, policies, deployers }, source };
  }

  async #runIfDue(automation: ImageAutomation, context: ImageContext): Promise<number> {
    const key = keyOf(automation.metadata);
    const [last, now] = [this.#last.get(key), Date.now()];
    let [wanted, polledAt] = ['', now];
    let inputs: RunInputs | undefined;
    let result: RunResult;
    try {
      const read = await this.#read(automation, context);
      inputs = read.inputs;
      wanted = wantedBy(inputs, read.source);
      if (last?.wanted === wanted) {
        const hasNews = last.result.holds.length > 0 || last.surroundings !== this.#surroundings(inputs);
        const runAt = hasNews ? Math.min(last.dueAt, last.endedAt + leastGapMs) : last.dueAt;
        if (now < runAt) return runAt;
        const isPollDue = now >= last.polledAt + intervalMs(automation.spec.interval);
        const hasNewRevision = revisionsOf(inputs).some((revision) => !last.revisions.includes(revision));
        if (last.failures === 0 && !isPollDue && !hasNewRevision) polledAt = last.polledAt;
      }
      result = await run({ ...inputs, earlierWarnings: last?.result.warnings }, read.source, polledAt === now);
    } catch (error) {
      if (error instanceof RunWithheld) throw error;
      result = { outcome: failureOf(context.runtime, error), holds: [] };
    }
    const failures = typeof result.outcome === 'string' ? 0 : (last?.failures ?? 0) + 1;
    const surroundings = inputs ? this.#surroundings(inputs) : '';
    const revisions = inputs ? revisionsOf(inputs) : [];
    const ended = { wanted, surroundings, revisions, polledAt, endedAt: Date.now(), failures, result };
    const due = dueAt(ended, automation);
    this.#last.set(key, { ...ended, dueAt: due });
    return due;
  }
}
