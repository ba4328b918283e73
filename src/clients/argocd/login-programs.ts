/** The login programs of Google's and Azure's clusters, read as what they would do. None of them is run. */

export interface LoginProgram {
  command: string;
  args?: string[] | null;
  env?: Record<string, string> | null;
  apiVersion?: string;
}

export interface AzureAuth {
  cloud: 'azure';
  /** In kubelogin's words, such as `workloadidentity`, `spn` or `msi`. */
  method: string;
  /** The application that stands for the cluster. */
  serverId: string;
  clientId?: string;
  tenantId?: string;
  clientSecret?: string;
  /** Such as `AzureChinaCloud`. */
  environment?: string;
}

export type CloudAuth = { cloud: 'google' } | AzureAuth;

const aksServerId = '6dae42f8-4368-4678-94ff-3960e28e3630';

export function flagIn({ args }: LoginProgram, ...spellings: string[]): string | undefined {
  const words = (args ?? []).flatMap((word) => (word.startsWith('-') ? word.split(/=(.*)/s).slice(0, 2) : word));
  const position = words.findLastIndex((word) => spellings.includes(word));
  return position < 0 ? undefined : words[position + 1];
}

/** A variable beats a flag, as in kubelogin. Those that name a file or an address are left out: Landfall has its own. */
function azureAuth(program: LoginProgram, defaultMethod: string): AzureAuth {
  const env = program.env ?? {};
  const flag = (...spellings: string[]): string | undefined => flagIn(program, ...spellings);
  return {
    cloud: 'azure',
    method: env.AAD_LOGIN_METHOD || flag('--login', '-l') || defaultMethod,
    serverId: env.AAD_SERVER_APPLICATION_ID || flag('--server-id') || aksServerId,
    clientId: env.AZURE_CLIENT_ID || env.AAD_SERVICE_PRINCIPAL_CLIENT_ID || flag('--client-id'),
    tenantId: env.AZURE_TENANT_ID || flag('--tenant-id', '-t'),
    clientSecret: env.AZURE_CLIENT_SECRET || env.AAD_SERVICE_PRINCIPAL_CLIENT_SECRET || flag('--client-secret'),
    environment: env.AAD_ENVIRONMENT_NAME || flag('--environment', '-e'),
  };
}

export function cloudAuthOf(program: LoginProgram): CloudAuth | undefined {
  const name = program.command.split('/').at(-1);
  const line = `${name} ${program.args?.[0]}`;
  if (line === 'argocd-k8s-auth gcp' || name === 'gke-gcloud-auth-plugin') return { cloud: 'google' };
  if (line === 'argocd-k8s-auth azure') return azureAuth(program, 'workloadidentity');
  // Another program of that name, for OpenID Connect, has the same command and no such flag.
  return line === 'kubelogin get-token' && flagIn(program, '--server-id')
    ? azureAuth(program, 'devicecode')
    : undefined;
}
