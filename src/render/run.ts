import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { unique } from '../base/collections.ts';
import { second } from '../base/duration.ts';
import { messageOf, Refusal } from '../base/problem.ts';
import { sentence } from '../base/text.ts';
import { discard, scratchFolder, tempFolderEmptied, tempFolderFull } from '../clients/git/scratch.ts';
import type { Files } from './files.ts';

export type Program = 'helm' | 'kustomize';

const limits = { seconds: 60, memoryKiB: 2 ** 20, outputBytes: 64 * 2 ** 20 };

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

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

const isWindows = process.platform === 'win32';

function find(program: Program): string {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const path = folders.map((folder) => join(folder, isWindows ? `${program}.exe` : program)).find(isProgram);
  if (!path) throw unavailable(`${program} is not on PATH`, `Install ${program}.`);
  return path;
}

function layOut(root: string, files: Files): void {
  try {
    for (const folder of unique([...files.keys()].map(dirname))) mkdirSync(join(root, folder), { recursive: true });
    for (const [path, content] of files) writeFileSync(join(root, path), content);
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

function failure(program: Program, error: { killed?: boolean; code?: unknown }, errors: string): Refusal {
  const beyond = (what: string): Refusal => unavailable(`${program} was stopped: it ${what}`, 'Render less at once.');
  if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return beyond('printed more than 64 MiB');
  if (error.killed) return beyond(`ran for more than ${limits.seconds}s`);
  if (/^fatal error: .*(out of memory|cannot allocate)/m.test(errors)) return beyond('needed more than 1 GiB');
  if (typeof error.code !== 'number') return unavailable(`${program} did not run to its end`, 'Try again.', true);
  const said = errors.slice(Math.max(0, errors.search(/^Error: /m))).replace(/^Error: |Use --debug flag.*/g, '');
  return new Rejected(program, withoutValues(program, said.trim()).slice(0, 2000));
}

function execute(program: Program, path: string, args: readonly string[], root: string): Promise<string> {
  // Node cannot limit a child's memory, and a shell can. The arguments never pass through its parser.
  const limited = ['/bin/sh', '-c', `ulimit -d ${limits.memoryKiB} 2>/dev/null; exec "$@"`, 'sh'];
  const [command = path, ...rest] = [...(isWindows ? [] : limited), path, ...args];
  // With no PATH to speak of, kustomize finds neither git nor a plugin. A short run gains little from collecting garbage.
  const env = { HOME: join(root, '.home'), PATH: join(root, '.home'), GOGC: '400', GOMEMLIMIT: '512MiB' };
  const options = { cwd: root, env, timeout: limits.seconds * second, maxBuffer: limits.outputBytes };
  return new Promise((resolve, reject) => {
    execFile(command, rest, { ...options, killSignal: 'SIGKILL' }, (error, output, errors) => {
      if (error) reject(failure(program, error, errors.replaceAll(`${root}/`, '')));
      else resolve(output);
    }).stdin?.end();
  });
}

/** Runs a renderer in a folder that holds these files and no others, with none of this process's environment. */
export async function run(program: Program, args: readonly string[], files: Files): Promise<string> {
  const path = find(program);
  const root = scratchFolder();
  try {
    layOut(root, files);
    // A renderer that lost its files has neither rendered nor rejected them.
    return await execute(program, path, args, root).finally(
      () => existsSync(root) || Promise.reject(tempFolderEmptied()),
    );
  } finally {
    await discard(root);
  }
}
