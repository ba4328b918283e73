import { type PassOptions, runOnePass } from '../../compat/image-updater/one-pass.ts';
import type { OutputOptions } from '../define.ts';
import { passDocument, passLines } from '../views/one-pass.ts';
import { printResult } from '../views/print.ts';

const troubles = ['Blocked', 'Failed', 'Unconfirmed', 'Progressing'];

/** `controller --compat image-updater` with `--dry-run` or `--once`. A dry run that prints its table has succeeded. */
export async function onePass(options: PassOptions, flags: OutputOptions): Promise<number> {
  const isDryRun = options.settings.mode === 'dry-run';
  const pass = await runOnePass(options);
  const document = passDocument(pass);
  printResult(flags, document, () => passLines(pass, isDryRun));
  const hasTrouble = pass.faults.length > 0 || document.items.some(({ outcome }) => troubles.includes(outcome));
  return Number(!isDryRun && hasTrouble);
}
