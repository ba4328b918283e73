import { groupBy, unique } from '../../base/collections.ts';
import { fingerprint } from '../../base/json.ts';
import { apiVersion } from '../api/fields.ts';
import type { LabelSelector } from '../api/objects.ts';
import type { RolloutPolicy } from '../api/rollout-policy.ts';
import { splitReference } from '../image/reference.ts';
import { readTag } from '../image/tag-shape.ts';
import { repositoryOf } from './entries.ts';

/** The policies that `landfall init` prints. */

/** For versions, and for other tags. Each narrowing has its own, so that one team's policy does not replace another's. */
export function proposedNames(
  selector: LabelSelector | undefined,
  patterns: readonly string[] | undefined,
): [string, string] {
  const suffix = (selector ?? patterns) ? `-${fingerprint([selector, patterns], 6)}` : '';
  return [`follow-versions${suffix}`, `follow-tags${suffix}`];
}

export interface ProposalRequest {
  namespace: string;
  names: readonly [versions: string, tags: string];
  selector?: LabelSelector;
  /** For the images whose tags are versions. */
  follow: string;
  /** Those that should follow. */
  images: readonly string[];
  /** Those that no pattern may cover. */
  otherImages: readonly string[];
}

const repositoriesIn = (images: readonly string[]): string[] =>
  unique(images.map((image) => repositoryOf({ image }))).sort();

/** A folder of a registry becomes one pattern, where all that is used from it is meant. Docker Hub's library is no team's. */
function patternsFor(meant: readonly string[], others: readonly string[]): string[] {
  const folders = groupBy(meant, (repository) => repository.slice(0, repository.lastIndexOf('/') + 1));
  return [...folders].flatMap(([folder, repositories]) => {
    const isWhole =
      repositories.length > 1 && folder !== 'docker.io/library/' && !others.some((other) => other.startsWith(folder));
    return isWhole ? [`${folder}*`] : repositories;
  });
}

/** A tag that is no version has no next one, so it is followed by its digest. A bare digest has nothing to follow. */
export function proposePolicies({
  namespace,
  names,
  selector,
  follow,
  images,
  otherImages,
}: ProposalRequest): RolloutPolicy[] {
  const tagged = images.filter((image) => splitReference(image).tag || !splitReference(image).digest);
  const hasVersion = (image: string): boolean =>
    follow !== 'digest' && readTag(splitReference(image).tag ?? 'latest') !== undefined;
  const versioned = repositoriesIn(tagged.filter(hasVersion));
  const unversioned = repositoriesIn(tagged).filter((repository) => !versioned.includes(repository));
  const all = repositoriesIn([...images, ...otherImages]);
  const policy = (name: string, value: string, repositories: string[]): RolloutPolicy[] => {
    if (repositories.length === 0) return [];
    const patterns = patternsFor(
      repositories,
      all.filter((repository) => !repositories.includes(repository)),
    );
    const spec = {
      selector,
      images: patterns,
      follow: value,
      template: { verify: { onFailure: 'RollBack' as const } },
    };
    return [{ apiVersion, kind: 'RolloutPolicy', metadata: { name, namespace }, spec }];
  };
  return [...policy(names[0], follow, versioned), ...policy(names[1], 'digest', unversioned)];
}
