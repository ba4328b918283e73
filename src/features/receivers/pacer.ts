import { second } from '../../base/duration.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';

interface RepositoryPace {
  timer: NodeJS.Timeout;
  /** A look has just been taken, so the next must wait for the timer. */
  isResting: boolean;
  isWanted: boolean;
}

/** How long an untagged push waits for the tagged one that usually follows it. */
const tagPatienceMs = second;

/** Looks at a repository at the first push, and once more after a rest, for it and for all that came meanwhile. */
export class Pacer {
  readonly #turns = new Map<string, RepositoryPace>();

  constructor(
    private readonly look: (repository: Repository) => void,
    private readonly restMs = second,
  ) {}

  request(repository: Repository, { isTagged }: { isTagged: boolean }): void {
    const turn = this.#turns.get(repositoryName(repository));
    // Distribution announces a manifest before it sets the tag, so the first look can come too early.
    if (isTagged && !turn?.isResting) this.#lookNow(repository, { isWanted: true });
    else if (turn) turn.isWanted = true;
    else this.#wait(repository, tagPatienceMs, { isResting: false, isWanted: true });
  }

  stop(): void {
    for (const { timer } of this.#turns.values()) clearTimeout(timer);
    this.#turns.clear();
  }

  #lookNow(repository: Repository, { isWanted } = { isWanted: false }): void {
    this.#wait(repository, this.restMs, { isResting: true, isWanted });
    this.look(repository);
  }

  #wait(repository: Repository, ms: number, state: Omit<RepositoryPace, 'timer'>): void {
    const name = repositoryName(repository);
    clearTimeout(this.#turns.get(name)?.timer);
    const timer = setTimeout(() => (turn.isWanted ? this.#lookNow(repository) : this.#turns.delete(name)), ms);
    const turn: RepositoryPace = { ...state, timer };
    this.#turns.set(name, turn);
  }
}
