import { ifAny } from '../../../base/collections.ts';
import { type FluxSource, followedBranch } from '../../../model/api/flux.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import type { ImageAutomation } from '../kinds.ts';
import type { Dropped } from './selection.ts';

/** An ImageUpdateAutomation's settings, as a rollout's `git`. The repository and the file come from Flux's own objects. */

/** The automation pushed with it from its own namespace. */
export function loginToLend(source: FluxSource | undefined, namespace: string | undefined): Dropped[] {
  if (!source?.spec.secretRef || source.metadata.namespace === namespace) return [];
  const why =
    "a rollout in another namespace cannot push with it until flux.lendSecrets, in the controller's configuration, allows that";
  return [{ from: `GitRepository ${source.metadata.name}`, field: 'spec.secretRef', why }];
}

export function gitFor(
  { metadata, spec }: ImageAutomation,
  source: FluxSource | undefined,
): { git: GitSpec; dropped: Dropped[] } {
  const deployedBranch = source && followedBranch(source);
  const { checkout, commit, push } = spec.git ?? {};
  const { author, messageTemplate, signingKey } = commit ?? {};
  const branch = push?.branch ?? checkout?.ref.branch;
  const reviewRef = /:(refs\/for\/\S+)$/.exec(push?.refspec ?? '')?.[1];
  const isPlainMessage = !messageTemplate?.includes('{{');
  const git: GitSpec = {
    pushBranch: reviewRef ?? (branch === (deployedBranch ?? checkout?.ref.branch) ? undefined : branch),
    pushOptions: ifAny(Object.entries(push?.options ?? {}).map(([key, value]) => (value ? `${key}=${value}` : key))),
    message: isPlainMessage ? messageTemplate : undefined,
    author: author && { name: author.name || author.email, email: author.email },
  };
  const reasons = {
    'spec.git.commit.messageTemplate':
      !isPlainMessage && 'git.message has other fields, so the default message is used',
    'spec.git.commit.signingKey':
      signingKey &&
      "put the key under signingKey in a Secret of each rollout's namespace, and name that in git.signing",
    'spec.git.push.refspec': push?.refspec && !reviewRef && 'a rollout pushes to one ref',
  };
  const from = `ImageUpdateAutomation ${metadata.name}`;
  return { git, dropped: Object.entries(reasons).flatMap(([field, why]) => (why ? { from, field, why } : [])) };
}
