import { invalidArgument, Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { sourceResource } from '../../../clients/flux/chain.ts';
import { isLent, isOwnSource, remoteOf } from '../../../clients/flux/logins.ts';
import { checkBranch, isCommitId } from '../../../clients/git/names.ts';
import { openRepository } from '../../../clients/git/repositories.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import type { Remote } from '../../../clients/git/types.ts';
import { type FluxSource, fluxTitle, followedBranch } from '../../../model/api/flux.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ReadingContext } from '../context.ts';
import type { AutomationGit, GitRef, ImageAutomation } from '../kinds.ts';
import { chooseTag } from '../ranking.ts';
import { proxyIn, requireSecret } from '../secrets.ts';
import { failed, failingAs } from '../status.ts';

/** Where an automation reads and pushes, and with whose login. */

export interface GitSource extends FluxSource {
  spec: FluxSource['spec'] & { provider?: string; proxySecretRef?: { name: string } };
}

export interface Destination {
  git: AutomationGit;
  source: GitSource;
  remote: Remote;
  repository: GitRepository;
  checkout: GitRef;
  /** Absent where a tag or a commit is checked out. */
  checkoutBranch: string | undefined;
  pushBranch: string;
  /** The login is another namespace's, and serves only for what that namespace deploys. */
  isBorrowed: boolean;
}

export async function readSourceOf(
  { cluster, runtime }: ReadingContext,
  { metadata, spec }: ImageAutomation,
): Promise<GitSource> {
  const named = { namespace: spec.sourceRef.namespace || metadata.namespace, name: spec.sourceRef.name };
  const title = `Flux GitRepository ${keyOf(named)}`;
  if (runtime.namespace && named.namespace !== runtime.namespace) {
    const cause = `${title} is outside the one namespace that this controller serves.`;
    throw failed(
      'AccessDenied',
      { reason: 'Forbidden', cause, fix: `Make a GitRepository in ${runtime.namespace}.` },
      true,
    );
  }
  const resource = await sourceResource(cluster, 'GitRepository');
  const source = resource && (await cluster.read.get(resource, named));
  if (source) return source;
  const problem = {
    reason: 'TargetNotFound',
    cause: `${title} does not exist.`,
    fix: 'Create it, or correct spec.sourceRef.',
  } as const;
  throw failed('SourceManagerFailed', problem);
}

const ownSourceFix = 'Give the automation a GitRepository in its own namespace.';

/** With these, a tenant could move any branch of the repository to any of its commits. */
function checkUseOfLentLogin({
  git,
  source,
  checkoutBranch,
  pushBranch,
}: Omit<Destination, 'remote' | 'repository'>): void {
  const branch = followedBranch(source);
  const given = {
    'checkout.ref': checkoutBranch !== branch,
    'push.branch': pushBranch !== branch,
    'push.refspec': git.push?.refspec,
    'push.options': Object.keys(git.push?.options ?? {}).length > 0,
  };
  const named = Object.entries(given).flatMap(([field, isSet]) => (isSet ? `spec.git.${field}` : []));
  if (named.length === 0) return;
  const cause = `The login of ${fluxTitle(source)} is lent only for the branch that it follows, which rules out this ${listed(named)}.`;
  throw failed('AccessDenied', { reason: 'GitDenied', cause, fix: `Leave that out. Or: ${ownSourceFix}` }, true);
}

function notLent(source: GitSource, namespace: string): Error {
  const cause = `The login of ${fluxTitle(source)} is not lent to namespace ${namespace}.`;
  const setting = `flux: {lendSecrets: [{sources: [${keyOf(source.metadata)}], namespaces: [${namespace}]}]}`;
  return failed(
    'AccessDenied',
    { reason: 'GitDenied', cause, fix: `${ownSourceFix} Or have the administrator configure: ${setting}` },
    true,
  );
}

async function remoteFor(
  { cluster, runtime: { services } }: ReadingContext,
  source: GitSource,
  namespace: string,
): Promise<Remote> {
  const { provider, secretRef, proxySecretRef } = source.spec;
  const read = (name: string, field: string): ReturnType<typeof requireSecret> =>
    requireSecret(cluster, { namespace: source.metadata.namespace, name }, `${field} of ${fluxTitle(source)}`);
  if (!secretRef && (provider === 'azure' || provider === 'aws')) {
    const cause = `${fluxTitle(source)} logs in with provider ${provider}, which Landfall cannot do for Git.`;
    throw new Refusal({ reason: 'GitDenied', cause, fix: 'Give the automation a GitRepository with a secretRef.' });
  }
  if (secretRef) await read(secretRef.name, 'spec.secretRef');
  const remote = await remoteOf({ cluster, services, namespace }, source);
  if (!proxySecretRef) return remote;
  const proxy = proxyIn(await read(proxySecretRef.name, 'spec.proxySecretRef'));
  if (/^https?:/i.test(remote.url)) return { ...remote, credentials: { ...remote.credentials, proxy } };
  throw invalidArgument(
    `${fluxTitle(source)} reaches SSH through a proxy, which Landfall cannot do.`,
    'Give the automation a GitRepository with an HTTPS URL.',
  );
}

function branchesOf(
  { spec: { git } }: ImageAutomation,
  source: GitSource,
): Pick<Destination, 'git' | 'checkout' | 'checkoutBranch' | 'pushBranch'> {
  if (!git) throw invalidArgument('spec.git is not set.', 'Give it commit.author.email at least.');
  const checkout = git.checkout?.ref ?? source.spec.ref ?? {};
  const pushBranch = git.push?.branch || checkout.branch;
  if (!pushBranch)
    throw invalidArgument(
      'Neither spec.git.push.branch is set, nor a branch to check out.',
      'Set spec.git.push.branch.',
    );
  const checkoutBranch = followedBranch({ kind: 'GitRepository', spec: { ref: checkout } });
  return { git, checkout, checkoutBranch, pushBranch: checkBranch(pushBranch) };
}

export async function destinationOf(
  context: ReadingContext,
  automation: ImageAutomation,
  source: GitSource,
): Promise<Destination> {
  const { cluster, runtime } = context;
  const { namespace = '' } = automation.metadata;
  const borrower = { cluster, services: runtime.services, namespace };
  const branches = await failingAs('InvalidSourceConfiguration', () => branchesOf(automation, source), true);
  const { secretRef, proxySecretRef, url = '' } = source.spec;
  const hasLogin = Boolean(secretRef || proxySecretRef) || /^https?:\/\/[^/]*@/i.test(url);
  const destination = { ...branches, source, isBorrowed: hasLogin && !isOwnSource(borrower, source) };
  if (destination.isBorrowed && !isLent(borrower, source)) throw notLent(source, namespace);
  if (destination.isBorrowed) checkUseOfLentLogin(destination);
  return failingAs('SourceManagerFailed', async () => {
    const remote = await remoteFor(context, source, namespace);
    return { ...destination, remote, repository: openRepository(runtime.services, remote) };
  });
}

/** As Flux's statuses name a commit. */
export const revisionText = (name: string | undefined, commit: string): string =>
  `${name ? `${name}@` : ''}${commit.length === 64 ? 'sha256' : 'sha1'}:${commit}`;

async function nameOfCheckout({ repository, checkout: { name, semver, tag } }: Destination): Promise<string> {
  if (name) return name;
  if (!semver) return `refs/tags/${tag}`;
  const tags = [...(await repository.refs(['refs/tags/*'])).keys()].map((ref) => ref.slice('refs/tags/'.length));
  return `refs/tags/${chooseTag({ policy: { semver: { range: semver } } }, tags)}`;
}

/** The commit that `checkout.ref` names, fetched. A branch is where the last listing had it. */
export async function checkedOut(destination: Destination): Promise<{ commit: string; name?: string }> {
  const { repository, checkout, checkoutBranch } = destination;
  if (checkoutBranch)
    return { commit: await repository.tip(checkoutBranch, Number.POSITIVE_INFINITY), name: checkoutBranch };
  if (checkout.commit) {
    if (!isCommitId(checkout.commit))
      throw invalidArgument('The commit to check out is no whole commit id.', 'Give all of its digits.');
    return { commit: await repository.resolve(checkout.commit, 0), name: checkout.branch };
  }
  const name = checkBranch(await nameOfCheckout(destination));
  const id = name.startsWith('refs/tags/') ? undefined : (await repository.refs([name])).get(name);
  return { commit: await repository.resolve(id ?? name, 0), name: checkout.name ?? name.replace(/^refs\/tags\//, '') };
}
