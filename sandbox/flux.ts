import { join } from 'node:path';
import { freePort } from './exec.ts';

const flags = ['--watch-all-namespaces=false', '--metrics-addr=0', '--health-addr=0'];

/** The command lines of Flux's three controllers. They watch only `RUNTIME_NAMESPACE`, and listen on loopback. */
export async function fluxCommands(programs: string, storagePath: string): Promise<[string, ...string[]][]> {
  const address = `127.0.0.1:${await freePort()}`;
  const storage = [`--storage-path=${storagePath}`, `--storage-addr=${address}`, `--storage-adv-addr=${address}`];
  return [
    [join(programs, 'source-controller'), ...flags, ...storage],
    [join(programs, 'kustomize-controller'), ...flags, '--no-remote-bases'],
    // Or a revert would wait out the five minutes that Helm gives the failing pods.
    [join(programs, 'helm-controller'), ...flags, '--feature-gates=CancelHealthCheckOnNewRevision=true'],
  ];
}

/** Those of its two image controllers. */
export function fluxImageCommands(programs: string, storagePath: string): [string, ...string[]][] {
  return [
    [join(programs, 'image-reflector-controller'), ...flags, `--storage-path=${storagePath}`],
    [join(programs, 'image-automation-controller'), ...flags],
  ];
}
