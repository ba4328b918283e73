import { posix } from 'node:path';
import { groupBy, unique } from '../../../base/collections.ts';
import { sameJson } from '../../../base/json.ts';
import { invalidArgument } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { settingsOf } from '../../../clients/git/spec.ts';
import type { FileChange, Remote } from '../../../clients/git/types.ts';
import { parseGitUrl } from '../../../clients/git/url.ts';
import { uncached } from '../../../clients/kube/cluster.ts';
import { whole } from '../../../clients/kube/resource.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import { carries } from '../../../model/diagnose/rollout.ts';
import type { AppliedRevision, FilePlanner, GitWriterOptions } from '../../../ports/git.ts';
import type { Target, TargetContext } from '../../../ports/target.ts';
import type { FilesRequest, RolloutTarget } from '../../../render/contract.ts';
import { planFiles } from '../../../render/plan.ts';
import { reachOf } from '../../../render/proof.ts';
import { runningTags } from '../../moves.ts';
import { appliedTo, deployersOf, namespaceSetByFlux } from './deployers.ts';

/** A remote base on the same server is read with the same login. No other server sees it. */
function remoteLike(own: Remote, url: string): Remote {
  const [ours, theirs] = [own.url, url].map(parseGitUrl).map(({ transport, host, port }) => [transport, host, port]);
  return sameJson(ours, theirs) ? { ...own, url } : { url };
}

/** A repository's environments often use the same names, and one rollout must not move them all by default. */
function checkOneFolder(files: readonly FileChange[]): void {
  const folders = unique(files.map(({ path }) => posix.dirname(path)));
  if (folders.length < 2) return;
  const cause = `The image is in ${listed(folders, 5)}, and nothing says which of them is deployed here.`;
  throw invalidArgument(cause, 'Name the folder with --git-path, or git.path. To edit them all, give the path ".".');
}

function plannerOf(
  target: TargetContext,
  remote: Remote,
  request: Omit<FilesRequest, 'images'> & { target: RolloutTarget },
): FilePlanner {
  const { services, spec } = target;
  const context = { services, remoteFor: async (url: string) => remoteLike(remote, url) };
  return {
    key: [request, spec.git?.path],
    async plan(tree, moves, branch) {
      const images = [...groupBy(moves, ({ spec, to }) => JSON.stringify([to, spec.replaces, spec.at])).values()].map(
        (own) => {
          const [
            {
              to,
              spec: { replaces, at },
            },
          ] = own;
          return { image: to, replaces, at, running: runningTags(own) };
        },
      );
      const asked = { ...request, images, target: { ...request.target, branch } };
      const { files, edits, moves: moved, warnings, provedBy } = await planFiles(tree, asked, context);
      if (spec.git?.path === undefined && !provedBy) checkOneFolder(files);
      return {
        files,
        warnings,
        ...reachOf(moved),
        edits: edits.map(({ file, path, from, to }) => ({ where: `${file} ${path}`, from, to })),
        evidence: provedBy ? [`Rendered with ${provedBy}, the edited files yield the wanted reference.`] : [],
      };
    },
  };
}

/** For a target that does not know its own repository: `spec.git` says which files it is deployed from. */
export function filesOptions(context: TargetContext, target: Target, git: GitSpec): GitWriterOptions {
  const { cluster, namespace, spec, services } = context;
  const { resource } = target;
  const subject = { namespace, kind: resource?.kind ?? spec.target.kind, name: target.name ?? spec.target.name };
  return {
    ...{ services, subject, images: spec.images, interval: spec.interval },

    async destination() {
      if (git.repository === undefined) {
        const cause = `Only an Argo CD Application names its own repository, and this is a ${subject.kind}.`;
        throw invalidArgument(cause, 'Name the repository with --git-repository, or git.repository.');
      }
      const settings = { ...(await settingsOf(git, cluster, namespace)), url: git.repository };
      const object = resource && (await cluster.read.get(resource, subject));
      const releaseName = object?.metadata.annotations?.['meta.helm.sh/release-name'];
      const helm = { namespace, releaseName, ...git.helm };
      const hasNamespaceFromDeployer = object && (await namespaceSetByFlux(cluster, object)) === namespace;
      const request = {
        path: git.path ?? '.',
        file: git.file,
        helm,
        target: { ...subject, deployers: deployersOf(object), sharedWith: git.sharedWith, hasNamespaceFromDeployer },
      };
      return { ...settings, planner: plannerOf(context, settings, request) };
    },

    async applied(attempt: Attempt): Promise<AppliedRevision | undefined> {
      const object = resource && (await cluster.api.get(whole(resource), subject));
      const applied = object && (await appliedTo(cluster, object, attempt));
      if (!applied) return undefined;
      // The apply may have come after the pass began, and must not be judged by what was seen before it.
      const { sources } = await target.observe(uncached(cluster));
      const isTaken = attempt.changes?.every((change) =>
        sources.some(({ id, image }) => id === change.source && carries(image, change)),
      );
      return isTaken ? undefined : applied;
    },
  };
}
