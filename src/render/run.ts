import { type ExecFileException, execFile } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  type Allowance,
  limitedTo,
  mostChildBytes,
  outOfMemory,
  sharesMemoryLimit,
  withChildMemory,
} from '../base/child-memory.ts';
import { second } from '../base/duration.ts';
import { inMebibytes, mebibyte } from '../base/memory.ts';
import { messageOf, Refusal } from '../base/problem.ts';
import { ProgramMissing, pathOf } from '../base/programs.ts';
import { takeTurn } from '../base/tenant.ts';
import { sentence } from '../base/text.ts';
import { discard, scratchFolder, tempFolderEmptied, tempFolderFull } from '../clients/git/scratch.ts';
import { addressesAtStart } from './address-space.ts';
import type { Files } from './files.ts';

export type Program = 'helm' | 'kustomize';

const mostSeconds = 60;

/** The output is held here, and its values take several times as much. */
const outputBytesOf = ({ bytes }: Allowance): number => Math.min(64 * mebibyte, Math.floor(bytes / 12));

/** `transient`: the same call may work later. */
export function unavailable(cause: string, fix: string, transient = false): Refusal {
  return new Refusal({ reason: 'RenderUnavailable', cause: sentence(cause), fix }, transient ? { retryAt: 0 } : {});
}

/** The program ran, and refused its input. Unlike other failures, the same input will fail again. */
export class Rejected extends Refusal {
  constructor(
    program: Program,
    readonly said: string,
  ) {
    const fix = `Run ${program === 'helm' ? 'helm template' : 'kustomize build'} on it, and mend what that reports.`;
    super({ reason: 'RenderUnavailable', cause: sentence(`${program} says: ${said}`), fix });
  }
}

function find(program: Program): string {
  const path = pathOf(program);
  if (!path) throw new ProgramMissing(program, 'RenderUnavailable');
  return path;
}

/** A few files are written fastest at once. */
const filesAtOnce = 100;

async function layOut(root: string, files: Files): Promise<void> {
  try {
    const folders = new Set<string>();
    for (const [position, [path, content]] of [...files].entries()) {
      if (position % filesAtOnce === filesAtOnce - 1 || content.length > mebibyte) await takeTurn();
      if (!folders.has(dirname(path))) mkdirSync(join(root, dirname(path)), { recursive: true });
      folders.add(dirname(path));
      writeFileSync(join(root, path), content);
    }
  } catch (error) {
    // A chart may have a name that is too long, or a file and a folder of one name.
    const said = messageOf(error);
    throw tempFolderFull(said) ?? unavailable(`The files to render cannot be laid out: ${said}`, 'Mend that path.');
  }
}

/** Kustomize quotes literals, patches and whole objects, and a schema quotes a value. Any of them may be a secret. */
function withoutValues(program: Program, said: string): string {
  if (program === 'helm') return said.replace(/(at '[^']*': )'.*' (?=does not match|is not valid)/g, '$1the value ');
  const quotation = /(literal sources|env source files|patch from|patch:|in object|in config|builtin \w+ config:).*/s;
  return said.replace(quotation, '$1 …');
}

/** A template can print megabytes in an error. A line that is cut might show the start of a value, so it is left out. */
function wholeLines(said: string, most = 20_000): string {
  return said.length > most ? `${said.slice(0, Math.max(0, said.lastIndexOf('\n', most)))} …` : said;
}

const stopped = (program: Program, what: string, fix = 'Render less at once.'): Refusal =>
  unavailable(`${program} was stopped: it ${what}`, fix);

type Ending = Pick<ExecFileException, 'killed' | 'code'>;

const printedTooMuch = ({ code }: Ending): boolean => code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER';

/** Go's runtime says so in several ways, and not always: it may just crash. */
const lackedMemory = ({ code }: Ending, errors: string): boolean =>
  code !== 1 && /^(fatal error|runtime|SIGSEGV)\b/m.test(errors);

function failure(program: Program, error: Ending, errors: string, allowance: Allowance): Refusal {
  if (printedTooMuch(error)) return stopped(program, `printed more than ${inMebibytes(outputBytesOf(allowance))}`);
  if (error.killed) return stopped(program, `ran for more than ${mostSeconds}s`);
  if (typeof error.code !== 'number') return unavailable(`${program} did not run to its end`, 'Try again.', true);
  const said = errors.slice(Math.max(0, errors.search(/^Error: /m))).replace(/^Error: |Use --debug flag.*/g, '');
  return new Rejected(program, withoutValues(program, wholeLines(said.trim())).slice(0, 2000));
}

function environmentOf(root: string, { bytes, isFirstTry }: Allowance): NodeJS.ProcessEnv {
  // A short run gains little from collecting garbage. With little room, it is quicker to fail than to struggle.
  const collecting = isFirstTry ? { GOGC: '100' } : { GOGC: '400', GOMEMLIMIT: `${Math.floor(bytes * 0.6)}` };
  // With no PATH to speak of, kustomize finds neither git nor a plugin. Each thread takes memory and addresses.
  return {
    HOME: join(root, '.home'),
    PATH: join(root, '.home'),
    GOMAXPROCS: '2',
    MALLOC_ARENA_MAX: '1',
    ...collecting,
  };
}

async function execute(
  program: Program,
  command: readonly string[],
  root: string,
  allowance: Allowance,
): Promise<string | typeof outOfMemory> {
  const env = environmentOf(root, allowance);
  const atStart = sharesMemoryLimit() ? addressesAtStart(command[0] ?? '', env) : undefined;
  const { bytes } = allowance;
  const [path = '', ...args] = limitedTo({ bytes, addressBytes: atStart && atStart + bytes }, command);
  const limits = { timeout: mostSeconds * second, maxBuffer: outputBytesOf(allowance) };
  const options = { cwd: root, env, ...limits };
  return new Promise((resolve, reject) => {
    execFile(path, args, { ...options, killSignal: 'SIGKILL' }, (error, output, errors) => {
      if (!error) return resolve(output);
      const mayFitInMore = allowance.isFirstTry && (printedTooMuch(error) || (error.signal && !error.killed));
      if (mayFitInMore || lackedMemory(error, errors)) resolve(outOfMemory);
      else reject(failure(program, error, errors.replaceAll(`${root}/`, ''), allowance));
    }).stdin?.end();
  });
}

/** Runs a renderer in a folder that holds these files and no others, with none of this process's environment. */
export async function run(program: Program, args: readonly string[], files: Files): Promise<string> {
  const command = [find(program), ...args];
  const output = await withChildMemory(async (allowance) => {
    const root = scratchFolder();
    try {
      await layOut(root, files);
      // A renderer that lost its files has neither rendered nor rejected them.
      return await execute(program, command, root, allowance).finally(
        () => existsSync(root) || Promise.reject(tempFolderEmptied()),
      );
    } finally {
      await discard(root);
    }
  });
  if (output !== outOfMemory) return output;
  const fix =
    'Render less at once. Up to 1 GiB, the administrator can allow more with resources.limits.memory in the chart.';
  throw stopped(program, `needed more than ${inMebibytes(mostChildBytes())} of memory`, fix);
}
