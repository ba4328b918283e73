#!/usr/bin/env node
const args = process.argv.slice(2);
// kubectl completes a plugin by running the program of this name.
if (/kubectl_complete-landfall(\.exe)?$/i.test(process.argv[1] ?? '')) args.unshift('__complete');

async function main(): Promise<number> {
  if (args[0] === '__complete') return (await import('./completion/complete.ts')).complete(args.slice(1));
  return (await import('./program.ts')).run(args);
}

/** Work that is left hanging is no success. The code is Node's own for a top-level await, which the executable lacks. */
const exitUnfinished = (): never => process.exit(13);

/** It does not wait for idle connections. */
function exitWhenFlushed(code: number): void {
  process.off('beforeExit', exitUnfinished);
  process.stdout.write('', () => process.stderr.write('', () => process.exit(code)));
}

// A reader such as `head` may leave early.
process.stdout.on('error', () => undefined);
process.on('beforeExit', exitUnfinished);
void main().then(exitWhenFlushed);
