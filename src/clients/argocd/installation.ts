import { second } from '../../base/duration.ts';
import { ifAvailable, orRefusal, Refusal } from '../../base/problem.ts';
import type { Secret } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { KubeApi } from '../kube/api.ts';
import { configMaps, secrets } from '../kube/builtin.ts';
import type { Cluster } from '../kube/cluster.ts';
import { secretValue } from '../kube/secrets.ts';
import type { Services } from '../services.ts';
import { type Application, type AppProject, appProjects, normalUrl, sourcesOf, titleOf } from './application.ts';
import { admitsNamespace, permitsRepository } from './project.ts';

export type SecretFields = Record<string, string | undefined>;

export interface ArgoSecret {
  name: string;
  type: string;
  fields: SecretFields;
}

/** The Argo CD that an Application belongs to, and how far the Application may lean on it. */
export interface Installation {
  namespace: string;
  /** False for an Application that no known Argo CD admits. It then reaches nothing beyond its own namespace. */
  trusted: boolean;
  /** Set where a tenant wrote the Application, so that its project sets the limits. */
  project?: AppProject;
  /** Argo CD's repository and cluster Secrets, or why they cannot be listed. */
  secrets(): Promise<ArgoSecret[] | Refusal>;
  /** The data of one of Argo CD's ConfigMaps; empty where it cannot be read. */
  settings(name: string): Promise<Record<string, string>>;
}

const typeLabel = 'argocd.argoproj.io/secret-type';
/** Neither Secrets nor ConfigMaps are watched, so a thousand Applications share one read for a while. */
const maxAgeMs = 15 * second;

function opened(secret: Secret): ArgoSecret {
  const fields = Object.fromEntries(Object.keys(secret.data ?? {}).map((key) => [key, secretValue(secret, key)]));
  return { name: secret.metadata.name, type: secret.metadata.labels?.[typeLabel] ?? '', fields };
}

function installationIn(api: KubeApi, namespace: string, trusted: boolean): Installation {
  const list = async (): Promise<ArgoSecret[]> =>
    (await api.list(secrets, { namespace, labelSelector: typeLabel })).items.map(opened);
  const read = async (name: string): Promise<Record<string, string>> =>
    (await ifAvailable(api.get(configMaps, { namespace, name })))?.data ?? {};
  return {
    namespace,
    trusted,
    secrets: () => api.recent.get(`Argo CD Secrets ${namespace}`, maxAgeMs, () => orRefusal(list())),
    settings: (name) => api.recent.get(`Argo CD settings ${namespace}/${name}`, maxAgeMs, () => read(name)),
  };
}

/** A repository or cluster whose Secret names the project is the project's, although it does not list it. */
export function withScoped({ metadata, spec }: AppProject, all: readonly ArgoSecret[]): AppProject {
  const scoped = (type: string): SecretFields[] =>
    all.filter((secret) => secret.type === type && secret.fields.project === metadata.name).map(({ fields }) => fields);
  const clusters = scoped('cluster').flatMap(({ name, server, namespaces }) =>
    (namespaces || '*').split(',').map((namespace) => ({ name, server, namespace: namespace.trim() })),
  );
  const sourceRepos = [...(spec.sourceRepos ?? []), ...scoped('repository').flatMap(({ url }) => url ?? [])];
  const destinations = [...(spec.destinations ?? []), ...clusters];
  const onlyServers = spec.permitOnlyProjectScopedClusters ? clusters.map(({ server }) => server) : undefined;
  return { metadata, spec: { ...spec, sourceRepos, destinations }, onlyServers };
}

/**
 * A person acts with their own rights. The controller has more, and a tenant can write all of an Application, its
 * status too. So only the administrator says where Argo CD is, and the project there must admit the Application.
 */
export async function findInstallation(cluster: Cluster, services: Services, app: Application): Promise<Installation> {
  const own = app.metadata.namespace ?? '';
  const configured = services.config.argocd?.namespace;
  if (services.actor === 'person')
    return installationIn(cluster.api, configured ?? app.status?.controllerNamespace ?? own, true);
  const namespace = configured ?? 'argocd';
  if (namespace === own) return installationIn(cluster.api, own, true);
  const name = app.spec.project ?? 'default';
  const stated = await cluster.read.get(appProjects, { namespace, name });
  if (!stated || !admitsNamespace(stated, own)) return installationIn(cluster.api, own, false);
  const installation = installationIn(cluster.api, namespace, true);
  const all = await installation.secrets();
  const project = withScoped(stated, all instanceof Refusal ? [] : all);
  const foreign = sourcesOf(app).find(({ repoURL }) => !permitsRepository(project, repoURL));
  if (!foreign) return { ...installation, project };
  const cause = `AppProject ${name} does not let ${titleOf(app)} use ${foreign.repoURL}.`;
  const fix = `Add it to sourceRepos: ${kubectl.edit(namespace, 'appproject', name)}`;
  throw new Refusal({ reason: 'Forbidden', cause, fix });
}

const loginKeys = ['username', 'password', 'bearerToken', 'sshPrivateKey', 'githubAppPrivateKey', 'tlsClientCertData'];
const hasLogin = ({ fields }: ArgoSecret): boolean => loginKeys.some((key) => fields[key]);

/** A prefix that ends with its host must not fit a longer host, which anyone could own. */
function covers(prefix: string, url: string): boolean {
  const hostOf = (text: string): string | undefined => text.replace(/^\w+:\/\//, '').split('/')[0];
  return prefix !== '' && url.startsWith(prefix) && hostOf(url) === hostOf(prefix);
}

/** As Argo CD chooses: the repository's own Secret, the project's first, and else the longest matching template. */
export function repositorySecret(all: readonly ArgoSecret[], url: string, project = 'default'): ArgoSecret | undefined {
  const urlOf = ({ fields }: ArgoSecret): string => normalUrl(fields.url ?? '');
  const own = all.filter((secret) => secret.type === 'repository' && urlOf(secret) === normalUrl(url));
  const exact = own.find(({ fields }) => fields.project === project) ?? own.find(({ fields }) => !fields.project);
  if (exact && hasLogin(exact)) return exact;
  const [template] = all
    .filter((secret) => secret.type === 'repo-creds' && covers(urlOf(secret), normalUrl(url)))
    .sort((a, b) => urlOf(b).length - urlOf(a).length);
  return template ? { ...template, fields: { ...exact?.fields, ...template.fields } } : exact;
}
