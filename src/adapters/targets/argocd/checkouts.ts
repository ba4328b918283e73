import { posix } from 'node:path';
import { withinBudget } from '../../../base/budget.ts';
import { second } from '../../../base/duration.ts';
import { Refusal } from '../../../base/problem.ts';
import type { Application, AppSource } from '../../../clients/argocd/application.ts';
import { comparedRevision, isInGit, normalUrl, refOf, sourcesOf } from '../../../clients/argocd/application.ts';
import { type ArgoSecret, type Installation, repositorySecret } from '../../../clients/argocd/installation.ts';
import { permitsRepository } from '../../../clients/argocd/project.ts';
import { credentialsFromKeys } from '../../../clients/git/credentials.ts';
import { openRepository } from '../../../clients/git/repositories.ts';
import type { GitCredentials, Remote } from '../../../clients/git/types.ts';
import type { Services } from '../../../clients/services.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { SourceFiles } from '../../../render/argocd/source.ts';
import type { ChartLogin, RenderContext } from '../../../render/contract.ts';
import { withSubmodules } from '../../../render/submodules.ts';

/** An Application, with all that reading its sources takes. */
export interface ApplicationContext {
  app: Application;
  installation: Installation;
  services: Services;
  /** The login that the rollout itself names for Git. It serves where Argo CD has none. */
  ownRemote?(): Promise<Remote | undefined>;
  capabilities?: RenderContext['capabilities'];
}

/** One of an Application's sources, as its spec declares it. */
export interface DeclaredSource {
  appContext: ApplicationContext;
  index: number;
  declared: AppSource;
}

/** One repository may be read over HTTPS and written over SSH. */
export function sameGitRepository(a: string, b: string): boolean {
  const place = (url: string): string => normalUrl(url).replace(/^(https?:\/\/)?([^@/]+@)?/, '');
  return place(a) === place(b);
}

async function secretFor({ app, installation }: ApplicationContext, url: string): Promise<ArgoSecret | undefined> {
  // A chart's dependencies and a kustomization's bases are named by the tenant too.
  if (installation.project && !permitsRepository(installation.project, url)) return undefined;
  const secrets = await installation.secrets();
  return secrets instanceof Refusal ? undefined : repositorySecret(secrets, url, app.spec.project);
}

/** The host keys and certificate that Argo CD trusts for a repository. */
export async function trustFor({ installation }: ApplicationContext, url: string): Promise<GitCredentials> {
  if (!/^(https?|oci):/i.test(url))
    return { knownHosts: (await installation.settings('argocd-ssh-known-hosts-cm')).ssh_known_hosts };
  const host = URL.canParse(url) ? new URL(url).hostname : '';
  const certificates = await installation.settings('argocd-tls-certs-cm');
  return { ca: Object.hasOwn(certificates, host) ? certificates[host] : undefined };
}

/** A login's own host keys and certificate come first. */
export function trusting(trust: GitCredentials, own: GitCredentials = {}): GitCredentials {
  return { ...own, knownHosts: own.knownHosts ?? trust.knownHosts, ca: own.ca ?? trust.ca };
}

/** Argo CD's login for a repository of the Application's. */
export async function argoRemote(appContext: ApplicationContext, url: string): Promise<Remote> {
  const [secret, trust] = await Promise.all([secretFor(appContext, url), trustFor(appContext, url)]);
  if (!secret) return { url, credentials: trust };
  const { name, fields } = secret;
  const credentialsFrom = `Secret ${appContext.installation.namespace}/${name}`;
  const own = credentialsFromKeys((key) => fields[key], credentialsFrom);
  const credentials = { ...trusting(trust, own), insecure: fields.insecure === 'true', proxy: fields.proxy };
  return { url, credentials, credentialsFrom };
}

async function chartLogin(appContext: ApplicationContext, repository: string): Promise<ChartLogin> {
  // An OCI source names the chart itself, and so does its Secret.
  const isChartIn = ({ chart, repoURL }: AppSource): boolean => !chart && posix.dirname(repoURL) === repository;
  const url = sourcesOf(appContext.app).find(isChartIn)?.repoURL ?? repository;
  const [secret, { ca }] = await Promise.all([secretFor(appContext, url), trustFor(appContext, url)]);
  const { username, password, tlsClientCertData, tlsClientCertKey, ...fields } = secret?.fields ?? {};
  return {
    ...{ username, password, ca, tlsClientCert: tlsClientCertData, tlsClientKey: tlsClientCertKey },
    ...(fields.proxy && { proxy: fields.proxy, noProxy: fields.noProxy }),
    insecure: fields.insecure === 'true' || (url.startsWith('oci://') && fields.insecureOCIForceHttp === 'true'),
  };
}

export function renderContext(appContext: ApplicationContext): RenderContext {
  return {
    services: appContext.services,
    remoteFor: (url) => argoRemote(appContext, url),
    loginFor: (url) => chartLogin(appContext, url),
    capabilities: appContext.capabilities,
  };
}

/** Gives the tree that stands in for a source's repository, such as the one that is about to be committed. */
export type Substitute = (source: AppSource) => Tree | undefined;

async function withTree<T>(
  appContext: ApplicationContext,
  index: number,
  substitute: Substitute | undefined,
  use: (tree: Tree | undefined, revision?: string) => Promise<T>,
): Promise<T> {
  const source = sourcesOf(appContext.app)[index];
  // What Argo CD compared, and not the branch's tip: an idle pass then asks Git nothing.
  const compared = comparedRevision(appContext.app, index);
  if (!source || !isInGit(source)) return use(undefined, compared);
  const given = substitute?.(source);
  if (given) return use(given, compared);
  const [argo, own] = [await argoRemote(appContext, source.repoURL), await appContext.ownRemote?.()];
  const remote = !argo.credentialsFrom && own && sameGitRepository(own.url, source.repoURL) ? own : argo;
  const repository = openRepository(appContext.services, remote);
  const commit = await repository.resolve(compared ?? (source.targetRevision || undefined), 5 * second);
  const access = { ...renderContext(appContext), services: appContext.services, superproject: repository };
  return repository.withCheckout(commit, ({ tree }) => withSubmodules(tree, access, (files) => use(files, commit)));
}

/** Checks out a source and the sources that its value files refer to, for as long as `use` runs. */
export function withSourceFiles<T>(
  { appContext, index, declared }: DeclaredSource,
  use: (checkedOut: DeclaredSource & SourceFiles) => Promise<T>,
  substitute?: Substitute,
): Promise<T> {
  const sources = sourcesOf(appContext.app);
  const { valueFiles = [], fileParameters = [] } = declared.helm ?? {};
  const named = [...valueFiles, ...fileParameters.map(({ path }) => path)].map((file) => refOf(file)?.ref);
  const referred = [...sources.entries()].filter(([, { ref }]) => ref && named.includes(ref));
  const refs = new Map<string, Tree>();
  const open = ([next, ...rest]: typeof referred): Promise<T> => {
    if (!next)
      return withTree(appContext, index, substitute, (tree, revision) =>
        use({ appContext, index, declared, tree, refs, revision }),
      );
    return withTree(appContext, next[0], substitute, (tree) => {
      if (tree) refs.set(next[1].ref ?? '', tree);
      return open(rest);
    });
  };
  return withinBudget(() => open(referred));
}
