import {
  type AccessToken,
  AzureAuthorityHosts,
  AzureCliCredential,
  ClientSecretCredential,
  ManagedIdentityCredential,
  WorkloadIdentityCredential,
} from '@azure/identity';
import type { AzureAuth } from './login-programs.ts';

const authorities = new Map<string | undefined, string>([
  ['azurechinacloud', AzureAuthorityHosts.AzureChina],
  ['azureusgovernment', AzureAuthorityHosts.AzureGovernment],
  ['azureusgovernmentcloud', AzureAuthorityHosts.AzureGovernment],
]);

/** Asks one kind of identity, and no chain of them: a pod that was given one must not fall back on its node's. */
export async function azureToken(auth: AzureAuth, isPerson: boolean): Promise<AccessToken> {
  const { AZURE_AUTHORITY_HOST, AZURE_CLIENT_ID, AZURE_FEDERATED_TOKEN_FILE, AZURE_TENANT_ID } = process.env;
  const { method, clientId, clientSecret, tenantId = AZURE_TENANT_ID } = auth;
  const scope = `${auth.serverId}/.default`;
  const authorityHost = AZURE_AUTHORITY_HOST ?? authorities.get(auth.environment?.toLowerCase());
  const options = { authorityHost, disableInstanceDiscovery: true };
  if (method === 'spn' && clientSecret)
    return new ClientSecretCredential(tenantId ?? '', clientId ?? '', clientSecret, options).getToken(scope);
  if (AZURE_FEDERATED_TOKEN_FILE) {
    const as = (client?: string): Promise<AccessToken> =>
      new WorkloadIdentityCredential({ ...options, tenantId, clientId: client }).getToken(scope);
    if (!clientId || !AZURE_CLIENT_ID || clientId === AZURE_CLIENT_ID) return as(clientId ?? AZURE_CLIENT_ID);
    // The Secret names Argo CD's identity, which need not trust Landfall's ServiceAccount.
    return as(clientId).catch(() => as(AZURE_CLIENT_ID));
  }
  if (isPerson) return new AzureCliCredential({ tenantId }).getToken(scope);
  if (method === 'msi') return new ManagedIdentityCredential({ clientId }).getToken(scope);
  throw new Error(`its method is ${method}, and Landfall's pod has no workload identity`);
}
