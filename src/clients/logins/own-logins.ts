import { resolve, sep } from 'node:path';
import { parseDuration } from '../../base/duration.ts';
import { messageOf, orRefusal, Refusal } from '../../base/problem.ts';
import type { Config } from '../../model/api/config.ts';
import type { Credentials } from '../../model/api/credentials.ts';
import type { AdminCredential } from '../../model/api/registry-config.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import { matchesAny } from '../../model/select/glob.ts';
import type { SecretReader } from '../kube/secrets.ts';
import { fixedLogin, type Login, parseUserAndPassword, unavailableLogin } from '../registry/login.ts';
import { cloudOf } from '../registry/logins/clouds.ts';
import { dockerConfigLogins, personalConfigs } from '../registry/logins/docker-config.ts';
import { FileReader } from '../registry/logins/files.ts';
import { Issuers } from '../registry/logins/issuers.ts';
import type { Freshness } from '../registry/lookup.ts';
import { inScope } from '../registry/scope.ts';
import { secretLogins } from './secret-logins.ts';

/** Who looks up, and what. */
export interface LoginRequest {
  repository: Repository;
  /** Absent for a command that uses no cluster. */
  namespace?: string;
  secrets?: Pick<SecretReader, 'get'>;
  freshness: Freshness;
}

function textLogin(label: string, text: string): Login {
  try {
    return fixedLogin(label, parseUserAndPassword(text));
  } catch (error) {
    return unavailableLogin(label, messageOf(error));
  }
}

function variableLogin(label: string, name: string): Login {
  const value = process.env[name];
  return value === undefined ? unavailableLogin(label, `${name} is not set`) : textLogin(label, value);
}

const forbidden = (cause: string, fix: string): Refusal => new Refusal({ reason: 'Forbidden', cause, fix });
const reuseMsOf = (expires: string | undefined): number | undefined => (expires && parseDuration(expires)) || undefined;

/** Landfall's own logins, for looking up. They say nothing of what pods can pull. */
export class OwnLogins {
  readonly #issuers = new Issuers();
  readonly #files = new FileReader();
  readonly #personal: ReturnType<typeof personalConfigs>;

  constructor(
    private readonly config: Config,
    private readonly actor: 'person' | 'controller',
  ) {
    this.#personal = actor === 'person' ? personalConfigs() : [];
  }

