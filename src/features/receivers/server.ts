import { existsSync, readFileSync } from 'node:fs';
import type { RequestListener, Server } from 'node:http';
import https from 'node:https';
import type { SecureContextOptions } from 'node:tls';
import { minute } from '../../base/duration.ts';
import type { Log } from '../../base/log.ts';
import { invalidArgument, messageOf } from '../../base/problem.ts';
import type { WebhookSettings } from '../../model/api/registry-config.ts';
import { maxConnections, publicServer, timeLimits } from '../../runtime/public-server.ts';
import { selfSigned } from './self-signed.ts';

/** OpenSSL's name for one of IANA's: `TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384` is `ECDHE-RSA-AES256-GCM-SHA384`. */
function opensslName(cipher: string): string {
  if (!cipher.includes('_WITH_')) return cipher;
  const bare = cipher.replace(/^TLS_(RSA_WITH_)?|WITH_|CBC_|(?<=POLY1305)_SHA256$/g, '');
  return bare.replace('AES_', 'AES').replaceAll('_', '-');
}

function tlsOptions(settings: WebhookSettings, identity: SecureContextOptions): SecureContextOptions {
  const { minVersion = '1.2', maxVersion = '1.3', ciphers } = settings;
  if (minVersion > maxVersion) throw new Error('minVersion is above maxVersion');
  const suites = ciphers?.map(opensslName).join(':') || undefined;
  return { ...identity, minVersion: `TLSv${minVersion}`, maxVersion: `TLSv${maxVersion}`, ciphers: suites };
}

function secureServer(settings: WebhookSettings, handle: RequestListener, log: Log): Server {
  const { certFile = '', keyFile = certFile } = settings;
  const fallback = settings.selfSigned && selfSigned();
  const inFiles = (): SecureContextOptions => ({ cert: readFileSync(certFile), key: readFileSync(keyFile) });
  const read = (): SecureContextOptions =>
    tlsOptions(settings, fallback && !existsSync(certFile) ? fallback : inFiles());
  const server = https.createServer({ ...timeLimits, handshakeTimeout: timeLimits.headersTimeout, ...read() }, handle);
  const renewal = setInterval(() => {
    try {
      server.setSecureContext(read());
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'webhook certificate not renewed');
    }
  }, minute).unref();
  return server.on('close', () => clearInterval(renewal));
}

export const usesTls = (settings: WebhookSettings): boolean => Boolean(settings.certFile || settings.selfSigned);

export function webhookServer(settings: WebhookSettings, handle: RequestListener, log: Log): Server {
  try {
    if (!usesTls(settings)) return publicServer(handle);
    return Object.assign(secureServer(settings, handle, log), { maxConnections });
  } catch (error) {
    const fix = 'Check certFile, keyFile, the versions and the ciphers under webhooks.';
    throw invalidArgument(`Webhooks cannot be served over TLS: ${messageOf(error)}.`, fix);
  }
}
