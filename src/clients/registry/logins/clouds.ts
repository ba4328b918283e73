import { setTimeout as sleep } from 'node:timers/promises';
import { second } from '../../../base/duration.ts';
import { messageOf } from '../../../base/problem.ts';
import { oneLine } from '../../../base/text.ts';
import type { RegistryAccess } from '../login.ts';
import type { IssuedCredential } from './renewing.ts';

export type Cloud = 'aws' | 'azure' | 'google';

const ecrHost =
  /^[0-9]{12}\.dkr[.-]ecr(-fips)?\.([a-z0-9-]+)\.(?:amazonaws\.(?:com(?:\.cn)?|eu)|on\.(?:aws|amazonwebservices\.com\.cn)|sc2s\.sgov\.gov|c2s\.ic\.gov)$/;
const limitMs = 30 * second;

export function cloudOf(registry: string): Cloud | undefined {
  if (ecrHost.test(registry)) return 'aws';
  if (/^[a-z0-9.-]+\.azurecr\.(?:io|cn|us)$/.test(registry)) return 'azure';
  return /^(?:(?:[a-z]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev)$/.test(registry) ? 'google' : undefined;
}

/** Each SDK is loaded on first use, as it costs more than the rest of Landfall. */
async function issue(cloud: Cloud, registry: string, access: RegistryAccess | undefined): Promise<IssuedCredential> {
  if (cloud === 'google') return (await import('./google.ts')).googleLogin();
  if (cloud === 'azure') return (await import('./azure.ts')).azureLogin(registry, access);
  const [, fips, region = ''] = ecrHost.exec(registry) ?? [];
  return (await import('./aws.ts')).awsLogin(region, fips !== undefined);
}

export function issueInCloud(cloud: Cloud, registry: string, access?: RegistryAccess): Promise<IssuedCredential> {
  return askCloud(issue(cloud, registry, access));
}

/** Limits the wait for a cloud's SDK, and keeps tokens out of its errors. */
export async function askCloud<T>(work: Promise<T>): Promise<T> {
  const late = sleep(limitMs, undefined, { ref: false }).then(() => {
    throw new Error(`no answer for ${limitMs / second}s`);
  });
  return Promise.race([work, late]).catch((error: unknown) => {
    // A token service may quote the token that it turns down.
    const withoutTokens = messageOf(error).replace(/[\w+=-]{40,}[\w+/=.-]*|eyJ[\w.-]+/g, '…');
    throw new Error(oneLine(withoutTokens, 240).replace(/\.$/, ''));
  });
}