  /** The administrator's for this host and namespace, then those that the person has saved. */
  async configured(request: LoginRequest): Promise<Login[]> {
    const logins: Login[] = [];
    for (const credential of this.#inReach(request)) logins.push(...(await this.#configured(credential, request)));
    for (const saved of this.#personal) {
      const content = 'path' in saved ? await this.#files.read(saved.path, request.freshness) : saved;
      if ('text' in content)
        logins.push(
          ...(await dockerConfigLogins(this.#issuers, content, saved.label, request.repository, { isPersonal: true })),
        );
    }
    return logins;
  }

  /** The person's own cloud profile. It comes last, so that a public image loads no SDK. */
  lastResort({ registry }: Repository): Login[] {
    const cloud = this.actor === 'person' ? cloudOf(registry) : undefined;
    return cloud ? this.#issuers.cloud(cloud, registry) : [];
  }

  /** What a rollout's `credentials` name. Throws for what its author may not use. */
  async named({ secretRef, name, script, env, expires }: Credentials, request: LoginRequest): Promise<Login[]> {
    const logins: Login[] = [];
    if (secretRef) logins.push(...(await this.#tenantSecret(secretRef, request)));
    if (name !== undefined) logins.push(...(await this.#configured(this.#byName(name, request), request)));
    if (script !== undefined) {
      const usual = this.#inReach(request).find((credential) => credential.expires)?.expires;
      logins.push(this.#issuers.script(this.#allowedScript(script, request), reuseMsOf(expires ?? usual)));
    }
    if (env !== undefined) {
      this.#mustAllow(matchesAny(this.config.allowCredentials?.env ?? [], env), `the variable ${env}`, 'env', request);
      logins.push(variableLogin(`variable ${env}`, env));
    }
    return logins;
  }

  #covers(namespaces: readonly string[], { namespace }: LoginRequest): boolean {
    // A person who holds the configuration holds its credentials.
    return namespace === undefined
      ? this.actor === 'person' || namespaces.includes('*')
      : matchesAny(namespaces, namespace);
  }

  #inReach(request: LoginRequest): AdminCredential[] {
    return (this.config.credentials ?? []).filter(
      ({ hosts, namespaces }) =>
        hosts.some((host) => inScope(host, request.repository)) && this.#covers(namespaces, request),
    );
  }

  #byName(name: string, request: LoginRequest): AdminCredential {
    const credential = this.#inReach(request).find((candidate) => candidate.name === name);
    if (credential) return credential;
    const cause = `The administrator has no credential ${name} for ${repositoryName(request.repository)} in namespace ${request.namespace}.`;
    throw forbidden(cause, 'Correct the name, or ask the administrator to add that host and namespace to it.');
  }

  #allowedScript(script: string, request: LoginRequest): string {
    const path = resolve('/', script);
    const places = (this.config.allowCredentials?.scripts ?? []).map((place) => resolve(place));
    const isListed = places.some(
      (place) => path === place || path.startsWith(place.endsWith(sep) ? place : place + sep),
    );
    this.#mustAllow(isListed, `the script ${path}`, 'scripts', request);
    return path;
  }

  #mustAllow(isListed: boolean, what: string, field: string, request: LoginRequest): void {
    const { namespaces = ['*'], hosts = ['*'] } = this.config.allowCredentials ?? {};
    const lacking = [
      !isListed && `it to allowCredentials.${field}`,
      !this.#covers(namespaces, request) && `${request.namespace} to allowCredentials.namespaces`,
      !hosts.some((host) => inScope(host, request.repository)) &&
        `${request.repository.registry} to allowCredentials.hosts`,
    ].find(Boolean);
    if (!lacking) return;
    const cause = `The login for ${repositoryName(request.repository)} is to come from ${what}, which the administrator has not allowed.`;
    throw forbidden(cause, `Use a Secret, or ask the administrator to add ${lacking}.`);
  }

  async #tenantSecret({ name, key }: NonNullable<Credentials['secretRef']>, request: LoginRequest): Promise<Login[]> {
    const { repository, namespace, secrets, freshness } = request;
    if (!secrets) return [];
    const read = async (age: Freshness): Promise<Login[] | string> =>
      secretLogins(await secrets.get({ namespace, name }, age), key, repository, this.config);
    let logins = await read(freshness);
    // It may have been made or mended a moment ago.
    if (typeof logins === 'string') logins = await read('fresh');
    if (typeof logins !== 'string') return logins;
    const wanted = key
      ? `with user:password under ${key}`
      : `of type kubernetes.io/dockerconfigjson, with a login for ${repository.registry}`;
    const cause = `Secret ${name} gives no login: ${logins}.`;
    const fix = `Make it a Secret in ${namespace}, ${wanted}.`;
    throw new Refusal({ reason: 'RegistryDenied', cause, fix }, { retryAt: 0 });
  }

  async #configured(credential: AdminCredential, request: LoginRequest): Promise<Login[]> {
    const label = `credential ${credential.name}`;
    const logins = await this.#source(credential, label, request);
    return typeof logins === 'string'
      ? [unavailableLogin(label, logins)]
      : logins.map((login) => ({ ...login, label }));
  }

  /** The logins, or why there are none. */
  async #source(credential: AdminCredential, label: string, request: LoginRequest): Promise<Login[] | string> {
    const { cloud, secretRef, dockerConfig, helper, script, env, file } = credential;
    const { repository, secrets, freshness } = request;
    if (cloud) return this.#issuers.cloud(cloud, repository.registry);
    if (helper) return [this.#issuers.helper(helper, repository.registry, reuseMsOf(credential.expires))];
    if (script) return [this.#issuers.script(resolve(script), reuseMsOf(credential.expires))];
    if (env) return [variableLogin(label, env)];
    if (secretRef) {
      if (!secrets) return 'there is no cluster to read its Secret from';
      const secret = await orRefusal(secrets.get(secretRef, freshness));
      const logins =
        secret instanceof Refusal ? secret.message : secretLogins(secret, secretRef.key, repository, this.config);
      return typeof logins === 'string' ? `Secret ${secretRef.namespace}/${secretRef.name}: ${logins}` : logins;
    }
    const content = await this.#files.read(dockerConfig ?? file ?? '', freshness);
    if ('code' in content) return `${dockerConfig ?? file} cannot be read: ${content.code}`;
    return file ? [textLogin(label, content.text)] : dockerConfigLogins(this.#issuers, content, label, repository);
  }
}
