import { type KeyPair, unseal } from '../../adapters/pullers/sealing.ts';
import { second } from '../../base/duration.ts';
import type { Log } from '../../base/log.ts';
import type { AgentResult, AgentTask, NodeImageSet } from '../../model/api/node-image-set.ts';
import { type AgentLogin, type ContainerRuntime, carryOut } from './pull.ts';

interface TaskState {
  task: AgentTask;
  logins: AgentLogin[];
  seenAt: number;
  running?: AbortController;
  result?: AgentResult;
  reported?: AgentResult;
}

/** A batch that ends sooner is reported in one write, and any other in two. The controller waits 30 s for a word. */
const acceptAfterMs = 20 * second;
const accepted: AgentResult = { state: 'Accepted' };

/** The tasks of one node: which run now, and what there is to report. */
export class Worklist {
  readonly #items = new Map<string, TaskState>();

  constructor(
    private readonly runtime: ContainerRuntime,
    private readonly maxPulls: number,
    private readonly log: Log,
    private readonly onEnd: () => void,
  ) {}

  /** Takes the set's tasks as all that there are. One whose logins are for another key waits to be sent again. */
  take({ spec, status }: NodeImageSet, keys: KeyPair, now: number): void {
    const tasks = spec.tasks ?? {};
    for (const [id, { running }] of this.#items) {
      if (tasks[id]) continue;
      running?.abort();
      this.#items.delete(id);
    }
    for (const [id, task] of Object.entries(tasks)) {
      if (this.#items.has(id)) continue;
      const reported = status?.results?.[id];
      const item: TaskState = { task, logins: [], seenAt: now, reported };
      if (reported && reported.state !== accepted.state) this.#items.set(id, { ...item, result: reported });
      else if (!task.sealed || task.sealed.to === keys.key) this.#items.set(id, opened(item, keys));
    }
    this.#startMore();
  }

  /** What the status should say, and when that changes by itself. A batch's results are held until it has ended. */
  report(now: number): { results: Record<string, AgentResult>; wakeAt: number } {
    const open = new Set([...this.#items.values()].flatMap(({ task, result }) => (result ? [] : task.batch)));
    const results: Record<string, AgentResult> = {};
    let wakeAt = Number.POSITIVE_INFINITY;
    for (const [id, item] of this.#items) {
      if (!open.has(item.task.batch)) item.reported = item.result;
      else if (now >= item.seenAt + acceptAfterMs) item.reported ??= accepted;
      else if (!item.reported) wakeAt = Math.min(wakeAt, item.seenAt + acceptAfterMs);
      if (item.reported) results[id] = item.reported;
    }
    return { results, wakeAt };
  }

  get isIdle(): boolean {
    return [...this.#items.values()].every(({ result }) => result);
  }

  stop(): void {
    for (const { running } of this.#items.values()) running?.abort();
    this.#items.clear();
  }

  #startMore(): void {
    const items = [...this.#items.values()];
    const busy = new Set(items.flatMap(({ task, running }) => (running ? task.batch : [])));
    for (const item of items) {
      if (item.result || busy.has(item.task.batch) || busy.size >= this.maxPulls) continue;
      busy.add(item.task.batch);
      void this.#run(item);
    }
  }

  async #run(item: TaskState): Promise<void> {
    const { image, namespace } = item.task;
    item.running = new AbortController();
    const { signal } = item.running;
    const result = await carryOut(this.runtime, item.task, item.logins, signal);
    Object.assign(item, { result, logins: [], running: undefined });
    if (signal.aborted) this.log.info({ image, namespace }, 'pull withdrawn');
    else this.log[result.state === 'Pulled' ? 'info' : 'warn']({ image, namespace, ...result }, 'pull ended');
    this.#startMore();
    this.onEnd();
  }
}

function opened(item: TaskState, keys: KeyPair): TaskState {
  const { sealed, image } = item.task;
  try {
    return sealed ? { ...item, logins: JSON.parse(unseal(keys, image, sealed.box)) as AgentLogin[] } : item;
  } catch {
    return { ...item, result: { state: 'Failed', message: 'the sealed logins do not open for this image' } };
  }
}
