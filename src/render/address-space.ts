import { execFile } from 'node:child_process';
import { limitedTo } from '../base/child-memory.ts';
import { getOrCreate } from '../base/collections.ts';
import { minute } from '../base/duration.ts';
import { mebibyte } from '../base/memory.ts';

/**
 * Go reserves addresses first and maps them later, so Linux lets one allocation of any size past a limit on data. A
 * limit on addresses stops it, but must leave room for the gigabyte or so that a Go program reserves at its start.
 */

const step = 32 * mebibyte;
const mostSteps = 128;

function startsWithin(path: string, addressBytes: number, env: NodeJS.ProcessEnv): Promise<boolean> {
  const [command = '', ...args] = limitedTo({ addressBytes }, [path, 'version']);
  return new Promise((resolve) => {
    execFile(command, args, { env, timeout: minute, killSignal: 'SIGKILL' }, (error) => resolve(!error)).stdin?.end();
  });
}

async function measure(path: string, env: NodeJS.ProcessEnv): Promise<number | undefined> {
  let [tooFew, enough] = [0, mostSteps];
  while (enough - tooFew > 1) {
    const steps = (tooFew + enough) / 2;
    if (await startsWithin(path, steps * step, env)) enough = steps;
    else tooFew = steps;
  }
  return enough < mostSteps ? enough * step : undefined;
}

const measured = new Map<string, Promise<number | undefined>>();

/** What a renderer needs to start, which depends on its build and the processor. Nothing if that cannot be found. */
export function addressesAtStart(path: string, env: NodeJS.ProcessEnv): Promise<number | undefined> {
  return getOrCreate(measured, path, () => measure(path, env));
}
