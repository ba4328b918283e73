import { Refusal } from '../../base/problem.ts';
import type { ExpiringLogin } from '../http/expiring-login.ts';

export interface KubeCredential {
  authorization?: string;
  cert?: string;
  key?: string;
  expiresAt?: number;
}

export type KubeLogin = ExpiringLogin<KubeCredential>;

export function fixedLogin(credential: KubeCredential): KubeLogin {
  return { credential: async () => credential, drop: () => undefined };
}

export const logInAgain = 'Log in again, so that kubectl works with this context.';

export function loginFailed(cause: string, fix = logInAgain): Refusal {
  return new Refusal({ reason: 'ClusterUnreachable', cause, fix });
}

export const basicLogin = (username = '', password = ''): string =>
  `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
