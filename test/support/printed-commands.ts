import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { realTest, test } from './cluster.ts';
import { startInShell } from './paste.ts';

/** One word that would make the file `ran`, if a shell read it unquoted. */
export const hostile = "a'b$(touch ran)`touch ran`; touch ran";

/**
 * Gives each function of a module of commands a test. Its `run` builds the command from arguments, runs it in a shell,
 * and gives what it printed. `run.with` first takes the text to add, the environment or the exit code to expect.
 */
export function testEachCommand(commands, trials: Record<string, (site, run) => Promise<void>>) {
  test('each command has a trial', () => {
    expect(Object.keys(trials).sort()).toEqual(Object.keys(commands).sort());
  });

  realTest.for(Object.keys(trials))('%s does what it says, in a shell', async (name, { site }) => {
    let runs = 0;
    const start = (args, { before = '', after = '', env = {} } = {}) => {
      runs++;
      return startInShell(site, `${before}${commands[name](...args)}${after}`, env);
    };
    const runWith =
      ({ code = 0, ...options } = {}) =>
      async (...args) => {
        const ended = await start(args, options).done;
        expect(ended.code, ended.text).toBe(code);
        return ended.text;
      };
    await trials[name](site, Object.assign(runWith(), { with: runWith, start }));
    expect([runs > 0, existsSync(join(site.folder, 'ran'))]).toEqual([true, false]);
  });
}
