import { invalidArgument } from '../../base/problem.ts';
import { secretValue } from '../../clients/kube/secrets.ts';
import type { Secret } from '../../model/api/objects.ts';
import type { Receiver, WebhookSettings } from '../../model/api/registry-config.ts';
import { webhookSenders } from './options.ts';
import { readChoice, readSetting, type SettingSources } from './settings.ts';

function wholeNumber(given: SettingSources, flag: string): number | undefined {
  const text = readSetting(given, flag);
  if (text === undefined || /^[0-9]+$/.test(text)) return text === undefined ? undefined : Number(text);
  throw invalidArgument(`The setting ${flag} is "${text}".`, 'Write a whole number.');
}

/** `stored` is the Secret `argocd-image-updater-secret`, whose keys count where no flag or variable is set. */
export function webhookSettings(given: SettingSources, stored: Secret | undefined): WebhookSettings {
  const read = (flag: string): string | undefined => readSetting(given, flag);
  const receivers = Object.entries(webhookSenders).flatMap(([name, type]): Receiver[] => {
    const secret = read(`${name}-webhook-secret`) ?? (stored && secretValue(stored, `webhook.${name}-secret`)?.trim());
    if (secret) return [{ type, secret }];
    return read('webhook-require-secret') === 'false' ? [{ type, unauthenticated: true }] : [];
  });
  const tlsVersion = (flag: string): '1.2' | '1.3' => readChoice(given, flag, ['1.2', '1.3']) ?? '1.3';
  const tls = read('disable-tls') !== 'true' && {
    ...{ certFile: '/app/config/tls/tls.crt', keyFile: '/app/config/tls/tls.key', selfSigned: true },
    minVersion: tlsVersion('tlsminversion'),
    maxVersion: tlsVersion('tlsmaxversion'),
    ciphers: read('tlsciphers')?.split(':'),
  };
  return {
    address: `:${wholeNumber(given, 'webhook-port') ?? 8082}`,
    pushesPerHour: wholeNumber(given, 'webhook-ratelimit-allowed') || undefined,
    ...tls,
    receivers,
  };
}
