import { minute } from '../../base/duration.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import { expiringLogin } from '../http/expiring-login.ts';
import type { KubeLogin } from '../kube/login.ts';
import { askCloud } from '../registry/logins/clouds.ts';
import type { ArgoSecret } from './installation.ts';
import type { CloudAuth } from './login-programs.ts';

export interface Borrower {
  /** The administrator chose where the token goes. */
  isAdministrators?: boolean;
  isPerson?: boolean;
}

const clouds = {
  google: {
    name: 'Google',
    ownFix: 'Log in: gcloud auth application-default login',
    podFix: "Give Landfall's ServiceAccount a Google identity that may read that cluster.",
  },
  azure: {
    name: 'Azure',
    ownFix: 'Log in: az login',
    podFix: "Give Landfall's ServiceAccount an Azure workload identity that may read that cluster.",
  },
};

/** Without it, GKE knows a service account by its number, and bindings name it by its address. */
const emailScope = 'https://www.googleapis.com/auth/userinfo.email';

async function issue(auth: CloudAuth, isPerson: boolean): Promise<{ token: string; expiresAt: number }> {
  if (auth.cloud === 'azure') {
    const { token, expiresOnTimestamp } = await (await import('./azure-token.ts')).azureToken(auth, isPerson);
    return { token, expiresAt: expiresOnTimestamp };
  }
  const { credential, expiresAt = 0 } = await (await import('../registry/logins/google.ts')).googleLogin([emailScope]);
  return { token: credential?.password ?? '', expiresAt };
}

/** The process's own token opens more than one cluster, so it goes only to a server that the administrator chose. */
export function requireChosenServer(cloud: string, secret: ArgoSecret, { isAdministrators, isPerson }: Borrower): void {
  const { server = '' } = secret.fields;
  if (!isAdministrators) {
    const cause = `Cluster Secret ${secret.name} asks for ${isPerson ? 'your' : "Landfall's"} ${cloud} identity. It is a project's own, or outside Argo CD's namespace as Landfall is configured, so a tenant may have chosen its server.`;
    const fix = `If you trust that server, name it in Landfall's configuration: argocd: {destinations: [{cluster: ${JSON.stringify(server)}}]}`;
    throw new Refusal({ reason: 'Forbidden', cause, fix });
  }
  if (!/^https:/i.test(server)) {
    const cause = `Cluster Secret ${secret.name} would have a token from ${cloud} sent in plain HTTP.`;
    throw new Refusal({ reason: 'Forbidden', cause, fix: 'Give its server an https:// URL.' });
  }
}

export function cloudLogin(auth: CloudAuth, secret: ArgoSecret, borrower: Borrower): KubeLogin {
  const { isAdministrators, isPerson = false } = borrower;
  const { name, ownFix, podFix } = clouds[auth.cloud];
  const bringsLogin = auth.cloud === 'azure' && auth.method === 'spn' && Boolean(auth.clientSecret);
  requireChosenServer(name, secret, { isAdministrators: isAdministrators || bringsLogin, isPerson });
  return expiringLogin(async () => {
    const { token, expiresAt } = await askCloud(issue(auth, isPerson)).catch((error: unknown) => {
      const said =
        bringsLogin && auth.clientSecret ? messageOf(error).replaceAll(auth.clientSecret, '…') : messageOf(error);
      const cause = `There is no ${name} login for cluster Secret ${secret.name}: ${sentence(said)}`;
      const fix = bringsLogin ? "Check the Secret's service principal." : isPerson ? ownFix : podFix;
      throw new Refusal({ reason: 'ClusterUnreachable', cause, fix });
    });
    return { authorization: `Bearer ${token}`, expiresAt: expiresAt - minute };
  });
}
