import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { families, familyOf, generate } from './families.ts';
import type { AnyHistory as History } from './history/history.ts';
import { run } from './run.ts';
import { shrink } from './shrink.ts';
import { addTally, coverageLines, emptyTally, runSeeds, type Tally, violationLines } from './tally.ts';

const options = {
  histories: { type: 'string', default: '100000' },
  seconds: { type: 'string' },
  from: { type: 'string', default: '1' },
  workers: { type: 'string', default: String(availableParallelism()) },
  family: { type: 'string' },
  seed: { type: 'string' },
  replay: { type: 'string' },
  kind: { type: 'string', default: '' },
  save: { type: 'string' },
  shrink: { type: 'boolean' },
  whole: { type: 'boolean' },
  verbose: { type: 'boolean' },
} as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof options }>>['values'];

const seedsAtOnce = 20;
const print = (lines: string[]): void => console.log(lines.join('\n'));

function wholeNumber(flag: string, text: string): number {
  if (/^[0-9]+$/.test(text)) return Number(text);
  throw new Error(`--${flag} takes a whole number, not "${text}".`);
}

/** Each worker is a thread of its own, as a history takes over its thread's clock. */
async function hunt(flags: Flags): Promise<boolean> {
  const names = families.map(({ name }) => name);
  if (flags.family && !names.includes(flags.family))
    throw new Error(`--family takes ${names.join(' or ')}, not "${flags.family}".`);
  const [tally, startedAt] = [emptyTally(), performance.now()];
  let next = wholeNumber('from', flags.from);
  const end = next + wholeNumber('histories', flags.histories);
  const stopAt = flags.seconds ? startedAt + 1000 * wholeNumber('seconds', flags.seconds) : Number.POSITIVE_INFINITY;
  // Ctrl-C ends the run with what it has so far.
  process.once('SIGINT', () => {
    next = end;
  });
  const work = async (): Promise<void> => {
    const worker = new Worker(new URL(import.meta.url), { resourceLimits: { maxYoungGenerationSizeMb: 96 } });
    while (next < end && performance.now() < stopAt) {
      worker.postMessage([next, Math.min(seedsAtOnce, end - next), flags.family]);
      next += seedsAtOnce;
      addTally(tally, (await once(worker, 'message'))[0] as Tally);
      if (process.stderr.isTTY)
        process.stderr.write(`${tally.histories} histories, ${tally.failed} with a violation\r`);
    }
    await worker.terminate();
  };
  await Promise.all(Array.from({ length: Math.max(1, wholeNumber('workers', flags.workers)) }, work));
  const { user, system } = process.cpuUsage();
  const cost = `${Math.round((performance.now() - startedAt) / 1000)} s, ${((user + system) / 1000 / tally.histories).toFixed(1)} ms of CPU each`;
  print([
    ...coverageLines(tally),
    ...violationLines(tally),
    `${tally.failed} of ${tally.histories} histories had a violation (${cost}).`,
  ]);
  for (const [kind, [seed = 0]] of flags.shrink ? Object.entries(tally.violations) : [])
    print(['', `Seed ${seed}: ${kind}`, ...(await storyLines(await shrink(generate(seed), kind), kind, flags))]);
  if (tally.failed > 0 && !flags.shrink) print(['To see one: npm run simulate -- --seed SEED --kind WORDS']);
  return tally.failed === 0;
}

async function storyLines(history: History, stopAt: string | undefined, { verbose }: Flags): Promise<string[]> {
  const { story } = await run(history, { story: verbose ? 'verbose' : 'brief', stopAt });
  return [...familyOf(history).describeSetup(history.setup), '', ...story, ''];
}

/** A line for each event. */
function asText({ setup, steps }: History): string {
  const events = steps.map((step) => `  ${JSON.stringify(step)}`).join(',\n');
  return `{"setup": ${JSON.stringify(setup)},\n"steps": [\n${events}\n]}\n`;
}

/** Tells one history. A seed's is shrunk to its first violation whose kind has the given words. */
async function tell(flags: Flags): Promise<boolean> {
  const given: History = flags.replay
    ? JSON.parse(readFileSync(flags.replay, 'utf8'))
    : generate(wholeNumber('seed', flags.seed ?? ''));
  const { violations } = await run(given);
  const kind = [...violations].find((one) => one.includes(flags.kind));
  const isShrunk = kind !== undefined && !flags.whole && !flags.replay;
  const history = isShrunk ? await shrink(given, kind) : given;
  if (flags.save) writeFileSync(flags.save, asText(history));
  if (isShrunk || flags.whole || flags.replay) print(await storyLines(history, isShrunk ? kind : undefined, flags));
  if (!kind) print([`No ${flags.kind ? 'such ' : ''}violation.`]);
  return kind === undefined;
}

/** Plays each history of a folder, and names those with a violation. */
async function replayAll(folder: string): Promise<boolean> {
  const files = readdirSync(folder);
  const lines: string[] = [];
  for (const file of files) {
    const { violations } = await run(JSON.parse(readFileSync(join(folder, file), 'utf8')));
    if (violations.size > 0) lines.push(`${file}: ${[...violations].join('; ')}`);
  }
  print([...lines, `${lines.length} of ${files.length} histories had a violation.`]);
  return lines.length === 0;
}

function start(flags: Flags): Promise<boolean> {
  if (flags.replay && statSync(flags.replay).isDirectory()) return replayAll(flags.replay);
  return flags.seed || flags.replay ? tell(flags) : hunt(flags);
}

if (isMainThread) {
  const { values } = parseArgs({ options });
  process.exitCode = (await start(values)) ? 0 : 1;
} else {
  // Refusals are thrown by the thousand, and a seed that is replayed has its stacks.
  Error.stackTraceLimit = 0;
  parentPort?.on('message', async ([first, count, family]: [number, number, string?]) =>
    parentPort?.postMessage(await runSeeds(first, count, family)),
  );
}
