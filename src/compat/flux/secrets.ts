import { invalidArgument, Refusal } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { secretValue } from '../../clients/kube/secrets.ts';
import { keyOf, type Secret } from '../../model/api/objects.ts';

/** `field` is what names it, such as `spec.secretRef`. One that has just been made counts at once. */
export async function requireSecret(
  { secrets }: Cluster,
  named: { namespace: string | undefined; name: string },
  field: string,
  freshness: 'cached' | 'fresh' = 'fresh',
): Promise<Secret> {
  const secret = (await secrets.get(named, freshness)) ?? (await secrets.get(named, 'fresh'));
  if (secret) return secret;
  const cause = `Secret ${keyOf(named)}, which ${field} names, does not exist.`;
  throw new Refusal({ reason: 'InvalidSetting', cause, fix: 'Create it, or correct the name.' });
}

/** The URL in a Secret of `proxySecretRef`, with its login. */
export function proxyIn(secret: Secret): string {
  const [address = '', username, password] = ['address', 'username', 'password'].map((key) =>
    secretValue(secret, key)?.trim(),
  );
  if (!URL.canParse(address) || !new URL(address).host)
    throw invalidArgument(
      `Secret ${keyOf(secret.metadata)} has no URL under address.`,
      'Give it one, such as http://proxy:3128.',
    );
  const url = new URL(address);
  if (username) [url.username, url.password] = [encodeURIComponent(username), encodeURIComponent(password ?? '')];
  return url.href;
}
