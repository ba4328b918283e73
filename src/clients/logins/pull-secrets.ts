import { orRefusal, Refusal } from '../../base/problem.ts';
import type { PodSpec } from '../../model/api/objects.ts';
import { pullSecretNames } from '../../model/diagnose/workload.ts';
import { serviceAccounts } from '../kube/builtin.ts';
import type { Cluster } from '../kube/cluster.ts';
import { type KeyringEntry, secretEntries } from '../registry/keyring.ts';

export type PullIdentity = Pick<PodSpec, 'serviceAccountName' | 'imagePullSecrets'>;

/** The logins that a new pod would pull with. */
export interface PullSecrets {
  names: string[];
  entries: KeyringEntry[];
  /** Listed, and absent. */
  missing: string[];
  /** One of these fails every pull, whatever the others hold. */
  malformed: string[];
  /** Landfall may not read a Secret or the ServiceAccount, so the pods may have more than this. */
  incomplete: boolean;
}

export async function accountSecretNames(
  cluster: Cluster,
  namespace: string,
  name = 'default',
): Promise<string[] | Refusal> {
  const account = await orRefusal(cluster.read.get(serviceAccounts, { namespace, name }));
  return account instanceof Refusal ? account : pullSecretNames(account ?? {});
}

export async function readPullSecrets(
  cluster: Cluster,
  namespace: string,
  identity: PullIdentity,
  freshness: 'cached' | 'fresh',
): Promise<PullSecrets> {
  const own = pullSecretNames(identity);
  // The lists are never merged: one secret in a template hides all of the account's.
  const names = own.length > 0 ? own : await accountSecretNames(cluster, namespace, identity.serviceAccountName);
  const found: PullSecrets = { names: [], entries: [], missing: [], malformed: [], incomplete: false };
  if (names instanceof Refusal) return { ...found, incomplete: true };
  for (const name of names) {
    const secret = await orRefusal(cluster.secrets.get({ namespace, name }, freshness));
    if (secret instanceof Refusal) found.incomplete = true;
    else if (!secret) found.missing.push(name);
    else if (!secretEntries(secret)) found.malformed.push(name);
    else found.entries.push(...(secretEntries(secret) ?? []));
  }
  return { ...found, names };
}
