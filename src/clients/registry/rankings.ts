import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import { minute } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { currentTenant, takeTurn } from '../../base/tenant.ts';
import { count } from '../../base/text.ts';
import { UnderWay } from '../../base/under-way.ts';
import { stepsForEachCharacter } from '../../model/select/filter.ts';
import { lossesAmong } from './losers.ts';
import { rankInChild, tooCostlyToRank } from './ranking-child.ts';
import { lowestAbove, type Question, type Shortlist, shortlistOf } from './shortlist.ts';

/** The work that reads every tag of a listing. Each takes and gives plain data, so it can run in another process. */
export const rankings = { shortlist: shortlistOf, lowestAbove, losses: lossesAmong };

type Rankings = typeof rankings;
type Asked<Name extends keyof Rankings> = Parameters<Rankings[Name]>[1];
type Answer<Name extends keyof Rankings> = ReturnType<Rankings[Name]>;

/** A step is one character against one instruction of a pattern, which takes some 10 to 60 ns. */
const steps = { forEachTag: 400, inThisProcess: 3e6, most: 5e9 };

function stepsFor(tags: readonly string[], { selection }: Question): number {
  const characters = tags.reduce((sum, { length }) => sum + length, 0);
  return tags.length * steps.forEachTag + characters * stepsForEachCharacter(selection);
}

async function work<Name extends keyof Rankings>(name: Name, tags: string[], asked: Asked<Name>): Promise<unknown> {
  const rank = rankings[name] as (tags: string[], asked: Question) => unknown;
  if (currentTenant() === undefined) return rank(tags, asked);
  await takeTurn();
  const needed = stepsFor(tags, asked);
  if (needed > steps.most) throw tooCostlyToRank(`Its patterns are too large to try on ${count(tags.length, 'tag')}`);
  return needed > steps.inThisProcess ? rankInChild(name, tags, asked) : rank(tags, asked);
}

const answers = new WeakMap<string[], LRUCache<string, Promise<unknown>>>();
const underWay = new WeakMap<string[], UnderWay<unknown>>();

/** About how many tags an answer names. */
function sizeOf(answer: unknown): number {
  if (typeof answer !== 'object' || answer === null) return 1;
  return Object.values(answer).reduce<number>((sum, part) => sum + sizeOf(part), 1);
}

/** Works on a listing once for all who ask the same of it. */
export function ranked<Name extends keyof Rankings>(
  name: Name,
  tags: string[],
  asked: Asked<Name>,
): Promise<Answer<Name>> {
  const lines = asked.strays?.map(({ version, depth }) => version.numbers.slice(0, depth).join('.'));
  const key = fingerprint([name, { ...asked, strays: lines ?? [] }], 40);
  const kept = getOrCreate(answers, tags, () => new LRUCache<string, Promise<unknown>>({ maxSize: 2e6 }));
  const begin = (): Promise<unknown> => {
    const answer = work(name, tags, asked);
    answer.then(
      (value) => kept.set(key, answer, { size: 500 + sizeOf(value) }),
      // The child may have been killed for another's use of memory.
      (error) => error instanceof Refusal && kept.set(key, answer, { size: 500, ttl: 10 * minute }),
    );
    return answer;
  };
  return (kept.get(key) ?? getOrCreate(underWay, tags, () => new UnderWay()).join(key, begin)) as Promise<Answer<Name>>;
}

export const shortlist = (tags: string[], { selection, running, strays }: Question): Promise<Shortlist> =>
  ranked('shortlist', tags, { selection, running, strays });
