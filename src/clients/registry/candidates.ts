import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Selection } from '../../model/api/selection.ts';
import type { Platform } from '../../model/image/platform.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import { nearestFirst } from '../../model/select/advice.ts';
import type { Ranking, Skipped } from '../../model/select/arrange.ts';
import { type Build, breakTie, whyBehindShortTag } from '../../model/select/doubts.ts';
import { ranksByVersion } from '../../model/select/rank.ts';
import type { StrayLine } from '../../model/select/rank-versions.ts';
import { judgeLeap, type Leap } from '../../model/select/strays.ts';
import { lineHolding } from '../../model/select/tag-version.ts';
import { buildOf, inBatches } from './build-dates.ts';
import { tooManyTags } from './errors.ts';
import type { Lookup } from './lookup.ts';
import { type Losses, losersAmong, type Standing } from './losers.ts';
import { rankByBuild, rankByListing } from './newest-build.ts';
import { ranked, shortlist } from './rankings.ts';
import type { Shortlist } from './shortlist.ts';

export interface ChoiceRequest {
  repository: Repository;
  selection: Selection;
  /** In place of all the repository's tags. */
  among?: string[];
  running?: string;
  /** The digest that runs, which the running tag may have moved on from. */
  runningDigest?: string;
  /** The platforms of the nodes that would run it. */
  platforms(): Promise<Platform[]>;
}

export interface PassedOver extends Skipped {
  lacksPlatform?: boolean;
}

const mostTied = 200;

/** The tags of one choice. It goes by their names, and asks for build dates only where those leave doubt. */
export class Candidates {
  readonly warnings: Problem[] = [];
  /** Candidates that were not fit to run. */
  readonly passedOver: PassedOver[] = [];
  /** Candidates by name that their dates put behind the running tag. */
  readonly behind: Skipped[] = [];
  readonly #strays: StrayLine[] = [];
  readonly #tiedByDate = new Set<string>();
  #byAge: Ranking | undefined;

  private constructor(
    private readonly lookup: Lookup,
    readonly request: ChoiceRequest,
    readonly tags: string[],
    public list: Shortlist,
  ) {}

  static async of(lookup: Lookup, request: ChoiceRequest, tags: string[]): Promise<Candidates> {
    return new Candidates(lookup, request, tags, await shortlist(tags, request));
  }

  async *bestFirst(): AsyncGenerator<string> {
    if (this.request.selection.order === 'newest-build') await this.#orderByAge();
    const seen = new Set<string>();
    const next = (): string | undefined => this.list.candidates.find((tag) => !seen.has(tag));
    for (let tag = next(); tag !== undefined; tag = next()) {
      const leap = this.list.leaps.get(tag);
      if (leap && (await this.#dropIfStray(tag, leap))) continue;
      const tie = this.list.ties.find((group) => group.includes(tag));
      for (const member of tie ?? [tag]) seen.add(member);
      if (tie) yield* await this.#breakTie(tie);
      else if (!(await this.#isBehindMovingTag(tag))) yield tag;
    }
  }

  async build(tag: string): Promise<Build> {
    const { repository, running, runningDigest, platforms } = this.request;
    const source = { lookup: this.lookup, repository, platforms: await platforms() };
    return buildOf(source, tag, tag === running ? runningDigest : undefined);
  }

  /** Why each tag but the winner lost, nearest first. */
  explain(winner?: string): Skipped[] {
    return losersAmong(this.tags, this.#standing, winner, (skipped) =>
      nearestFirst(skipped, winner ?? this.request.running),
    );
  }

  losses(): Promise<Losses> {
    return ranked('losses', this.tags, this.#standing);
  }

  get #standing(): Standing {
    const { selection, running } = this.request;
    return {
      ...{ selection, running, strays: this.#strays, byAge: this.#byAge, runningUnlisted: this.list.runningUnlisted },
      looked: [...this.passedOver, ...this.behind].map(({ tag, why }) => ({ tag, why })),
      tiedByDate: [...this.#tiedByDate],
    };
  }

  async #orderByAge(): Promise<void> {
    const { repository, selection, running, platforms } = this.request;
    const dating = {
      repository,
      candidates: this.list.candidates,
      running,
      ...selection,
      platforms: await platforms(),
    };
    const listOrder = this.lookup.settingsFor(repository)?.listOrder;
    const byAge = listOrder
      ? { ...rankByListing(this.tags, listOrder === 'newest-first', dating), warnings: [] }
      : await rankByBuild(this.lookup, dating);
    this.#byAge = byAge;
    this.warnings.push(...byAge.warnings);
    this.list = { ...this.list, candidates: byAge.candidates, bestOlder: byAge.older[0], runningUnlisted: false };
  }

  async #dropIfStray(tag: string, leap: Leap): Promise<boolean> {
    const { running } = this.request;
    const lower = running !== undefined && this.list.placesRunning ? [running, ...leap.below] : leap.below;
    const [candidate, ...others] = await inBatches([tag, ...lower], (one) => this.build(one));
    const stray = judgeLeap(leap, candidate?.builtAt, others);
    if (!stray) return false;
    this.#strays.push(stray);
    this.list = await shortlist(this.tags, { ...this.request, strays: this.#strays });
    return true;
  }

  async #breakTie(tie: string[]): Promise<string[]> {
    const { repository, running, selection } = this.request;
    const tied = `The tags ${listed(tie.toSorted())} of ${repositoryName(repository)} are builds of one version`;
    if (tie.length > mostTied) {
      const cause = `${tied}, which only their dates can order; the limit is ${mostTied}.`;
      throw tooManyTags(
        cause,
        'Pass --order newest-build or set select.order to that, or put a build number in the tag.',
      );
    }
    const builds = await inBatches(tie, (tag) => this.build(tag));
    const { order, behind, isArbitrary } = breakTie(builds, running, selection.allowDowngrade);
    this.behind.push(...behind);
    for (const tag of tie) this.#tiedByDate.add(tag);
    if (isArbitrary) {
      const cause = `${tied}, and no build date tells which is the newest.`;
      this.warnings.push({
        reason: 'BuildDatesEqual',
        cause,
        fix: 'Put a build number in the tag, before the commit ID.',
      });
    }
    return order.filter((tag) => tag !== running || this.list.candidates.includes(tag));
  }

  /** A running `16` may hold 16.6, and then 16.2 is no step forward. */
  async #isBehindMovingTag(tag: string): Promise<boolean> {
    const { running, selection } = this.request;
    if (running === undefined || selection.allowDowngrade || !ranksByVersion(selection)) return false;
    const line = lineHolding(running, tag);
    if (line === undefined) return false;
    const [highest] = (await shortlist(this.tags, { selection: { semver: line }, running })).candidates;
    const why = whyBehindShortTag(await this.build(tag), await this.build(running), highest === tag);
    if (why) this.behind.push({ tag, why });
    return why !== undefined;
  }
}
