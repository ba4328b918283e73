import type { TlsSettings } from '../http/client.ts';
import type { KubeLogin } from './login.ts';

/** All that is needed to talk to one API server. */
export interface Connection {
  server: string;
  /** The namespace to use when none is given. */
  namespace: string;
  /** Whether this process is a pod of that cluster. */
  inCluster: boolean;
  tls: TlsSettings;
  proxy?: string;
  login: KubeLogin;
}
