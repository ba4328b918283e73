import { setTimeout as sleep } from 'node:timers/promises';
import { parseDuration, timerDelay } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { invalidArgument, orRefusal, type Problem, Refusal, refusedWith } from '../../../base/problem.ts';
import { oneLine } from '../../../base/text.ts';
import { credentialsFromKeys } from '../../../clients/git/credentials.ts';
import { serviceAccounts } from '../../../clients/kube/builtin.ts';
import { secretValue } from '../../../clients/kube/secrets.ts';
import { readPullSecrets } from '../../../clients/logins/pull-secrets.ts';
import { secretLogins } from '../../../clients/logins/secret-logins.ts';
import { repositoryTopic } from '../../../clients/registry/catalog.ts';
import { loginsFor } from '../../../clients/registry/keyring.ts';
import { anonymous, type Login, type LoginConnection } from '../../../clients/registry/login.ts';
import { type Freshness, Lookup, type LookupOptions } from '../../../clients/registry/lookup.ts';
import { parseReference, type Repository, splitReference } from '../../../model/image/reference.ts';
import type { ImageContext } from '../context.ts';
import type { ImageRepository } from '../kinds.ts';
import { proxyIn, requireSecret } from '../secrets.ts';
import { failingAs } from '../status.ts';

/** Asks a registry as an ImageRepository says to, through the shared catalog. */

export function repositoryOf({ spec: { image } }: ImageRepository): Repository {
  const shown = `spec.image, "${oneLine(image, 200)}",`;
  if (image.includes('://')) throw invalidArgument(`${shown} starts with a scheme.`, 'Leave the scheme out.');
  const { tag, digest } = splitReference(image);
  if (tag || digest) throw invalidArgument(`${shown} has a ${tag ? 'tag' : 'digest'}.`, 'Name the repository alone.');
  return parseReference(image);
}

const usesProvider = ({ spec: { provider = 'generic' } }: ImageRepository): boolean => provider !== 'generic';

export function ignoredSettings(object: ImageRepository): Problem[] {
  const { serviceAccountName, certSecretRef, proxySecretRef, insecure, provider } = object.spec;
  const given = usesProvider(object)
    ? Object.entries({ serviceAccountName, certSecretRef, proxySecretRef, insecure })
    : [];
  return given
    .filter(([, value]) => value)
    .map(([field]) => ({
      reason: 'SettingIgnored',
      cause: `spec.${field} has no effect on the login of provider ${provider}, which is the administrator's credential.`,
      fix: "Remove it. The administrator's configuration says who logs in, and how the registry is reached.",
    }));
}

async function connectionOf(
  { cluster }: ImageContext,
  { metadata, spec }: ImageRepository,
  freshness: Freshness,
): Promise<LoginConnection> {
  const [certificates, proxy] = await Promise.all(
    (['certSecretRef', 'proxySecretRef'] as const).map((field) => {
      const name = spec[field]?.name;
      return name === undefined
        ? undefined
        : requireSecret(cluster, { namespace: metadata.namespace, name }, `spec.${field}`, freshness);
    }),
  );
  const read = (key: string): string | undefined => certificates && secretValue(certificates, key);
  const keys = credentialsFromKeys(read, 'Its Secret');
  // The names from before Flux 2.1.
  const { ca, tlsClientCert = read('certFile'), tlsClientKey = read('keyFile') } = keys;
  if (certificates && !ca && !tlsClientCert)
    throw invalidArgument(
      `Secret ${certificates.metadata.name}, which spec.certSecretRef names, holds no certificate.`,
      'Give it ca.crt, or tls.crt and tls.key.',
    );
  return { ca, tlsClientCert, tlsClientKey, proxy: proxy && proxyIn(proxy) };
}

