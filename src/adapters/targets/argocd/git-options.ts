import { uniqueBy } from '../../../base/collections.ts';
import { second } from '../../../base/duration.ts';
import { invalidArgument, Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import {
  type AppSource,
  applications,
  comparedRevision,
  hydrateAnnotation,
  isInGit,
  isNoBranch,
  refreshAnnotation,
  sourcesOf,
  titleOf,
} from '../../../clients/argocd/application.ts';
import { settingsOf } from '../../../clients/git/spec.ts';
import type { Remote } from '../../../clients/git/types.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { GitDestination, GitWriterOptions } from '../../../ports/git.ts';
import type { Move, TargetContext } from '../../../ports/target.ts';
import { type ApplicationContext, argoRemote, sameGitRepository, trustFor, trusting } from './checkouts.ts';
import { holderOf, planInGit } from './git-plan.ts';
import { movesBySource } from './propose.ts';

/** Argo CD drops a request that comes while it refreshes, and then waits minutes for its own poll. */
const refreshAgainMs = 20 * second;

/** The source whose repository and branch take the commit. Absent where `git.repository` is none of them. */
function writtenSource(appContext: ApplicationContext, git: GitSpec, moves: readonly Move[]): AppSource | undefined {
  const { app } = appContext;
  const sources = sourcesOf(app);
  const changing = moves.filter(({ from, to }) => from !== to);
  const moved = [...movesBySource(appContext, changing.length > 0 ? changing : moves).keys()];
  const holders = moved.flatMap(({ declared }) => holderOf(sources, declared) ?? []);
  const { repository } = git;
  if (repository)
    return [...holders, ...sources].find((source) => isInGit(source) && sameGitRepository(source.repoURL, repository));
  const places = uniqueBy(holders, ({ repoURL, targetRevision }) => `${repoURL} ${targetRevision}`);
  if (places.length === 1) return places[0];
  const several = `${listed(places.map(({ repoURL }) => repoURL))}, and one commit cannot change them all`;
  const cause = `${titleOf(app)} takes these images from ${places.length === 0 ? 'no Git repository' : several}.`;
  throw invalidArgument(
    cause,
    'Name the repository: git.repository, --git-repository, or the git-repository annotation.',
  );
}

/** The repository as the rollout's own Secret opens it. */
export async function ownRemote(
  context: TargetContext,
  appContext: ApplicationContext,
  url?: string,
): Promise<Remote | undefined> {
  const { git } = context.spec;
  const address = url ?? git?.repository ?? sourcesOf(appContext.app).find(isInGit)?.repoURL;
  if (!git?.secretRef || !address) return undefined;
  const { credentials, credentialsFrom } = await settingsOf(git, context.cluster, context.namespace);
  return { url: address, credentialsFrom, credentials: trusting(await trustFor(appContext, address), credentials) };
}

async function destinationOf(
  context: TargetContext,
  appContext: ApplicationContext,
  git: GitSpec,
  source: AppSource | undefined,
): Promise<GitDestination> {
  const { app, services, installation } = appContext;
  const url = git.repository ?? source?.repoURL ?? '';
  const tracked = source?.targetRevision?.replace(/^refs\/heads\//, '') || undefined;
  if (!git.branch && isNoBranch(source?.targetRevision)) {
    const cause = `${titleOf(app)} deploys ${tracked}, which is no branch, so a new commit would not reach it.`;
    const fix =
      'Set its targetRevision to a branch, or name the branch: git.branch, --git-branch, or the git-branch annotation.';
    throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
  }
  // Whoever writes an Application in Argo CD's own namespace can read the Secrets there anyway.
  const mayBorrow = source !== undefined || installation.namespace === app.metadata.namespace;
  const own = await ownRemote(context, appContext, url);
  const settings = await settingsOf(git, context.cluster, context.namespace);
  return {
    ...settings,
    ...(own ?? (mayBorrow ? await argoRemote(appContext, url) : { url })),
    borrowedCredentials: !own,
    remoteFor: (submodule) => argoRemote(appContext, submodule),
    branch: git.branch ?? tracked,
    path: undefined,
    signing: settings.signing ?? (installation.trusted ? services.config.argocd?.signing : undefined),
    planner: {
      key: [app.metadata.uid, app.spec, git, sourcesOf(app).length > 1 && app.status?.sync?.revisions],
      plan: (tree, moves, branch) => planInGit(appContext, { url, git, branch }, tree, moves),
    },
  };
}

/** Commits to the Application's own repository, and has Argo CD look at once. */
export function applicationGitOptions(
  context: TargetContext,
  git: GitSpec,
  currentAppContext: () => ApplicationContext,
): GitWriterOptions {
  const { cluster, namespace, spec, services } = context;
  const named = { namespace, name: spec.target.name };
  let source: AppSource | undefined;
  const refresh = async (): Promise<void> => {
    const hydrate = currentAppContext().app.spec.sourceHydrator && { [hydrateAnnotation]: 'normal' };
    const body = { metadata: { annotations: { [refreshAnnotation]: 'normal', ...hydrate } } };
    await cluster.api.patch(applications, named, body, { type: 'merge' });
  };
  const askAgain = (): Promise<void> => cluster.api.recent.get(`refresh ${keyOf(named)}`, refreshAgainMs, refresh);
  return {
    services,
    subject: { ...named, kind: applications.kind },
    images: spec.images,
    interval: spec.interval,
    destination(moves) {
      source = writtenSource(currentAppContext(), git, moves);
      return destinationOf(context, currentAppContext(), git, source);
    },
    afterPush: refresh,
    async applied({ writtenAt = '' }, { lag }) {
      const { app } = currentAppContext();
      const revision = source && comparedRevision(app, sourcesOf(app).indexOf(source));
      const isLate = Date.now() - Date.parse(writtenAt) > refreshAgainMs;
      return lag || !revision
        ? undefined
        : { by: `Argo CD ${titleOf(app)}`, revision, askAgain: isLate ? askAgain : undefined };
    },
  };
}
