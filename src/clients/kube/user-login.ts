import { minute } from '../../base/duration.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { expiringLogin } from '../http/expiring-login.ts';
import { execLogin, type PluginOptions } from './exec-plugin.ts';
import { type ClusterEntry, quotedName, type UserEntry } from './kubeconfig-file.ts';
import { entryFault } from './kubeconfig-rules.ts';
import { basicLogin, fixedLogin, type KubeCredential, type KubeLogin, loginFailed } from './login.ts';
import { certificateOf, readText } from './login-files.ts';

/** Node writes a header's characters as bytes, and the API server reads them as UTF-8. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

const escapedKey = (key: string): string =>
  asBytes(key).replace(/[^\w!#$&'*+.^`|~-]/g, (byte) => `%${Buffer.from(byte, 'latin1').toString('hex')}`);

export function impersonation(user: UserEntry): Record<string, string[]> {
  const extras = Object.entries(user['as-user-extra'] ?? {}).map(
    ([key, values]) => [`extra-${escapedKey(key)}`, values] as const,
  );
  const fields = { user: user.as, uid: user['as-uid'], group: user['as-groups'], ...Object.fromEntries(extras) };
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, values]) =>
      values ? [[`impersonate-${name}`, [values].flat().map(asBytes)]] : [],
    ),
  );
}

/** The file comes first, and the token stands in while it cannot be read. */
function tokenOf({ token, tokenFile }: UserEntry): string | undefined {
  if (!tokenFile) return token;
  const read = tried(() => readText(tokenFile, 'The token file').trim());
  if (read && !(read instanceof Refusal)) return read;
  if (token) return token;
  throw loginFailed(read instanceof Refusal ? read.problem.cause : `The token file ${tokenFile} is empty.`);
}

function storedCredential(user: UserEntry): KubeCredential {
  const token = tokenOf(user);
  const basic = user.username && basicLogin(user.username, user.password);
  return { ...certificateOf(user), authorization: token ? `Bearer ${asBytes(token)}` : basic };
}

const replacements = new Map([
  ['gcp', 'gke-gcloud-auth-plugin'],
  ['azure', 'kubelogin'],
]);

function providerLogin(user: UserEntry): KubeLogin {
  const name = user['auth-provider']?.name ?? '';
  if (name !== 'oidc') {
    const fix = `Log in with ${replacements.get(name) ?? 'a login plugin'}, as kubectl now does.`;
    throw entryFault('User', user, [`the auth-provider ${quotedName(name)}, which kubectl no longer has`, fix]);
  }
  let source: Promise<() => Promise<KubeCredential>> | undefined;
  return expiringLogin(async () => {
    source ??= import('./oidc.ts').then(({ oidcTokens }) => oidcTokens(user));
    return { ...certificateOf(user), ...(await (await source)()) };
  });
}

/** As in kubectl, what the kubeconfig holds itself comes before what a plugin or an issuer would give. */
export function loginOf(
  user: UserEntry,
  cluster: ClusterEntry,
  ca: string | undefined,
  options: PluginOptions,
): KubeLogin {
  const { exec, tokenFile } = user;
  const hasHeader = user.token || tokenFile || user.username;
  const hasCertificate = user['client-certificate'] || user['client-certificate-data'];
  if (user['auth-provider'] && !hasHeader) return providerLogin(user);
  if (exec?.command && !hasHeader && !hasCertificate) {
    const info = {
      server: cluster.server,
      'tls-server-name': cluster['tls-server-name'],
      'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
      'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
      'proxy-url': cluster['proxy-url'],
      'disable-compression': cluster['disable-compression'],
      config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
    };
    return execLogin({ ...exec, command: exec.command }, info, options);
  }
  if (!tokenFile && !user['client-certificate']) return fixedLogin(storedCredential(user));
  // The kubelet rotates a token's file, and cert-manager or Teleport a certificate's.
  return expiringLogin<KubeCredential>(async () => ({ ...storedCredential(user), expiresAt: Date.now() + minute }));
}
