import type { Shared } from '../../base/shared.ts';
import type { Tree } from '../../model/edit/tree.ts';
import type { AddressGuard } from '../http/address.ts';
import type { ServerTls } from '../http/tls.ts';

/** Who asks. `Services` fits. */
export interface GitUser {
  /** A person's git runs with their own configuration and logins. The controller's has only what it is given. */
  actor: 'person' | 'controller';
  guard?: AddressGuard;
  shared: Shared<unknown>;
}

export interface GitHubApp {
  id: string;
  /** Default: the installation that covers the repository. */
  installationId?: string;
  privateKey: string;
  /** For GitHub Enterprise Server. Default: found from the repository's host. */
  apiUrl?: string;
}

/** Contents, never paths. */
export interface GitCredentials extends ServerTls {
  username?: string;
  password?: string;
  bearerToken?: string;
  /** For the forge's API, and for HTTPS where there is no other login. */
  token?: string;
  githubApp?: GitHubApp;
  sshPrivateKey?: string;
  /** Lines of a known_hosts file. Host keys are always checked. */
  knownHosts?: string;
}

export interface Remote {
  url: string;
  credentials?: GitCredentials;
  /** Where the credentials come from, for messages: `Secret shop/git`. */
  credentialsFrom?: string;
}

/** The files of one commit, byte for byte. Never write to it. */
export interface Checkout {
  root: string;
  /** Shared, as it remembers what it has read. Fork it to make changes. Its submodules are not mounted. */
  tree: Tree;
  commit: string;
  /** Symbolic links that lead out of the repository. They are left out of `root`. */
  escapingLinks: readonly string[];
  executables: ReadonlySet<string>;
}

export interface FileChange {
  /** From the repository's root. */
  path: string;
  content: string | Uint8Array;
}

export type Signing =
  /** An SSH or OpenPGP private key. */
  | { privateKey: string; passphrase?: string }
  /** The path of an SSH key, or the id of a key in the process's GnuPG home. Only the administrator may name one. */
  | { format: 'ssh' | 'openpgp'; key: string };
