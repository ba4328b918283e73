import { randomBytes } from 'node:crypto';
import { Alarm } from '../../base/alarm.ts';
import { second } from '../../base/duration.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { nodeImageSets } from '../../clients/kube/landfall-kinds.ts';
import type { Credential } from '../../clients/registry/login.ts';
import type { AgentResult, AgentTask, NodeImageSet } from '../../model/api/node-image-set.ts';
import { seal } from './sealing.ts';

interface PendingTask {
  task: AgentTask;
  logins: Credential[];
  alarm: Alarm;
  /** The agent's key when the task was last written. */
  sentTo?: string;
  sentAt?: number;
  isRefused?: boolean;
}

export interface LinkSettings {
  api: KubeApi;
  /** Whether a task of that namespace can only be this controller's. */
  owns(namespace: string): boolean;
  /** An agent that is alive has accepted a task well within this. */
  silenceMs?: number;
}

/** Tasks that are given within this time of each other go in one write. */
const gatherMs = 20;

/** The controller's end of one node's `NodeImageSet`. */
export class AgentLink {
  readonly #pending = new Map<string, PendingTask>();
  #writing: Promise<void> | undefined;
  #isDirty = false;
  /** The version of the set's status when its agent last failed to answer. */
  #silentAt: string | undefined;

  constructor(
    private readonly settings: LinkSettings,
    private readonly current: () => NodeImageSet | undefined,
  ) {}

  get hasAgent(): boolean {
    const status = this.current()?.status;
    return status?.agent !== undefined && JSON.stringify(status) !== this.#silentAt;
  }

  /** Call it whenever the set has changed. */
  changed(): void {
    for (const { alarm } of this.#pending.values()) alarm.ring();
  }

  /** Gives the agent's answer, or `undefined` if it has stopped or does not answer. */
  async ask(task: AgentTask, logins: Credential[], signal: AbortSignal): Promise<AgentResult | undefined> {
    const id = randomBytes(8).toString('hex');
    const pending: PendingTask = { task, logins, alarm: new Alarm() };
    this.#pending.set(id, pending);
    signal.addEventListener('abort', pending.alarm.ring);
    let answer: AgentResult | undefined;
    try {
      answer = await this.#await(id, pending, signal);
      return answer;
    } finally {
      this.#pending.delete(id);
      // An answered task is left for the next write to remove. Any other must not be run later.
      if (!answer) await this.write();
    }
  }

  /** Brings the set's tasks in line with those that are pending, if they differ in a way that matters. */
  write(): Promise<void> {
    this.#isDirty = true;
    this.#writing ??= (async () => {
      while (this.#isDirty) {
        await new Promise((resolve) => setTimeout(resolve, gatherMs));
        this.#isDirty = false;
        await this.#writeOnce();
      }
      this.#writing = undefined;
    })();
    return this.#writing;
  }

  async #await(id: string, pending: PendingTask, signal: AbortSignal): Promise<AgentResult | undefined> {
    const { silenceMs = 30 * second } = this.settings;
    // An agent reports a batch as a whole, and may first have to finish all the others.
    const patienceMs = (): number =>
      [...this.#pending.values()].reduce((sum, { task }) => sum + task.timeoutSeconds * second, silenceMs);
    while (!signal.aborted && !pending.isRefused) {
      const status = this.current()?.status;
      const result = status?.results?.[id];
      if (result && result.state !== 'Accepted') return result;
      if (!this.hasAgent) return undefined;
      const isSent = pending.sentAt !== undefined && (!pending.logins.length || pending.sentTo === status?.agent?.key);
      if (!isSent) void this.write();
      const deadline = (pending.sentAt ?? Date.now()) + (result ? patienceMs() : silenceMs);
      if (Date.now() < deadline) await pending.alarm.sleep(deadline);
      else {
        this.#silentAt = JSON.stringify(status);
        this.changed();
      }
    }
    return undefined;
  }

  async #writeOnce(): Promise<void> {
    const set = this.current();
    if (!set) return;
    const to = set.status?.agent?.key;
    const isOpen = (id: string): boolean => (set.status?.results?.[id]?.state ?? 'Accepted') === 'Accepted';
    const fresh = [...this.#pending].filter(
      ([id, { sentAt, sentTo, logins }]) => isOpen(id) && (!sentAt || (logins.length > 0 && sentTo !== to)),
    );
    const over = Object.entries(set.spec.tasks ?? {})
      .filter(([id, { namespace }]) => !this.#pending.has(id) && this.settings.owns(namespace))
      .map(([id]) => id);
    if (fresh.length === 0 && !over.some(isOpen)) return;
    let isRefused = false;
    try {
      const tasks = Object.fromEntries([
        ...over.map((id) => [id, null]),
        ...fresh.map(([id, pending]) => [id, withLogins(pending, to)]),
      ]);
      for (const [, pending] of fresh) Object.assign(pending, { sentTo: to, sentAt: Date.now() });
      const patch = this.settings.api.patch(nodeImageSets, set.metadata, { spec: { tasks } }, { type: 'merge' });
      isRefused = (await orRefusal(patch)) instanceof Refusal;
    } catch {
      // What the node published is not a key.
      isRefused = true;
    }
    for (const [, pending] of fresh) Object.assign(pending, { isRefused }).alarm.ring();
  }
}

function withLogins({ task, logins }: PendingTask, to = ''): AgentTask {
  return logins.length > 0 ? { ...task, sealed: { to, box: seal(to, task.image, JSON.stringify(logins)) } } : task;
}
