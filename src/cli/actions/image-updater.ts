import { Refusal } from '../../base/problem.ts';
import { configMaps } from '../../clients/kube/builtin.ts';
import { pauseName } from '../../clients/kube/switches.ts';
import { type PassOptions, runOnePass } from '../../compat/image-updater/one-pass.ts';
import { passDocument, passLines } from '../views/one-pass.ts';
import { printJson, printLines } from '../views/print.ts';

export { adaptToImageUpdater } from '../../compat/image-updater/start-up.ts';

const troubles = ['Blocked', 'Failed', 'Unconfirmed', 'Progressing'];

/** `controller --compat image-updater` with `--dry-run` or `--once`. A dry run that prints its table has succeeded. */
export async function onePass(
  options: PassOptions,
  flags: { output?: string; leaseNamespace?: string; namespace?: string },
): Promise<number> {
  const { api, settings } = options;
  const isDryRun = settings.mode === 'dry-run';
  const home = flags.leaseNamespace ?? flags.namespace ?? api.connection.namespace;
  if (!isDryRun && (await api.get(configMaps, { namespace: home, name: pauseName }))) {
    const fix = `When they may go on: landfall resume --all -n ${home}`;
    throw new Refusal({ reason: 'Paused', cause: 'All rollouts are paused.', fix });
  }
  const pass = await runOnePass(options);
  const document = passDocument(pass);
  if (flags.output === 'json') printJson(document);
  else printLines(passLines(pass, isDryRun));
  const hasTrouble = pass.faults.length > 0 || document.items.some(({ outcome }) => troubles.includes(outcome));
  return Number(!isDryRun && hasTrouble);
}
