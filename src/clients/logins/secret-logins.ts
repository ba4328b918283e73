import { messageOf } from '../../base/problem.ts';
import type { Config } from '../../model/api/config.ts';
import type { Secret } from '../../model/api/objects.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import { secretValue } from '../kube/secrets.ts';
import { loginsFor, secretEntries } from '../registry/keyring.ts';
import { fixedLogin, type Login, parseUserAndPassword } from '../registry/login.ts';
import { routeTo } from '../registry/route.ts';

/** The logins in a Secret that was named for looking up, or why it has none. */
export function secretLogins(
  secret: Secret | undefined,
  key: string | undefined,
  repository: Repository,
  { registries = [] }: Config,
): Login[] | string {
  if (!secret) return 'it does not exist';
  if (key !== undefined) {
    const value = secretValue(secret, key);
    try {
      return value === undefined
        ? `it has no key ${key}`
        : [fixedLogin(`Secret ${secret.metadata.name}`, parseUserAndPassword(value))];
    } catch (error) {
      return messageOf(error);
    }
  }
  // No kubelet reads this Secret, so its type does not matter, and it may be keyed by the address of the API.
  const isUntyped = secret.type !== 'kubernetes.io/dockerconfigjson' && secret.data?.['.dockerconfigjson'];
  const entries = secretEntries(isUntyped ? { ...secret, type: 'kubernetes.io/dockerconfigjson' } : secret);
  if (!entries) return 'it is malformed';
  const api = { ...repository, registry: new URL(routeTo(registries, repository).base).host };
  const logins = [...loginsFor(entries, repository), ...loginsFor(entries, api)];
  return logins.length > 0 ? logins : `it has no entry for ${repositoryName(repository)}`;
}
