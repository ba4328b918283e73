import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildExecutable } from '../scripts/executable/build.ts';
import { cli, reportRatio, secondsFor, sideBySide } from './support/measure.ts';

const millisecondsOf = async ([program = '', ...args]: string[]): Promise<number> =>
  1000 * (await secondsFor(async () => execFileSync(program, args, { stdio: 'ignore' })));

/** The single executable's start beside the package's, on one Node. `crds` loads much of the code, and `--help` little. */
export async function run(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'landfall-bench-'));
  try {
    const executable = await buildExecutable(folder);
    for (const command of ['--help', 'crds']) {
      const { single, packaged } = await sideBySide(41, {
        single: () => millisecondsOf([executable, command]),
        packaged: () => millisecondsOf([...cli, command]),
      });
      reportRatio(`The executable's ${command} against the package's`, single, packaged, 'ms', 1.2);
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
