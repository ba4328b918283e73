import { invalidArgument } from '../../../base/problem.ts';
import { chainOf } from '../../../clients/flux/chain.ts';
import { requestFetch } from '../../../clients/flux/reconcile.ts';
import { settingsOf } from '../../../clients/git/spec.ts';
import { uncached } from '../../../clients/kube/cluster.ts';
import { whole } from '../../../clients/kube/resource.ts';
import { deployerName, type FluxLink } from '../../../model/api/flux.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import { suspensionsOn } from '../../../model/diagnose/flux-conditions.ts';
import { carries } from '../../../model/diagnose/rollout.ts';
import type { BranchLink } from '../../../model/edit/flux-repository.ts';
import type { AppliedRevision, GitAwareTarget, GitDestination, GitWriterOptions } from '../../../ports/git.ts';
import type { Move, Observation, TargetContext } from '../../../ports/target.ts';
import { remoteLike } from '../../flux-context.ts';
import { appliedTo, deployersOf } from './deployers.ts';
import { filesPlanner } from './files-planner.ts';
import { fluxDestination, linkFor, noBranch, readsSameBranch } from './flux-destination.ts';
import { appliedByFlux } from './flux-follow.ts';

/** The links of a chain that a commit enters by. With a repository that none names, it is the innermost Kustomization. */
function fetchingLinks(chain: readonly FluxLink[], link: BranchLink | undefined): FluxLink[] {
  if (link) return chain.filter(({ source }) => readsSameBranch(link, source));
  return chain.filter(({ deployer }) => deployer.kind === 'Kustomization').slice(0, 1);
}

/** For any target but an Application: Flux's objects, or else `spec.git`, say which files it is deployed from. */
export function filesOptions(context: TargetContext, target: GitAwareTarget, git: GitSpec): GitWriterOptions {
  const { cluster, namespace, spec, services } = context;
  const { resource } = target;
  const subject = { namespace, kind: resource?.kind ?? spec.target.kind, name: target.name ?? spec.target.name };
  // Both as of the last destination, which is asked for before a push and before a write is followed.
  let chain: FluxLink[] = [];
  let fetching: FluxLink[] = [];

  async function destination(moves: readonly Move[]): Promise<GitDestination> {
    const object = resource && (await cluster.read.get(resource, subject));
    chain = object ? await chainOf(cluster, resource, object) : [];
    const link = linkFor(chain, git, moves);
    fetching = fetchingLinks(chain, link);
    const releaseName = object?.metadata.annotations?.['meta.helm.sh/release-name'];
    const hasNamespaceFromDeployer = chain[0]?.deployer.spec.targetNamespace === namespace;
    // Labels can be forged, and a chain's first link has been checked against its inventory.
    const [own] = link ? chain : [];
    const deployers = own ? [deployerName(own.deployer)] : deployersOf(object);
    const request = {
      ...{ path: git.path ?? '.', file: git.file, helm: { namespace, releaseName, ...git.helm } },
      target: { ...subject, deployers, sharedWith: git.sharedWith, hasNamespaceFromDeployer },
    };
    if (link) {
      const { settings, flux } = await fluxDestination(context, git, chain, link);
      const warnings = target.warnings ? [] : suspensionsOn(chain);
      return { ...settings, warnings, planner: filesPlanner(request, git, flux) };
    }
    if (git.repository === undefined) {
      const cause = `Only Flux and Argo CD name their own repositories, and no object of Flux's deploys this ${subject.kind}.`;
      const fix = 'Name the repository with --git-repository, or git.repository.';
      throw chain.length > 0 ? noBranch(chain, git) : invalidArgument(cause, fix);
    }
    const settings = { ...(await settingsOf(git, cluster, namespace)), url: git.repository };
    const renderContext = { services, remoteFor: async (url: string) => remoteLike(settings, url) };
    return { ...settings, planner: filesPlanner(request, git, { context: renderContext }) };
  }

  async function byDeployer(attempt: Attempt, observation: Observation): Promise<AppliedRevision | undefined> {
    const [innermost, ...outer] = fetching;
    if (innermost) return appliedByFlux(cluster, chain, [innermost, ...outer], attempt, observation);
    const object = resource && (await cluster.api.get(whole(resource), subject));
    return object && appliedTo(cluster, object, attempt);
  }

  return {
    ...{ services, subject, images: spec.images, interval: spec.interval, destination },

    async afterPush(commit) {
      const sources = fetching.flatMap(({ source }) => (source?.kind === 'GitRepository' ? source : []));
      await Promise.all(sources.map((source) => requestFetch(cluster, source, commit)));
    },

    async applied(attempt, observation) {
      const applied = await byDeployer(attempt, observation);
      if (!applied || applied.delivery?.afterFetch) return applied;
      // The apply may have come after the pass began, and must not be judged by what was seen before it.
      const { sources } = await target.observe(uncached(cluster));
      const isTaken = attempt.changes?.every((change) =>
        sources.some(({ id, image }) => id === change.source && carries(image, change)),
      );
      return isTaken ? undefined : applied;
    },
  };
}