async function tenantLogins(
  context: ImageContext,
  object: ImageRepository,
  repository: Repository,
  freshness: Freshness,
): Promise<Login[]> {
  const { cluster, runtime } = context;
  const { namespace = '' } = object.metadata;
  const { secretRef, serviceAccountName } = object.spec;
  const logins: Login[] = [];
  if (secretRef) {
    const secret = await requireSecret(cluster, { namespace, ...secretRef }, 'spec.secretRef', freshness);
    const found = secretLogins(secret, undefined, repository, runtime.services.config);
    // As for a pod, a Secret for other registries does no harm.
    if (typeof found !== 'string') logins.push(...found);
  }
  if (!serviceAccountName || usesProvider(object)) return logins;
  if (!(await cluster.read.get(serviceAccounts, { namespace, name: serviceAccountName }))) {
    const cause = `ServiceAccount ${namespace}/${serviceAccountName}, which spec.serviceAccountName names, does not exist.`;
    throw new Refusal({ reason: 'ServiceAccountMissing', cause, fix: 'Create it, or correct the name.' });
  }
  const { entries } = await readPullSecrets(cluster, namespace, { serviceAccountName }, freshness);
  return [...logins, ...loginsFor(entries, repository)];
}

function noCloudLogin({ metadata, spec }: ImageRepository, { registry }: Repository): Refusal {
  const cloud = spec.provider === 'gcp' ? 'google' : spec.provider;
  const cause = `spec.provider is ${spec.provider}, and the administrator has no credential for ${registry} in namespace ${metadata.namespace}.`;
  const setting = `credentials: [{name: ${cloud}, cloud: ${cloud}, hosts: ["${registry}"], namespaces: [${metadata.namespace}]}]`;
  return new Refusal({ reason: 'Forbidden', cause, fix: `Have the administrator configure: ${setting}` });
}

/** The administrator's logins never go by a tenant's proxy or certificates, which could read them. */
async function loginsOf(
  context: ImageContext,
  object: ImageRepository,
  freshness: Freshness,
  plainHttp: boolean,
): Promise<Login[]> {
  const repository = repositoryOf(object);
  const request = { repository, namespace: object.metadata.namespace, secrets: context.cluster.secrets, freshness };
  const configured = await context.runtime.services.ownLogins.configured(request);
  if (usesProvider(object) && configured.length === 0) throw noCloudLogin(object, repository);
  const connection = { ...(await connectionOf(context, object, freshness)), plainHttp };
  const own = await tenantLogins(context, object, repository, freshness);
  if (!Object.values(connection).some(Boolean)) return [...own, ...configured, anonymous];
  const connected = (login: Login): Login => ({ ...login, connection, id: fingerprint([login.id, connection], 32) });
  return [...own.map(connected), ...(usesProvider(object) ? configured : []), connected(anonymous)];
}

async function withinTimeout<T>({ spec: { timeout, image } }: ImageRepository, work: Promise<T>): Promise<T> {
  if (!timeout) return work;
  const ended = new AbortController();
  const late = sleep(timerDelay(Date.now() + parseDuration(timeout)), undefined, { signal: ended.signal }).then(() => {
    const cause = `The registry of ${image} did not answer within spec.timeout, ${timeout}.`;
    throw new Refusal(
      { reason: 'RegistryUnreachable', cause, fix: 'Check the registry, or give it longer.' },
      { retryAt: 0 },
    );
  });
  return Promise.race([work, late]).finally(() => ended.abort());
}

/** `ask` may run twice: an insecure registry is tried with TLS first. A push that a webhook tells of wakes the caller. */
export async function askRegistry<T>(
  context: ImageContext,
  object: ImageRepository,
  options: Pick<LookupOptions, 'maxAgeMs' | 'onPoll'>,
  ask: (lookup: Lookup) => Promise<T>,
): Promise<T> {
  const { registry } = repositoryOf(object);
  const over = (plainHttp: boolean): Promise<T> => {
    const logins: LookupOptions['logins'] = async (repository, freshness) =>
      repository.registry === registry
        ? failingAs('AuthenticationFailed', () => loginsOf(context, object, freshness, plainHttp))
        : [anonymous];
    const onAsk = (repository: Repository): void => context.cluster.listener?.follow(repositoryTopic(repository));
    return withinTimeout(object, ask(new Lookup(context.runtime.services.catalog, { ...options, logins, onAsk })));
  };
  const secure = await orRefusal(over(false));
  if (object.spec.insecure && refusedWith(secure, 'RegistryUnreachable')) return over(true);
  if (secure instanceof Refusal) throw secure;
  return secure;
}
