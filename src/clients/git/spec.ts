import { invalidArgument, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { GitSpec } from '../../model/api/git.ts';
import type { Secret } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { Cluster } from '../kube/cluster.ts';
import { secretValue } from '../kube/secrets.ts';
import { credentialsFromKeys } from './credentials.ts';
import type { Remote, Signing } from './types.ts';

type PlainSettings = Pick<
  GitSpec,
  'branch' | 'pushBranch' | 'pushOptions' | 'message' | 'author' | 'signOff' | 'pullRequest'
>;

export interface GitSpecSettings extends PlainSettings, Omit<Remote, 'url'> {
  signing?: Signing;
  /** What is deployed, from the root. It is refused if the branch lacks it. */
  path?: string;
  /** The files that tell this deployment of `path` from another cluster's. */
  files?: string[];
  /** A login of its own for a submodule's repository. Without one, the same server gets this repository's. */
  remoteFor?(url: string): Promise<Remote | undefined>;
}

/** A Secret that has just been made or mended counts at once. Rollouts that ask together share one read. */
async function readSecret(cluster: Cluster, namespace: string, name: string): Promise<Secret> {
  const secret = await cluster.secrets.get({ namespace, name }, 'fresh');
  if (secret) return secret;
  const cause = `Secret ${namespace}/${name}, which git names, does not exist.`;
  const fix = kubectl.createSecret(namespace, name, { username: 'USER', password: 'TOKEN' });
  throw new Refusal({ reason: 'GitDenied', cause, fix });
}

const keysOf = ({ data = {} }: Secret): string => listed(Object.keys(data), 6) || 'no keys';

async function loginOf(cluster: Cluster, namespace: string, name: string): Promise<Omit<Remote, 'url'>> {
  const secret = await readSecret(cluster, namespace, name);
  const credentials = credentialsFromKeys((key) => secretValue(secret, key), `Secret ${name}`);
  if (Object.values(credentials).some(Boolean)) return { credentials, credentialsFrom: `Secret ${namespace}/${name}` };
  const cause = `Secret ${namespace}/${name} holds no Git login. It has ${keysOf(secret)}.`;
  const fix = 'Give it username and password, or sshPrivateKey and knownHosts, or githubAppID and githubAppPrivateKey.';
  throw new Refusal({ reason: 'GitDenied', cause, fix });
}

async function signingOf(cluster: Cluster, namespace: string, name: string): Promise<Signing> {
  const secret = await readSecret(cluster, namespace, name);
  const privateKey = secretValue(secret, 'signingKey') ?? secretValue(secret, 'git.asc');
  if (privateKey) return { privateKey };
  const cause = `Secret ${namespace}/${name} has ${keysOf(secret)}, and no signingKey.`;
  throw invalidArgument(cause, 'Put the private key there.');
}

/** What `spec.git` says of a destination, with its Secrets read. */
export async function settingsOf(git: GitSpec, cluster: Cluster, namespace: string): Promise<GitSpecSettings> {
  const { repository: _repository, file, helm, secretRef, signing, ...plain } = git;
  return {
    ...plain,
    files: [file ?? [], helm?.valuesFiles ?? []].flat(),
    ...(secretRef && (await loginOf(cluster, namespace, secretRef.name))),
    ...(signing && { signing: await signingOf(cluster, namespace, signing.secretRef.name) }),
  };
}
