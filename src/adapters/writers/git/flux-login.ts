import { minute } from '../../../base/duration.ts';
import { orRefusal, Refusal, refusedWith } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { isLent, isOwnSource, remoteOf } from '../../../clients/flux/logins.ts';
import { openRepository } from '../../../clients/git/repositories.ts';
import type { Remote } from '../../../clients/git/types.ts';
import { type FluxLink, fluxTitle } from '../../../model/api/flux.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { BranchLink } from '../../../model/edit/flux-repository.ts';
import type { TargetContext } from '../../../ports/target.ts';

/** Whose login a commit to a Flux source's repository is pushed with, where the rollout names none. */

export interface SourceRemote extends Remote {
  /** It is from another namespace, so the rollout may use it for its own target's files and no more. */
  borrowedCredentials?: boolean;
}

/** Flux's key is usually read-only, and a person's commit should be their own. */
async function asPerson(context: TargetContext, { source, branch }: BranchLink): Promise<Remote> {
  const { cluster, services } = context;
  const own = { url: source.spec.url ?? '' };
  const tryOwn = (): Promise<unknown> => orRefusal(openRepository(services, own).tip(branch, minute));
  const answer = await cluster.api.recent.get(`own Git login ${own.url}`, Number.POSITIVE_INFINITY, tryOwn);
  return refusedWith(answer, 'GitDenied', 'HostKeyUnknown') ? remoteOf(context, source) : own;
}

const ownLoginFix = 'Give the rollout a login of its own, with git.secretRef.';

function notLent({ namespace }: TargetContext, { source }: BranchLink): Refusal {
  const cause = `The login of ${fluxTitle(source)} is not lent to rollouts in namespace ${namespace}.`;
  const setting = `flux: {lendSecrets: [{sources: [${keyOf(source.metadata)}], namespaces: [${namespace}]}]}`;
  return new Refusal({
    reason: 'GitDenied',
    cause,
    fix: `${ownLoginFix} Or have the administrator configure: ${setting}`,
  });
}

/** A tenant could point a Kustomization of their own at any path of the source, and their spec at any file or branch. */
function checkUseOfLentLogin(git: GitSpec, { source, branch }: BranchLink, outermost: FluxLink | undefined): void {
  const { path, file, helm, sharedWith, pushBranch } = git;
  const given = { path, file, helm, sharedWith, pushBranch, branch: git.branch === branch ? undefined : git.branch };
  const named = Object.entries(given).flatMap(([field, value]) => (value === undefined ? [] : `git.${field}`));
  const lent = `The login of ${fluxTitle(source)} is lent only for the files`;
  if (named.length > 0) {
    const cause = `${lent} that Flux deploys the target from, and the rollout sets ${listed(named)}.`;
    throw new Refusal({ reason: 'GitDenied', cause, fix: `Leave that out. Or: ${ownLoginFix}` });
  }
  if (outermost?.deployer.metadata.namespace === source.metadata.namespace) return;
  const cause = `${lent} that a Kustomization in namespace ${source.metadata.namespace} leads to, and none leads to this target.`;
  throw new Refusal({ reason: 'GitDenied', cause, fix: ownLoginFix });
}

/** `outermost` is the last Kustomization on the way to the target that reads the link's branch. */
export async function sourceRemote(
  context: TargetContext,
  git: GitSpec,
  link: BranchLink,
  outermost: FluxLink | undefined,
): Promise<SourceRemote> {
  const { source } = link;
  if (!source.spec.secretRef) return { url: source.spec.url ?? '' };
  if (context.services.actor === 'person') return asPerson(context, link);
  if (isOwnSource(context, source)) return remoteOf(context, source);
  if (!isLent(context, source)) throw notLent(context, link);
  checkUseOfLentLogin(git, link, outermost);
  return { ...(await remoteOf(context, source)), borrowedCredentials: true };
}
