import { readFile } from 'node:fs/promises';
import { uniqueBy } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import { type SecretReader, secretValue } from '../../clients/kube/secrets.ts';
import type { AdminNotifier, Notifier } from '../../model/api/notify.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import * as kubectl from '../../model/commands/kubectl.ts';

/** One receiver of one rollout's notices. */
export interface Channel {
  type: Notifier['type'];
  /** Fit for a log or an Event, which its URL never is. */
  label: string;
  /** The administrator's URL may be any; a tenant's is guarded. */
  trusted: boolean;
  /** Read for each try, so that a rotated Secret takes effect. */
  read(key: 'url' | 'secret'): Promise<string | undefined>;
}

export function notSent(cause: string, fix: string, retryAt?: number): Refusal {
  return new Refusal({ reason: 'NotificationFailed', cause, fix }, { retryAt });
}

function tenantChannel({ type, secretRef: { name } }: Notifier, namespace: string, secrets: SecretReader): Channel {
  return {
    type,
    label: `${type} (Secret ${name})`,
    trusted: false,
    async read(key) {
      const secret = await secrets.get({ namespace, name }, 'fresh');
      if (secret) return secretValue(secret, key);
      const keys = { url: 'URL', ...(type === 'Webhook' && { secret: 'SECRET' }) };
      // It may be applied a moment after the rollout.
      throw notSent('The Secret does not exist.', kubectl.createSecret(namespace, name, keys), 0);
    },
  };
}

export function adminChannel({ type, name, urlFile, secretFile }: AdminNotifier): Channel {
  return {
    type,
    label: `${type} (notifier ${name})`,
    trusted: true,
    async read(key) {
      const file = key === 'url' ? urlFile : secretFile;
      return file ? readFile(file, 'utf8').catch(() => undefined) : undefined;
    },
  };
}

/** Those who want to hear that this rollout has reached that phase. */
export function channelsFor(
  { metadata: { namespace = '' }, spec }: ImageRollout,
  phase: string,
  admin: readonly AdminNotifier[],
  secrets: SecretReader,
): Channel[] {
  const wants = ({ phases }: Pick<Notifier, 'phases'>): boolean => phases?.some((one) => one === phase) ?? true;
  const channels = [
    ...(spec.notify ?? []).filter(wants).map((notifier) => tenantChannel(notifier, namespace, secrets)),
    ...admin
      .filter((notifier) => wants(notifier) && (notifier.namespaces?.includes(namespace) ?? true))
      .map(adminChannel),
  ];
  return uniqueBy(channels, ({ label }) => label);
}
