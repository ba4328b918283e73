import { invalidArgument } from '../../base/problem.ts';
import type { GitCredentials } from './types.ts';

/** Reads the keys that Argo CD, Flux and Kubernetes' own Secret types use. */
export function credentialsFromKeys(textOf: (key: string) => string | undefined, from: string): GitCredentials {
  // A Secret made from a file ends with the file's newline.
  const read = (...keys: string[]): string | undefined => keys.map((key) => textOf(key)?.trim()).find(Boolean);
  const [id, privateKey] = [read('githubAppID'), read('githubAppPrivateKey')];
  const installationId = read('githubAppInstallationID');
  if ((id || privateKey || installationId) && !(id && privateKey)) {
    throw invalidArgument(`${from} holds only part of a GitHub App.`, 'Give it githubAppID and githubAppPrivateKey.');
  }
  const apiUrl = read('githubAppEnterpriseBaseUrl', 'githubAppBaseURL');
  return {
    username: read('username'),
    password: read('password'),
    bearerToken: read('bearerToken'),
    token: read('token'),
    githubApp: id && privateKey ? { id, installationId, privateKey, apiUrl } : undefined,
    sshPrivateKey: read('sshPrivateKey', 'ssh-privatekey', 'identity'),
    knownHosts: read('knownHosts', 'known_hosts'),
    ca: read('ca.crt', 'caFile'),
    tlsClientCert: read('tlsClientCertData', 'tls.crt'),
    tlsClientKey: read('tlsClientCertKey', 'tls.key'),
  };
}
