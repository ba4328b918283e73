import { familyOfSeed, generate } from './families.ts';
import type { Coverage } from './journal.ts';
import { run } from './run.ts';

/** What many histories showed. */
export interface Tally {
  histories: number;
  failed: number;
  /** By kind: the seeds that showed it, lowest first. */
  violations: Record<string, number[]>;
  coverage: Coverage;
}

export const emptyTally = (): Tally => ({ histories: 0, failed: 0, violations: {}, coverage: {} });

function addViolation({ violations }: Tally, kind: string, seeds: number[]): void {
  violations[kind] = [...(violations[kind] ?? []), ...seeds].sort((a, b) => a - b);
}

export async function runSeeds(first: number, count: number, family?: string): Promise<Tally> {
  const tally = emptyTally();
  for (let seed = first; seed < first + count; seed++) {
    if (family && familyOfSeed(seed).name !== family) continue;
    const { violations } = await run(generate(seed), { coverage: tally.coverage }).catch((cause: unknown) => {
      throw new Error(`The simulation itself failed at seed ${seed}.`, { cause });
    });
    tally.histories++;
    tally.failed += Number(violations.size > 0);
    for (const kind of violations) addViolation(tally, kind, [seed]);
  }
  return tally;
}

export function addTally(sum: Tally, part: Tally): void {
  sum.histories += part.histories;
  sum.failed += part.failed;
  for (const [kind, seeds] of Object.entries(part.violations)) addViolation(sum, kind, seeds);
  for (const [group, counts] of Object.entries(part.coverage)) {
    sum.coverage[group] ??= {};
    for (const [name, count] of Object.entries(counts))
      sum.coverage[group][name] = (sum.coverage[group][name] ?? 0) + count;
  }
}

const sorted = <T>(record: Record<string, T>): [string, T][] =>
  Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
const column = (value: number | string): string => String(value).padStart(10);

export function coverageLines({ coverage }: Tally): string[] {
  return sorted(coverage).flatMap(([group, counts]) => [
    `Coverage: ${group}`,
    ...sorted(counts).map(([name, count]) => `${column(count)}  ${name}`),
    '',
  ]);
}

export function violationLines({ violations }: Tally): string[] {
  const rows = sorted(violations).map(
    ([kind, seeds]) => `${column(seeds.length)}  ${kind}: ${seeds.slice(0, 5).join(', ')}`,
  );
  return rows.length > 0 ? [`${column('histories')}  violation: first seeds`, ...rows, ''] : [];
}
