import { LRUCache } from 'lru-cache';
import { holdOnce, pause, spend } from '../base/budget.ts';
import { getOrCreate } from '../base/collections.ts';
import { parseJsonWithinBudget } from '../base/costly-input.ts';
import { isRecord, type Path, valueAt } from '../base/json.ts';
import { mebibyte } from '../base/memory.ts';
import { takeTurn } from '../base/tenant.ts';
import { didYouMean } from '../base/text.ts';
import { parseYaml } from '../model/edit/document.ts';
import { textOf } from '../model/edit/values.ts';
import { unavailable } from './run.ts';

/** Reads one chart's releases from a Helm repository's index.yaml. */

/** All that is used of a release. An index has far more. */
interface Listed {
  version: string;
  link: string;
  digest: string;
}

const indexName = 'index.yaml';

function listedIn(releases: unknown): Listed[] {
  return [releases ?? []].flat().map((release) => {
    // To pass over such a release would let a range choose another, and a lost digest would go unchecked.
    if ([['version'], ['digest'], ['urls'], ['urls', 0]].some((path) => isRecord(valueAt(release, path))))
      throw unavailable(
        `In ${indexName}, a release's version, digest or URL is no text, or is an alias of a distant anchor.`,
        "Have the repository's index written again by Helm.",
      );
    const at = (...path: Path): string => textOf(valueAt(release, path));
    // Copied, since a slice would keep all of the text alive.
    return structuredClone({ version: at('version'), link: at('urls', 0), digest: at('digest') });
  });
}

/** Whole lines, about a mebibyte at a time, with one character for each byte. */
function* piecesOf(index: Buffer, from: number): Generator<{ text: string; offset: number }> {
  for (let offset = from; offset < index.length; ) {
    const end = index.indexOf('\n', offset + mebibyte) + 1 || index.length;
    spend(4 * (end - offset), indexName);
    yield { text: index.toString('latin1', offset, end), offset };
    offset = end;
  }
}

/** A chart's lines, among those that start at `from`. */
async function blockOf(index: Buffer, from: number, margin: string, name: string): Promise<string> {
  const keys = new RegExp(`^(?:${margin})?["']?([\\w.][\\w.-]{0,252})["']?:`, 'gm');
  const names: string[] = [];
  let start: number | undefined;
  const upTo = (end: number): string => {
    spend(2 * (end - (start ?? 0)), indexName);
    return index.toString('utf8', start, end);
  };
  for (const { text, offset } of piecesOf(index, from)) {
    for (const { 1: key = '', index: at } of text.matchAll(keys)) {
      if (start !== undefined) return upTo(offset + at);
      if (key === name) start = offset + at;
      spend(1000, indexName, 1000 * names.push(structuredClone(key)));
    }
    await pause();
  }
  if (start !== undefined) return upTo(index.length);
  throw unavailable(`The chart repository has no chart ${name}.${didYouMean(name, names)}`, 'Correct the name.');
}

/** A chart with a thousand releases is too large for one document. Each group has whole releases, under the chart's key. */
function* groupsOf(block: string): Generator<string> {
  const [, heading = '', dash] = /^(.*\r?\n)( *- )/.exec(block) ?? [];
  for (let start = heading.length; start < block.length; ) {
    const end = (dash && block.indexOf(`\n${dash}`, start + mebibyte / 4) + 1) || block.length;
    yield heading + block.slice(start, end);
    start = end;
  }
}

/** Some tools write what releases share, such as maintainers, as an alias. Its anchor may be in lines that are not read. */
function withoutOutsideAliases(text: string): string {
  const anchors = new Set<string>();
  return text.replace(/(?<=[:-] )(?:&[\w-]+|\*[\w-]+(?=\r?$))/gm, (mark) => {
    if (mark.startsWith('&')) anchors.add(mark.slice(1));
    return anchors.has(mark.slice(1)) ? mark : '{}';
  });
}

/** One chart's releases. An index can hold tens of megabytes, so only that chart's lines are parsed. */
async function releasesIn(index: Buffer, name: string): Promise<Listed[]> {
  holdOnce(
    index,
    indexName,
    () => index,
    ({ length }) => length,
  );
  const entries = /^(entries:[ \t]*\r?\n)( {1,20})/m.exec(index.toString('latin1', 0, mebibyte));
  if (entries) {
    const [, heading = '', margin = ''] = entries;
    const block = await blockOf(index, entries.index + heading.length, margin, name);
    const groups: Listed[][] = [];
    for (const group of groupsOf(block)) {
      await pause();
      groups.push(listedIn(valueAt(parseYaml(withoutOutsideAliases(group), indexName)[0], [name])));
    }
    return groups.flat();
  }
  await takeTurn();
  spend(2 * index.length, indexName);
  const text = index.toString();
  return listedIn(valueAt(parseJsonWithinBudget(text, indexName) ?? parseYaml(text, indexName)[0], ['entries', name]));
}

const listings = new WeakMap<Buffer, LRUCache<string, Listed[]>>();

export async function listedFor(index: Buffer, name: string): Promise<Listed[]> {
  const sizeCalculation = ({ length }: Listed[]): number => 300 * (length + 1);
  const byChart = getOrCreate(
    listings,
    index,
    () => new LRUCache<string, Listed[]>({ maxSize: index.length + 1, sizeCalculation }),
  );
  const releases = byChart.get(name) ?? (await releasesIn(index, name));
  byChart.set(name, releases);
  return releases;
}
