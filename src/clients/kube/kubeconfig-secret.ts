import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Secret } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { secretValue } from './secrets.ts';

export interface KubeconfigRef {
  namespace: string;
  name: string;
  /** The first that has a value counts. */
  keys: readonly [string, ...string[]];
  /** The field that names the Secret, and has a `key`. */
  field: string;
}

export function kubeconfigIn(secret: Secret | undefined, { keys }: KubeconfigRef): string | undefined {
  return secret && keys.map((key) => secretValue(secret, key)).find(Boolean);
}

export function whyNoKubeconfig(secret: Secret | undefined, ref: KubeconfigRef): Omit<Problem, 'reason'> {
  const { namespace, name, field } = ref;
  const [key] = ref.keys;
  const named = `${field} names Secret ${name}`;
  if (!secret) return { cause: `${named}, which does not exist.`, fix: kubectl.createFileSecret(namespace, name, key) };
  const others = Object.keys(secret.data ?? {}).filter((other) => secretValue(secret, other));
  const cause = `${named}, which has nothing under the key ${key}.`;
  const put = `kubeconfig under the key ${key} of Secret ${namespace}/${name}.`;
  if (others.length === 0) return { cause, fix: `Put the ${put}` };
  return { cause: `${cause} It has ${listed(others, 5)}.`, fix: `Name its key in ${field}.key, or put the ${put}` };
}
