import { getOrCreate, groupBy } from '../base/collections.ts';
import { isoTime, parseDuration, second } from '../base/duration.ts';
import { orRefusal, type Problem, Refusal } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Services } from '../clients/services.ts';
import type { ImagePullSpec, ImagePullStatus } from '../model/api/image-pull.ts';
import type { OwnerReference } from '../model/api/objects.ts';
import type { Puller } from '../ports/puller.ts';
import { restore } from './checkpoint.ts';
import { type Choice, choose } from './choose.ts';
import { type Demand, missingNode, obstacleOf, type WantedImage } from './demand.ts';
import { type Entry, holds, Ledger, type Terms } from './ledger.ts';
import { reportOn, withConditions, withDisagreements } from './report.ts';
import { type Asking, Resolver } from './resolver.ts';

export interface PullRequest {
  namespace: string;
  spec: ImagePullSpec;
  generation?: number;
  owner?: OwnerReference;
}

/** What is applied along with a resource, such as its Secret, may arrive a moment after it. */
const graceMs = 5 * second;

function termsOf({ spec, owner }: PullRequest): Terms {
  return {
    ...{ owner, sandbox: spec.sandbox },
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

function lateProblem({ node, image }: Demand, deadline: string): Problem {
  const cause = `Node ${node} did not have ${image.name} when the deadline of ${deadline} passed.`;
  return { reason: 'PullTimedOut', cause, fix: 'Raise the deadline or the parallelism.' };
}

/**
 * The work of one generation of an `ImagePull`, or of one command. Like the pipeline it never sleeps: a driver stores
 * the status, and steps again at `wakeAt` or when the cluster's listener is woken.
 */
export class PullJob {
  /** Each image on each node, as of the last step. */
  entries: Entry[] = [];
  #status: ImagePullStatus;
  /** What an earlier process had found, until it has been taken over. */
  #inherited: ImagePullStatus['images'];
  #ledger: Ledger | undefined;
  readonly #resolver: Resolver;

  constructor(
    readonly request: PullRequest,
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
    const [terms, startedAt] = [termsOf(this.request), this.#status.startedAt ?? isoTime(now)];
    this.#ledger ??= new Ledger(this.puller, cluster);
    const ledger = this.#ledger;
    const warnings: Problem[] = [];
    let wake = Number.POSITIVE_INFINITY;
    const wakeAt = (time: number): void => {
      wake = Math.min(wake, time);
    };
    const intervalMs = keepFresh ? Math.max(second, parseDuration(spec.interval ?? '1m')) : undefined;
    const asking = { cluster, namespace, spec, intervalMs, wakeAt, warn: (problem: Problem) => warnings.push(problem) };

    const choice = await orRefusal(choose(cluster.read, namespace, spec));
    if (choice instanceof Refusal && choice.retryAt !== undefined) throw choice;
    if (!(choice instanceof Refusal)) warnings.push(...choice.warnings);
    ledger.want(choice instanceof Refusal ? [] : await this.#demands(asking, choice), now);
    this.#takeOver(ledger, terms);
    const deadline = spec.deadline ? Date.parse(startedAt) + parseDuration(spec.deadline) : Number.POSITIVE_INFINITY;
    const isLate = now >= deadline;
    wakeAt(await ledger.advance(cluster, isLate ? { ...terms, parallelism: 0 } : terms, now));
    if (isLate) ledger.giveUp((demand) => lateProblem(demand, spec.deadline ?? ''), now);
    else wakeAt(deadline);

    this.entries = withDisagreements(ledger.entries);
    const paused = terms.parallelism === 0;
    const status = reportOn({ entries: this.entries, problem: choice.problem, warnings, paused, keepFresh });
    const lacksObject = choice.problem || this.entries.some(({ demand }) => demand.image.problem);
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
    this.#ledger?.stop();
  }

  #takeOver(ledger: Ledger, { recheckMs }: Terms): void {
    if (!this.#inherited) return;
    const entries = groupBy(ledger.entries, ({ demand }) => demand.image.name);
    for (const { image, checkpoint } of this.#inherited) restore(entries.get(image) ?? [], checkpoint, recheckMs);
    this.#inherited = undefined;
  }

  async #demands(asking: Asking, { groups, unknownNames, existing }: Choice): Promise<Demand[]> {
    const resolved = new Map<string, Promise<WantedImage>>();
    const wanted = await Promise.all(
      groups.flatMap(({ images, as, nodes }) =>
        images.map(async (name) => {
          // One image is one content, whichever workloads use it.
          const image = await getOrCreate(resolved, name, () => this.#resolver.resolve(asking, name, as));
          return { image, nodes };
        }),
      ),
    );
    const demands: Demand[] = wanted.flatMap(({ image, nodes }) => [
      ...nodes.map((object) => ({ image, object, node: object.metadata.name, obstacle: obstacleOf(image, object) })),
      ...unknownNames.map((node) => ({ image, node, obstacle: missingNode(node, image.name, 'does not exist') })),
    ]);
    if (asking.spec.keepFresh) return demands;
    const lost = this.entries.filter(
      (entry) => !holds(entry) && !existing.has(entry.demand.node) && !unknownNames.includes(entry.demand.node),
    );
    return [
      ...demands,
      ...lost.map(({ demand: { image, node } }) => ({
        image,
        node,
        obstacle: missingNode(node, image.name, 'was deleted'),
      })),
    ];
  }
}
