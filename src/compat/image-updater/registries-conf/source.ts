import { invalidArgument, Refusal } from '../../../base/problem.ts';
import type { Credentials } from '../../../model/api/credentials.ts';
import type { AdminCredential } from '../../../model/api/registry-config.ts';

export type CredentialSource = Pick<AdminCredential, 'secretRef' | 'env' | 'script'>;

const forms = 'secret:NAMESPACE/NAME#KEY, pullsecret:NAMESPACE/NAME, env:VARIABLE or ext:/PATH';

/** Reads one of Image Updater's four credential sources. The text is never quoted back: it may be a password. */
export function parseCredentialSource(text: string): CredentialSource {
  const [, type = '', value = ''] = /^(?:[^=:]*=)?([a-z]+):([^:]+)$/i.exec(text.trim()) ?? [];
  const [, namespace, name, key] = /^([^/#]+)\/([^/#]+)(?:#(.+))?$/.exec(value) ?? [];
  const kind = type.toLowerCase();
  if (kind === 'secret' && namespace && name && key) return { secretRef: { namespace, name, key } };
  if (kind === 'pullsecret' && namespace && name && !key) return { secretRef: { namespace, name } };
  if (kind === 'env') return { env: value };
  if (kind === 'ext' && value.startsWith('/')) return { script: value };
  throw invalidArgument('The credential source is in none of the four forms.', `Write ${forms}.`);
}

/** A `pull-secret` annotation, as the `credentials` of a rollout in that namespace. */
export function credentialsFromSource(text: string, namespace: string): Credentials {
  const { secretRef, ...others } = parseCredentialSource(text);
  if (!secretRef) return others;
  const { namespace: home, ...named } = secretRef;
  if (home === namespace) return { secretRef: named };
  const cause = `The pull-secret setting names Secret ${home}/${named.name}, outside namespace ${namespace}.`;
  const fix = `Copy the Secret to ${namespace}, or name it in registries.conf, which only the administrator writes.`;
  throw new Refusal({ reason: 'Forbidden', cause, fix });
}
