import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, setPriority } from 'node:os';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { deserialize, serialize } from 'node:v8';
import { type Allowance, limitedTo, mostChildBytes, outOfMemory, withChildMemory } from '../../base/child-memory.ts';
import { inMebibytes, mebibyte } from '../../base/memory.ts';
import type { Refusal } from '../../base/problem.ts';
import { rankingProgram } from '../../base/shipped.ts';
import { count, oneLine } from '../../base/text.ts';
import { tooManyTags } from './errors.ts';

/** Ranks a long listing in a process of its own, `controller/rank.ts`, so that the event loop stays free. */

/** Of the processor's time, which a busy machine does not use up. */
const processorSeconds = 60;
/** What Node takes beside its heap. */
const overheadBytes = 48 * mebibyte;
const tagsAtOnce = 5000;

export function tooCostlyToRank(why: string): Refusal {
  const fix = 'Use a simpler select.allow and fewer select.ignore, or delete old tags from the repository.';
  return tooManyTags(`The selection cannot be applied. ${why}.`, fix);
}

/** The request on one line, and then a tag on each. */
function* linesOf(request: unknown, tags: readonly string[]): Generator<string> {
  yield serialize(request).toString('base64');
  for (let at = 0; at < tags.length; at += tagsAtOnce) yield `\n${tags.slice(at, at + tagsAtOnce).join('\n')}`;
}

function yieldProcessor(pid: number | undefined): void {
  try {
    if (pid) setPriority(pid, constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // It has ended, or the controller's own priority is lower.
  }
}

async function runChild(request: unknown, tags: readonly string[], { bytes }: Allowance): Promise<unknown> {
  const heap = `--max-old-space-size=${Math.floor((bytes - overheadBytes) / mebibyte)} --max-semi-space-size=4`;
  const [command = '', ...args] = limitedTo({ processorSeconds }, rankingProgram());
  const child = spawn(command, args, { env: { NODE_OPTIONS: heap } });
  yieldProcessor(child.pid);
  // A child that ends early says why by itself.
  pipeline(Readable.from(linesOf(request, tags)), child.stdin).catch(() => undefined);
  const [output, errors, [code, signal]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  if (code === 0) return deserialize(output);
  if (/out of memory|javascript OOM/i.test(errors)) return outOfMemory;
  // Linux sends SIGKILL where the soft and the hard limit are the same.
  if (signal === 'SIGXCPU' || signal === 'SIGKILL')
    throw tooCostlyToRank(
      `Ranking ${count(tags.length, 'tag')} was stopped, for taking over ${processorSeconds}s or by the system`,
    );
  throw new Error(`The process that ranks tags failed: ${oneLine(errors)}`);
}

export async function rankInChild(name: string, tags: readonly string[], asked: unknown): Promise<unknown> {
  const answer = await withChildMemory((allowance) => runChild({ name, asked }, tags, allowance));
  if (answer !== outOfMemory) return answer;
  throw tooCostlyToRank(`It takes more than ${inMebibytes(mostChildBytes())} to rank ${count(tags.length, 'tag')}`);
}
