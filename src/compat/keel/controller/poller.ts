import { earliest, minute, second } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { type Problem, problemOf, Refusal, refusedWith } from '../../../base/problem.ts';
import { splitReference } from '../../../model/image/reference.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import { afterPoll, afterPush, type Situation } from '../choices.ts';
import { keyOfPolicy } from '../policy.ts';
import type { KeelSettings } from '../settings.ts';
import { type ImageState, imageStateOf, type KeelState, type Push } from '../state.ts';
import { type Asking, ImageAtRegistry } from './registry.ts';
import type { Subject, SubjectImage } from './subjects.ts';

/** Changes what is stored of one image. */
export type Edit = (state: ImageState, situation: Situation) => ImageState;

/** Distribution announces a manifest before it sets the tag. */
const pushDelayMs = second;
/** How long a registry gets to show a tag that was announced. */
const pushPatienceMs = minute;
const pushRetryMs = 5 * second;
const pollRetryMs = minute;

const pushesIn = ({ images }: KeelState): Push[] => Object.values(images).flatMap(({ pushes = [] }) => pushes);

/** An answer holds only for the image and the policy that it was worked out from. */
function editOf(asked: SubjectImage, { policy }: KeelSettings, edit: Edit): Edit {
  return (state, situation) => {
    const { image, settings } = situation;
    const isSame =
      image.name === asked.name &&
      image.running === asked.running &&
      keyOfPolicy(settings.policy) === keyOfPolicy(policy);
    return isSame ? edit(state, situation) : state;
  };
}

function whatIsPolled({ images }: Subject, { policy, schedule }: KeelSettings): string {
  const sources = images.map(({ name, running, pullSecret }) => [name, splitReference(running).name, pullSecret]);
  return fingerprint([keyOfPolicy(policy), schedule?.text, sources]);
}

/** When the registry is asked for one subject, and what went wrong the last time. */
export class Poller {
  isPolling = false;
  #pollTroubles: Problem[] = [];
  #pushTroubles: Problem[] = [];
  #polledFor: string | undefined;
  #pollAt: number | undefined;
  /** The pushes that were due by then have been tried. */
  #pushesTriedAt = 0;

  constructor(
    private readonly runtime: Runtime,
    /** For what is over once it has been said. */
    private readonly tell: (subject: Subject, problem: Problem) => void,
  ) {}

  troubles({ schedule }: KeelSettings, state: KeelState): Problem[] {
    return [...(schedule ? this.#pollTroubles : []), ...(pushesIn(state).length > 0 ? this.#pushTroubles : [])];
  }

  dueAt(subject: Subject, settings: KeelSettings, state: KeelState): number | undefined {
    return earliest(this.#pollDueAt(subject, settings), this.#pushesDueAt(state));
  }

  /** Asks for all that is due, and gives the edits that follow from the answers. */
  async poll(subject: Subject, settings: KeelSettings, state: KeelState): Promise<Edit[]> {
    const isDue = (time: number | undefined): boolean => time !== undefined && time <= Date.now();
    const pushed = isDue(this.#pushesDueAt(state)) ? await this.#confirmPushes(subject, settings, state) : [];
    const polled = isDue(this.#pollDueAt(subject, settings)) ? await this.#poll(subject, settings, state) : [];
    return [...pushed, ...polled];
  }

  /** The answers could not be stored. */
  askAgainSoon(): void {
    this.#pollAt = earliest(this.#pollAt, Date.now() + pushRetryMs);
  }

  /** As Keel does, it polls at first sight, and from then on by the schedule. */
  #pollDueAt(subject: Subject, settings: KeelSettings): number | undefined {
    if (!settings.schedule) return undefined;
    return this.#polledFor === whatIsPolled(subject, settings) ? this.#pollAt : 0;
  }

  #pushesDueAt(state: KeelState): number | undefined {
    const firstTries = pushesIn(state).map(({ at }) => Date.parse(at) + pushDelayMs);
    return earliest(
      ...firstTries.map((time) => (time > this.#pushesTriedAt ? time : this.#pushesTriedAt + pushRetryMs)),
    );
  }

  #asking({ namespace }: Subject, maxAgeMs: number): Asking {
    return { services: this.runtime.services, cluster: this.runtime.cluster(), namespace, maxAgeMs };
  }

  async #poll(subject: Subject, settings: KeelSettings, state: KeelState): Promise<Edit[]> {
    const { policy, schedule } = settings;
    const isFirst = this.#polledFor !== whatIsPolled(subject, settings);
    // Workloads with one repository share an answer, which must not be the one from their own last poll.
    const asking = this.#asking(subject, (schedule?.everyMs && !isFirst ? schedule.everyMs : second) / 2);
    this.#polledFor = whatIsPolled(subject, settings);
    this.#pollAt = schedule?.nextAfter(Date.now());
    const poll = async (image: SubjectImage): Promise<{ edits: Edit[]; troubles: Problem[] }> => {
      try {
        const registry = new ImageAtRegistry(asking, image);
        const found = await registry.poll(policy, imageStateOf(state, image.name)?.digest);
        const edit = editOf(image, settings, (stored, situation) => afterPoll(stored, found, situation));
        return { edits: [edit], troubles: registry.warnings };
      } catch (error) {
        // One bad moment must not cost a nightly poll its day.
        const retryAt = error instanceof Refusal ? error.retryAt : 0;
        if (retryAt !== undefined) this.#pollAt = earliest(this.#pollAt, Math.max(retryAt, Date.now() + pollRetryMs));
        return { edits: [], troubles: [problemOf(error)] };
      }
    };
    const results = await Promise.all(subject.images.filter(({ refusal }) => !refusal).map(poll));
    this.#pollTroubles = results.flatMap(({ troubles }) => troubles);
    return results.flatMap(({ edits }) => edits);
  }

  async #confirmPushes(subject: Subject, settings: KeelSettings, state: KeelState): Promise<Edit[]> {
    const now = Date.now();
    const asking = this.#asking(subject, pushDelayMs / 2);
    const [edits, troubles]: [Edit[], Problem[]] = [[], []];
    for (const image of subject.images) {
      const ripe = imageStateOf(state, image.name)?.pushes?.filter(({ at }) => Date.parse(at) + pushDelayMs <= now);
      for (const push of ripe ?? []) {
        try {
          const found = await new ImageAtRegistry(asking, image).pushed(push.tag);
          edits.push(editOf(image, settings, (stored, situation) => afterPush(stored, push, found, situation)));
        } catch (error) {
          const { reason, cause, fix } = problemOf(error);
          const problem = { reason, cause: `A webhook named the tag ${push.tag} for ${image.name}. ${cause}`, fix };
          if (!refusedWith(error, 'TagNotFound') || now - Date.parse(push.at) < pushPatienceMs) troubles.push(problem);
          else {
            this.tell(subject, { ...problem, fix: 'Push the image, and then send the webhook again.' });
            edits.push(editOf(image, settings, (stored, situation) => afterPush(stored, push, undefined, situation)));
          }
        }
      }
    }
    this.#pushTroubles = troubles;
    this.#pushesTriedAt = now;
    return edits;
  }
}
