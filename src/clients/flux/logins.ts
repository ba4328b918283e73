import { ifEverAvailable } from '../../base/problem.ts';
import type { FluxSource } from '../../model/api/flux.ts';
import { keyOf, type Secret } from '../../model/api/objects.ts';
import { matchesAny } from '../../model/select/glob.ts';
import { credentialsFromKeys } from '../git/credentials.ts';
import type { Remote } from '../git/types.ts';
import type { Cluster } from '../kube/cluster.ts';
import { secretValue } from '../kube/secrets.ts';
import { loginsFor, secretEntries } from '../registry/keyring.ts';
import type { ChartLogin } from '../registry/login.ts';
import type { Services } from '../services.ts';

/** The Secrets of Flux's sources, and who may use them. */

export interface Borrower {
  cluster: Cluster;
  services: Services;
  /** The rollout's. */
  namespace: string;
}

/** A person reads with their own rights, and a tenant could read the Secrets of their namespace anyway. */
export function isOwnSource({ services, namespace }: Borrower, { metadata }: FluxSource): boolean {
  return services.actor === 'person' || metadata.namespace === namespace;
}

export function isLent({ services, namespace }: Borrower, { metadata }: FluxSource): boolean {
  return (services.config.flux?.lendSecrets ?? []).some(
    ({ sources, namespaces }) => matchesAny(sources, keyOf(metadata)) && matchesAny(namespaces, namespace),
  );
}

async function secretOf(borrower: Borrower, source: FluxSource, name: string | undefined): Promise<Secret | undefined> {
  if (!name || !(isOwnSource(borrower, source) || isLent(borrower, source))) return undefined;
  return ifEverAvailable(borrower.cluster.secrets.get({ namespace: source.metadata.namespace, name }, 'fresh'));
}

/** A GitRepository's URL, with its login where that may be had. */
export async function remoteOf(borrower: Borrower, source: FluxSource): Promise<Remote> {
  const { url = '', secretRef } = source.spec;
  const secret = await secretOf(borrower, source, secretRef?.name);
  if (!secret) return { url };
  const credentialsFrom = `Secret ${keyOf(secret.metadata)}`;
  return { url, credentialsFrom, credentials: credentialsFromKeys((key) => secretValue(secret, key), credentialsFrom) };
}

async function registryLogin(secret: Secret | undefined, url: string): Promise<ChartLogin | undefined> {
  const [registry = '', ...path] = url.replace(/^oci:\/\//, '').split('/');
  const [login] = loginsFor((secret && secretEntries(secret)) ?? [], { registry, repository: path.join('/') });
  return login?.credential();
}

/** For a HelmRepository or an OCIRepository. */
export async function chartLoginOf(borrower: Borrower, source: FluxSource): Promise<ChartLogin> {
  const { url = '', secretRef, certSecretRef } = source.spec;
  const [login, certificates] = await Promise.all(
    [secretRef, certSecretRef ?? secretRef].map((reference) => secretOf(borrower, source, reference?.name)),
  );
  const keysOf = (secret: Secret | undefined): ReturnType<typeof credentialsFromKeys> =>
    credentialsFromKeys((key) => secret && secretValue(secret, key), 'Its Secret');
  const { ca, tlsClientCert, tlsClientKey } = keysOf(certificates);
  const { username, password } = (await registryLogin(login, url)) ?? keysOf(login);
  return { username, password, ca, tlsClientCert, tlsClientKey, insecure: source.spec.insecure };
}
