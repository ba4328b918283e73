/** kubectl's flags that say which cluster to reach, and as whom. */
export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  cluster?: string;
  user?: string;
  server?: string;
  tlsServerName?: string;
  certificateAuthority?: string;
  insecureSkipTlsVerify?: boolean;
  disableCompression?: boolean;
  requestTimeout?: string;
  token?: string;
  username?: string;
  password?: string;
  clientCertificate?: string;
  clientKey?: string;
  as?: string;
  asUid?: string;
  asGroup?: string[];
}

/** Those that scripts pass to kubectl. The help names them in one line, and not one by one. */
export const kubectlFlags = [
  '--as <user>',
  '--as-group <group>',
  '--as-uid <uid>',
  '--cluster <name>',
  '--user <name>',
  '-s, --server <url>',
  '--tls-server-name <name>',
  '--certificate-authority <file>',
  '--insecure-skip-tls-verify',
  '--disable-compression',
  '--request-timeout <duration>',
  '--token <token>',
  '--username <name>',
  '--password <password>',
  '--client-certificate <file>',
  '--client-key <file>',
];
