import { orLastingRefusal, orRefusal, type Problem, Refusal } from '../../base/problem.ts';
import type { PodSpec } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { pullSecretNames } from '../../model/diagnose/workload.ts';
import { serviceAccounts } from '../kube/builtin.ts';
import type { Cluster } from '../kube/cluster.ts';
import { isMalformedForKubelet, type KeyringEntry, secretEntries } from '../registry/keyring.ts';

export type PullIdentity = Pick<PodSpec, 'serviceAccountName' | 'imagePullSecrets'>;

/** The logins that a new pod would pull with. */
export interface PullSecrets {
  names: string[];
  entries: KeyringEntry[];
  /** Listed, and absent. */
  missing: string[];
  /** One of these fails every pull, whatever the others hold. */
  malformed: string[];
  /** Why a Secret or the ServiceAccount was not read. The pods may then have more than this. */
  incomplete?: Problem;
}

export async function accountSecretNames(
  cluster: Cluster,
  namespace: string,
  name = 'default',
  attempt = orRefusal,
): Promise<string[] | Refusal> {
  const account = await attempt(cluster.read.get(serviceAccounts, { namespace, name }));
  return account instanceof Refusal ? account : pullSecretNames(account ?? {});
}

export async function readPullSecrets(
  cluster: Cluster,
  namespace: string,
  identity: PullIdentity,
  freshness: 'cached' | 'fresh',
  attempt = orRefusal,
): Promise<PullSecrets> {
  const own = pullSecretNames(identity);
  // The lists are never merged: one secret in a template hides all of the account's.
  const names =
    own.length > 0 ? own : await accountSecretNames(cluster, namespace, identity.serviceAccountName, attempt);
  const found: PullSecrets = { names: [], entries: [], missing: [], malformed: [] };
  if (names instanceof Refusal) return { ...found, incomplete: names.problem };
  for (const name of names) {
    const secret = await attempt(cluster.secrets.get({ namespace, name }, freshness));
    if (secret instanceof Refusal) found.incomplete ??= secret.problem;
    else if (!secret) found.missing.push(name);
    else {
      if (isMalformedForKubelet(secret)) found.malformed.push(name);
      found.entries.push(...(secretEntries(secret) ?? []));
    }
  }
  return { ...found, names };
}

/** For a check. A fault that may pass is thrown, or it would count as a lack of rights. */
export function pullSecretsToJudge(cluster: Cluster, namespace: string, identity: PullIdentity): Promise<PullSecrets> {
  return readPullSecrets(cluster, namespace, identity, 'fresh', orLastingRefusal);
}

/** In place, as it may hold logins for other registries, and the image may need none. */
export function mendMalformed(namespace: string, name: string): string {
  const valid = 'a Docker config in which each auth is user:password in base64';
  return `Stop listing it, or mend it and keep its logins. Its data must decode to ${valid}: ${kubectl.edit(namespace, 'secret', name)}`;
}

/** The name for a Secret that a fix makes: one that is listed and absent, else one that is not taken. */
export function nameToCreate({ names, missing }: PullSecrets): string {
  const free = [...names, ''].map((_name, at) => (at === 0 ? 'registry-login' : `registry-login-${at + 1}`));
  return [...missing, ...free.filter((name) => !names.includes(name))][0] ?? '';
}
