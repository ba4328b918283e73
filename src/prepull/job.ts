import { getOrCreate, groupBy } from '../base/collections.ts';
import { isoTime, parseDuration, second } from '../base/duration.ts';
import { orLastingRefusal, type Problem, Refusal } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Services } from '../clients/services.ts';
import type { ImagePullSpec, ImagePullStatus } from '../model/api/image-pull.ts';
import type { OwnerReference } from '../model/api/objects.ts';
import type { Puller } from '../ports/puller.ts';
import { restore } from './checkpoint.ts';
import { choose, type NodeChoice } from './choose.ts';
import { type ImageToPull, missingNode, type NodePull, obstacleOf } from './node-pull.ts';
import { reportOn, withConditions, withDisagreements } from './report.ts';
import { type ResolveContext, Resolver } from './resolver.ts';
import { holds, type NodePullState, PullScheduler, type PullSettings } from './scheduler.ts';

export interface ImagePullRequest {
  namespace: string;
  spec: ImagePullSpec;
  generation?: number;
  owner?: OwnerReference;
}

/** What is applied along with a resource, such as its Secret, may arrive a moment after it. */
const graceMs = 5 * second;

function settingsOf({ spec, owner }: ImagePullRequest): PullSettings {
  return {
    owner,
    sandbox: spec.sandbox,
    policy: spec.imagePullPolicy ?? 'Always',
    parallelism: spec.parallelism ?? 10,
    timeoutMs: Math.max(second, parseDuration(spec.timeout ?? '10m')),
    retries: spec.retries ?? 3,
    ...(spec.keepFresh && {
      recheckMs: Math.max(second, parseDuration(spec.recheckInterval ?? '1h')),
      reviveMs: 15 * second,
    }),
  };
}

function lateProblem({ node, image }: NodePull, deadline: string): Problem {
  const cause = `Node ${node} did not have ${image.name} when the deadline of ${deadline} passed.`;
  return { reason: 'PullTimedOut', cause, fix: 'Raise the deadline or the parallelism.' };
}

/**
 * The work of one generation of an `ImagePull`, or of one command. Like the pipeline it never sleeps: a driver stores
 * the status, and steps again at `wakeAt` or when the cluster's listener is woken.
 */
export class PullJob {
  /** Each image on each node, as of the last step. */
  entries: NodePullState[] = [];
  #status: ImagePullStatus;
  /** What an earlier process had found, until it has been taken over. */
  #inherited: ImagePullStatus['images'];
  #scheduler: PullScheduler | undefined;
  readonly #resolver: Resolver;

  constructor(
    readonly request: ImagePullRequest,
    services: Services,
    private readonly puller: Puller,
    before: ImagePullStatus = {},
  ) {
    const resumes = before.observedGeneration === request.generation;
    this.#status = resumes ? before : { conditions: before.conditions };
    this.#inherited = resumes || request.spec.keepFresh ? before.images : undefined;
    const digests = (this.#status.images ?? []).flatMap(({ image, digest, digestFrom }): [string, string][] =>
      digest && digestFrom === 'registry' ? [[image, digest]] : [],
    );
    this.#resolver = new Resolver(services, new Map(digests));
  }

  async step(cluster: Cluster, now = Date.now()): Promise<{ status: ImagePullStatus; wakeAt: number }> {
    const { namespace, spec, generation, owner } = this.request;
    const { keepFresh = false } = spec;
    const [settings, startedAt] = [settingsOf(this.request), this.#status.startedAt ?? isoTime(now)];
    this.#scheduler ??= new PullScheduler(this.puller, cluster);
    const scheduler = this.#scheduler;
    const warnings: Problem[] = [];
    let wake = Number.POSITIVE_INFINITY;
    const wakeAt = (time: number): void => {
      wake = Math.min(wake, time);
    };
    const intervalMs = keepFresh ? Math.max(second, parseDuration(spec.interval ?? '1m')) : undefined;
    const context = { cluster, namespace, spec, intervalMs, wakeAt, warnings };

    const choice = await orLastingRefusal(choose(cluster.read, namespace, spec));
    if (!(choice instanceof Refusal)) warnings.push(...choice.warnings);
    scheduler.want(choice instanceof Refusal ? [] : await this.#nodePulls(context, choice), now);
    this.#takeOver(scheduler, settings);
    const deadline = spec.deadline ? Date.parse(startedAt) + parseDuration(spec.deadline) : Number.POSITIVE_INFINITY;
    const isLate = now >= deadline;
    wakeAt(await scheduler.advance(cluster, isLate ? { ...settings, parallelism: 0 } : settings, now));
    if (isLate) scheduler.giveUp((pull) => lateProblem(pull, spec.deadline ?? ''), now);
    else wakeAt(deadline);

    this.entries = withDisagreements(scheduler.entries);
    const paused = settings.parallelism === 0;
    const status = reportOn({ entries: this.entries, problem: choice.problem, warnings, paused, keepFresh });
    const lacksObject = choice.problem || this.entries.some(({ pull }) => pull.image.problem);
    if (status.phase === 'Failed' && lacksObject && owner && !keepFresh && now < Date.parse(startedAt) + graceMs) {
      status.phase = 'Waiting';
      wakeAt(now + second);
    }
    // Secrets are not watched.
    if (status.failed) wakeAt(now + 10 * second);
    const isFinal = !keepFresh && (status.phase === 'Succeeded' || status.phase === 'Failed');
    const times = { startedAt, finishedAt: isFinal ? isoTime(now) : undefined };
    this.#status = withConditions({ ...status, ...times }, this.#status, generation, now);
    return { status: this.#status, wakeAt: wake };
  }

  /** Ends the pulls that are under way. */
  stop(): void {
    this.#scheduler?.stop();
  }

  #takeOver(scheduler: PullScheduler, { recheckMs }: PullSettings): void {
    if (!this.#inherited) return;
    const entries = groupBy(scheduler.entries, ({ pull }) => pull.image.name);
    for (const { image, checkpoint } of this.#inherited) restore(entries.get(image) ?? [], checkpoint, recheckMs);
    this.#inherited = undefined;
  }

  async #nodePulls(context: ResolveContext, { groups, unknownNames, existing }: NodeChoice): Promise<NodePull[]> {
    const resolved = new Map<string, Promise<ImageToPull>>();
    const wanted = await Promise.all(
      groups.flatMap(({ images, as, nodes }) =>
        images.map(async (name) => {
          // One image is one content, whichever workloads use it.
          const image = await getOrCreate(resolved, name, () => this.#resolver.resolve(context, name, as));
          return { image, nodes };
        }),
      ),
    );
    const pulls: NodePull[] = wanted.flatMap(({ image, nodes }) => [
      ...nodes.map((object) => ({ image, object, node: object.metadata.name, obstacle: obstacleOf(image, object) })),
      ...unknownNames.map((node) => ({ image, node, obstacle: missingNode(node, image.name, 'does not exist') })),
    ]);
    if (context.spec.keepFresh) return pulls;
    const lost = this.entries.filter(
      (entry) => !holds(entry) && !existing.has(entry.pull.node) && !unknownNames.includes(entry.pull.node),
    );
    for (const { image, node } of lost.map(({ pull }) => pull))
      pulls.push({ image, node, obstacle: missingNode(node, image.name, 'was deleted') });
    return pulls;
  }
}
