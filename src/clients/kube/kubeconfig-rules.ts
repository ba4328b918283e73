import type { Refusal } from '../../base/problem.ts';
import type { Choice } from './kubeconfig-choice.ts';
import { type ClusterEntry, quotedName, type UserEntry, unusable } from './kubeconfig-file.ts';

type Fault = [has: string, fix: string];

const keepOne = 'Keep one of them.';
export const nameUserToActAs = 'Pass --as USER, or set as.';

function twice<Field extends string>(
  entry: { [K in Field | `${Field}-data`]?: string },
  field: Field,
): Fault | undefined {
  return entry[field] && entry[`${field}-data`] ? [`both ${field} and ${field}-data`, keepOne] : undefined;
}

function clusterFault(cluster: ClusterEntry): Fault | undefined {
  const proxy = cluster['proxy-url'];
  if (proxy && !(/^(https?|socks5):\/\//i.test(proxy) && URL.canParse(proxy)))
    return ['a proxy-url that is no URL of a proxy', 'Start it with http://, https:// or socks5://.'];
  if (
    cluster['insecure-skip-tls-verify'] &&
    (cluster['certificate-authority'] || cluster['certificate-authority-data'])
  )
    return ['both a CA and insecure-skip-tls-verify', keepOne];
  return twice(cluster, 'certificate-authority');
}

function certificateFault(user: UserEntry): Fault | undefined {
  if (!user['client-certificate'] && !user['client-certificate-data']) return undefined;
  if (!user['client-key'] && !user['client-key-data'])
    return ['a client certificate, and no client-key', 'Add client-key or client-key-data.'];
  return twice(user, 'client-certificate') ?? twice(user, 'client-key');
}

function execFault({ exec, 'auth-provider': provider }: UserEntry): Fault | undefined {
  if (!exec) return undefined;
  if (provider) return ['both exec and auth-provider', keepOne];
  if (!exec.command) return ['an exec with no command', 'Name the login plugin in exec.command.'];
  const version = /^client\.authentication\.k8s\.io\/(v1|v1beta1)$/.exec(exec.apiVersion ?? '')?.[1];
  if (!version) {
    const fix = 'Update the plugin, and set exec.apiVersion to client.authentication.k8s.io/v1beta1.';
    return ['an exec whose apiVersion is neither v1 nor v1beta1', fix];
  }
  const mode = exec.interactiveMode ?? (version === 'v1' ? '' : 'IfAvailable');
  if (['Never', 'IfAvailable', 'Always'].includes(mode)) return undefined;
  return ['an exec with no valid interactiveMode', 'Set exec.interactiveMode to IfAvailable, Never or Always.'];
}

function userFault(user: UserEntry): Fault | undefined {
  if (user.token && (user.username || user.password)) return ['both token and username or password', keepOne];
  if (!user.as && (user['as-uid'] || user['as-groups'] || user['as-user-extra']))
    return ['groups, a UID or extras to act with, and no user to act as', nameUserToActAs];
  const identity = [user.token, user.as, user['as-uid'], user['as-groups'], Object.values(user['as-user-extra'] ?? {})];
  if (identity.flat(2).some((text) => text && /\p{Cc}/u.test(text)))
    return ['a line break or another control character in its token, or in whom it acts as', 'Remove it.'];
  return certificateFault(user) ?? execFault(user);
}

export function entryFault(kind: 'Cluster' | 'User', { name, file }: UserEntry, [has, fix]: Fault): Refusal {
  return unusable(`${file ? `${kind} ${quotedName(name)} in ${file}` : `The ${kind.toLowerCase()}`} has ${has}.`, fix);
}

/** Refuses what kubectl refuses. Each of these leaves it open who logs in, or whom to trust. */
export function checkChoice({ cluster, user }: Choice): void {
  const [ofCluster, ofUser] = [clusterFault(cluster), userFault(user)];
  if (ofCluster) throw entryFault('Cluster', cluster, ofCluster);
  if (ofUser) throw entryFault('User', user, ofUser);
}
