import { invalidArgument, Refusal } from '../../../base/problem.ts';
import { readRoute } from '../../../clients/flux/route.ts';
import { settingsOf } from '../../../clients/git/spec.ts';
import { isSameRepository } from '../../../clients/git/url.ts';
import { type FluxLink, type FluxSource, fluxTitle, followedBranch } from '../../../model/api/flux.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import { type BranchLink, branchLinks, linkToWrite } from '../../../model/edit/flux-repository.ts';
import type { GitDestination } from '../../../ports/git.ts';
import type { Move, TargetContext } from '../../../ports/target.ts';
import { renderContextOf } from '../../flux-context.ts';
import type { FluxPlanning } from './files-planner.ts';
import { sourceRemote } from './flux-login.ts';

/** Finds the repository, the branch and the way to the files from Flux's own objects. */

export function readsSameBranch({ source, branch }: BranchLink, other: FluxSource | undefined): boolean {
  return (
    other !== undefined && followedBranch(other) === branch && isSameRepository(other.spec.url ?? '', source.spec.url)
  );
}

/** The link whose branch takes the commit. Nothing where the spec names a repository or a branch that none reads. */
export function linkFor(chain: readonly FluxLink[], git: GitSpec, moves: readonly Move[]): BranchLink | undefined {
  const fits = ({ source, branch }: BranchLink): boolean =>
    (git.repository === undefined || isSameRepository(git.repository, source.spec.url)) &&
    (git.branch ?? branch) === branch;
  const usual = linkToWrite(
    chain,
    moves.flatMap(({ from, to }) => [from, to]),
  );
  return [usual ?? [], branchLinks(chain)].flat().find(fits);
}

/** For a target of Flux's that no commit to a branch would reach. */
export function noBranch(chain: readonly FluxLink[], git: GitSpec): Refusal {
  const [followed] = branchLinks(chain);
  if (followed) {
    const cause = `${fluxTitle(followed.source)} follows ${followed.branch}, so a commit to ${git.branch} would not reach it.`;
    return invalidArgument(
      cause,
      'Drop the branch. To push elsewhere and wait for a merge: --git-push-branch, or git.pushBranch.',
    );
  }
  const { deployer, source } = chain.find((link) => link.deployer.spec.sourceRef) ?? chain[0] ?? {};
  const fix = 'Name the repository that it is made from, with --git-repository or git.repository.';
  if (source) {
    const what = source.kind === 'GitRepository' ? 'follows no branch' : 'is no Git repository';
    return new Refusal({ reason: 'WriteHasNoEffect', cause: `${fluxTitle(source)} ${what}.`, fix });
  }
  const title = deployer ? fluxTitle(deployer) : 'Flux';
  if (!deployer?.spec.sourceRef) return invalidArgument(`No Kustomization applies ${title}.`, fix);
  const cause = `The source of ${title} does not exist, or may not be read.`;
  return new Refusal({ reason: 'Forbidden', cause, fix: `Start the controller with --enable flux. Or: ${fix}` });
}

/** An unsigned commit would stop Flux from taking any later one, for all that it deploys. */
function checkSigned({ services }: TargetContext, git: GitSpec, { source }: BranchLink): void {
  const verifiesCommits = source.spec.verify && source.spec.verify.mode !== 'Tag';
  // A person's own Git may sign, and a forge signs what it merges.
  if (!verifiesCommits || git.signing || git.pullRequest || git.pushBranch || services.actor === 'person') return;
  const cause = `${fluxTitle(source)} takes only signed commits, and the rollout has no key.`;
  throw new Refusal({
    reason: 'SigningFailed',
    cause,
    fix: 'Name a key that it trusts in git.signing, or set git.pullRequest.',
  });
}

export async function fluxDestination(
  context: TargetContext,
  git: GitSpec,
  chain: readonly FluxLink[],
  link: BranchLink,
): Promise<{ settings: Omit<GitDestination, 'planner'>; flux: FluxPlanning }> {
  const { cluster, namespace } = context;
  checkSigned(context, git, link);
  const isRepository = (source: FluxSource | undefined): boolean => readsSameBranch(link, source);
  const outermost = chain.findLast(({ source }) => isRepository(source));
  const url = git.repository ?? link.source.spec.url ?? '';
  const remote = git.secretRef || git.repository ? { url } : await sourceRemote(context, git, link, outermost);
  const settings = { ...(await settingsOf(git, cluster, namespace)), ...remote, branch: link.branch };
  const isLent = 'borrowedCredentials' in remote && remote.borrowedCredentials;
  const { route, chartSources } = await readRoute(cluster, chain, isRepository);
  const renderContext = renderContextOf(context, chartSources, isLent ? undefined : settings);
  return { settings, flux: { route: { ...route, isLent }, context: renderContext } };
}
