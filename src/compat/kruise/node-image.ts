import { groupBy, unique, uniqueBy } from '../../base/collections.ts';
import type { ImagePull } from '../../model/api/image-pull.ts';
import { controllerOf } from '../../model/api/objects.ts';
import { parseImageId } from '../../model/image/content.ts';
import { repositoryName, tryParseReference } from '../../model/image/reference.ts';
import type { NodePullState } from '../../prepull/scheduler.ts';
import type { NodeImage, TagSpec, TagStatus } from './kinds.ts';
import { explained, wholeSeconds } from './status.ts';

type TagOwner = NonNullable<TagSpec['ownerReferences']>[number];

/** One job's word on one image on one node. */
export interface NodeImageReport {
  repository: string;
  owner: TagOwner;
  policy: string | undefined;
  status: TagStatus;
}

/** Where two jobs differ on a tag, the first of these is shown. */
const phases = ['Pulling', 'Failed', 'Waiting', 'Succeeded'];

const unowned = 'Landfall pulls only for jobs. Make an ImagePullJob with this node in selector.names.';

function phaseOf({ state, task }: NodePullState): string {
  if (state === 'pending') return task ? 'Pulling' : 'Waiting';
  return state === 'failed' ? 'Failed' : 'Succeeded';
}

export function claimOf(pull: ImagePull, entry: NodePullState): NodeImageReport | undefined {
  const { state, pull: nodePull, problem, imageId, startedAt, settledAt } = entry;
  const [job, reference] = [controllerOf(pull), tryParseReference(nodePull.image.name)];
  if (!job || !reference) return undefined;
  const repository = repositoryName(reference).replace(/^docker\.io\/(library\/(?=[^/]+$))?/, '');
  const phase = phaseOf(entry);
  const held =
    phase === 'Succeeded' && ((state === 'pulled' && nodePull.image.digest) || parseImageId(imageId)?.digest);
  const { apiVersion, kind, name, uid } = job;
  const owner = { apiVersion, kind, name, uid, namespace: pull.metadata.namespace };
  return {
    repository,
    owner,
    policy: pull.spec.imagePullPolicy,
    status: {
      tag: reference.digest ?? reference.tag ?? 'latest',
      phase,
      progress: phase === 'Succeeded' ? 100 : undefined,
      startTime: startedAt ? wholeSeconds(startedAt) : undefined,
      completionTime: settledAt && state !== 'pending' ? wholeSeconds(settledAt) : undefined,
      imageID: held ? `${repository}@${held}` : undefined,
      message: problem && explained(problem),
    },
  };
}

/**
 * The spec and status that show these claims. `stands` says whether an earlier owner that makes no claim still counts:
 * a job that finished before this process began, or one that another controller serves.
 */
export function withClaims(
  before: NodeImage | undefined,
  claims: readonly NodeImageReport[],
  stands: (owner: TagOwner) => boolean,
): Required<Pick<NodeImage, 'spec' | 'status'>> {
  const byRepository = groupBy(claims, ({ repository }) => repository);
  const repositories = unique([...Object.keys(before?.spec?.images ?? {}), ...byRepository.keys()]).flatMap((name) => {
    const [known, claimed] = [before?.spec?.images?.[name], byRepository.get(name) ?? []];
    const names = unique([...(known?.tags ?? []).map(({ tag }) => tag), ...claimed.map(({ status }) => status.tag)]);
    const tags = names.flatMap((tag) => {
      const spec = known?.tags?.find((entry) => entry.tag === tag);
      const status = before?.status?.imageStatuses?.[name]?.tags?.find((entry) => entry.tag === tag);
      const own = claimed.filter((claim) => claim.status.tag === tag);
      return tagOf(tag, { spec, status }, own, stands) ?? [];
    });
    return tags.length > 0 ? [{ name, known, tags }] : [];
  });
  const statuses = repositories.flatMap(({ tags }) => tags.map(({ status }) => status));
  const amount = (wanted: string): number => statuses.filter(({ phase }) => phase === wanted).length;
  const images = repositories.map(({ name, known, tags }) => [name, { ...known, tags: tags.map(({ spec }) => spec) }]);
  const imageStatuses = repositories.map(({ name, tags }) => [name, { tags: tags.map(({ status }) => status) }]);
  return {
    spec: images.length > 0 ? { images: Object.fromEntries(images) } : {},
    status: {
      ...{ desired: statuses.length, waiting: amount('Waiting'), pulling: amount('Pulling') },
      succeeded: amount('Succeeded'),
      failed: amount('Failed'),
      imageStatuses: images.length > 0 ? Object.fromEntries(imageStatuses) : undefined,
    },
  };
}

function tagOf(
  tag: string,
  before: { spec?: TagSpec; status?: TagStatus },
  claims: readonly NodeImageReport[],
  stands: (owner: TagOwner) => boolean,
): { spec: TagSpec; status: TagStatus } | undefined {
  const earlier = before.spec?.ownerReferences ?? [];
  const [shown] = claims.toSorted((a, b) => phases.indexOf(a.status.phase) - phases.indexOf(b.status.phase));
  if (!shown && before.spec && earlier.length === 0)
    return { spec: before.spec, status: { tag, phase: 'Failed', message: unowned } };
  const owners = uniqueBy([...earlier.filter(stands), ...claims.map(({ owner }) => owner)], ({ uid = '' }) => uid);
  if (owners.length === 0) return undefined;
  const ownerReferences = owners.sort((a, b) => (a.uid ?? '').localeCompare(b.uid ?? ''));
  // Two controllers that each wrote their own policy would never stop.
  const isAlways = claims.some(({ policy }) => policy === 'Always');
  const imagePullPolicy =
    owners.length > claims.length ? before.spec?.imagePullPolicy : isAlways ? 'Always' : shown?.policy;
  return {
    spec: { ...before.spec, tag, ownerReferences, imagePullPolicy },
    status: shown?.status ?? before.status ?? { tag, phase: 'Waiting' },
  };
}
