import { DefaultAzureCredential, WorkloadIdentityCredential } from '@azure/identity';
import { hour, second } from '../../../base/duration.ts';
import { parseJson, valueAt } from '../../../base/json.ts';
import type { RegistryAccess } from '../login.ts';
import type { IssuedCredential } from './renewing.ts';

const scope = 'https://containerregistry.azure.net/.default';
const tokenUser = '00000000-0000-0000-0000-000000000000';

function expiryOf(jwt: string): number {
  const claims = parseJson(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString());
  return Number(valueAt(claims, ['exp'])) * second || Date.now() + 3 * hour;
}

/** Trades an Entra token for the registry's own refresh token. */
export async function azureLogin(registry: string, access: RegistryAccess | undefined): Promise<IssuedCredential> {
  const { AZURE_FEDERATED_TOKEN_FILE, AZURE_TENANT_ID: tenant } = process.env;
  // A pod that was given an identity must not fall back on its node's.
  const identity = AZURE_FEDERATED_TOKEN_FILE
    ? new WorkloadIdentityCredential({ disableInstanceDiscovery: true })
    : new DefaultAzureCredential();
  const { token } = await identity.getToken(scope);
  const form = { grant_type: 'access_token', service: registry, access_token: token, ...(tenant && { tenant }) };
  const answer = await access?.post('/oauth2/exchange', form);
  const password = valueAt(answer?.reply, ['refresh_token']);
  if (typeof password !== 'string') throw new Error(`${registry} answered ${answer?.status} to the token exchange`);
  return { credential: { username: tokenUser, password }, expiresAt: expiryOf(password) };
}
