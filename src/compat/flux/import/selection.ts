import { sameJson } from '../../../base/json.ts';
import { Refusal, tried } from '../../../base/problem.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import type { Selection } from '../../../model/api/selection.ts';
import { isTag } from '../../../model/image/reference.ts';
import { checkSelection } from '../../../model/select/rank.ts';
import type { ImportedTogether } from '../../../runtime/feature.ts';
import type { ImagePolicy, ImageRepository } from '../kinds.ts';
import { defaultExclusions } from '../ranking.ts';

/** An ImagePolicy and its ImageRepository, as an entry of a rollout's `images`. */

export type Dropped = ImportedTogether['dropped'][number];

/** The same as a glob, for a pattern of only plain text, anchors, `.*` and escaped signs. */
export function globFor(pattern: string): string | undefined {
  const [, start, body, end] = /^(\^?)((?:[\w-]|\\[.-]|\.[*+]?)*)(\$?)$/.exec(pattern) ?? [];
  if (body === undefined) return undefined;
  const signs: Record<string, string> = { '.*': '*', '.+': '?*', '.': '?' };
  const glob = body.replace(/\\.|\.[*+]?/g, (piece) => signs[piece] ?? piece.slice(1));
  return `${start ? '' : '*'}${glob}${end ? '' : '*'}`.replace(/\*+/g, '*');
}

/** The one tag that a pattern such as `^latest$` admits. */
function onlyTag(pattern = ''): string | undefined {
  const tag = /^\^((?:[\w-]|\\[.-])+)\$$/.exec(pattern)?.[1]?.replaceAll('\\', '');
  return tag && isTag(tag) ? tag : undefined;
}

/** Flux never looks at what runs, and reads any suffix as a prerelease. */
function selectionOf({ policy, filterTags }: ImagePolicy['spec']): Selection | string {
  const { semver, alphabetical, numerical } = policy;
  const filter = { allow: filterTags?.pattern || undefined, extract: filterTags?.extract || undefined };
  // Flux takes only versions of three numbers, and a shorter tag usually moves.
  if (semver)
    return {
      semver: semver.range,
      ...filter,
      allow: filter.allow ?? '^v?[0-9]+[.][0-9]+[.][0-9]+($|[-+])',
      flavour: 'none',
      allowDowngrade: true,
    };
  if (!alphabetical && !numerical) return 'it names no order';
  if ((alphabetical ?? numerical)?.order === 'desc') return 'a rollout cannot take the least tag, as desc does';
  return { order: alphabetical ? 'alphabetical' : 'numeric', ...filter, allowDowngrade: true };
}

const loginAdvice = {
  serviceAccountName: "the pods' own pull secrets are used in its place",
  provider: 'give the controller a cloud login under credentials in its configuration',
  certSecretRef: "put the certificates under registries in the controller's configuration",
  proxySecretRef: 'set HTTPS_PROXY on the controller',
  insecure: "allow that under registries in the controller's configuration",
};

function droppedSettings({ metadata, spec }: ImageRepository, namespace: string | undefined): Omit<Dropped, 'from'>[] {
  const given: Record<string, unknown> = spec;
  const set = Object.entries(loginAdvice).filter(([field]) => given[field] && given[field] !== 'generic');
  const dropped = set.map(([field, why]) => ({ field: `spec.${field}`, why }));
  if (spec.secretRef && namespace !== metadata.namespace)
    dropped.push({
      field: 'spec.secretRef',
      why: "a rollout reads no Secret of another namespace, and uses the pods' own pull secrets",
    });
  const inexact = spec.exclusionList?.filter((pattern) => !globFor(pattern)) ?? [];
  return [
    ...dropped,
    ...inexact.map((pattern) => ({
      field: 'spec.exclusionList',
      why: `${pattern} is no glob, so those tags may now be chosen. Narrow select.allow`,
    })),
  ];
}

/** No entry where the rollout would choose other tags. `namespace` is the rollout's. */
export function entryFor(
  policy: ImagePolicy,
  repository: ImageRepository,
  namespace: string | undefined,
): { entry?: ImageSpec; dropped: Dropped[] } {
  const { metadata, spec } = policy;
  const from = `ImagePolicy ${metadata.name}`;
  const { image, secretRef, exclusionList = [] } = repository.spec;
  const dropped = droppedSettings(repository, namespace).map((one) => ({
    from: `ImageRepository ${repository.metadata.name}`,
    ...one,
  }));
  const tag = onlyTag(spec.filterTags?.pattern);
  const chosen = tag ? undefined : selectionOf(spec);
  const fault = typeof chosen === 'object' ? tried(() => checkSelection(chosen)) : chosen;
  if (typeof chosen === 'string' || fault instanceof Refusal)
    return { dropped: [{ from, field: 'all', why: fault instanceof Refusal ? fault.problem.cause : String(chosen) }] };
  const ignore = sameJson(exclusionList, defaultExclusions)
    ? []
    : exclusionList.flatMap((pattern) => globFor(pattern) ?? []);
  const { digestReflectionPolicy: reflection = 'Never' } = spec;
  if (reflection === 'IfNotPresent')
    dropped.push({
      from,
      field: 'spec.digestReflectionPolicy',
      why: 'a pinned tag is followed when it is pushed again, as with Always',
    });
  const entry: ImageSpec = {
    name: metadata.name,
    image: tag ? `${image}:${tag}` : image,
    select: chosen && { ...chosen, ignore: ignore.length > 0 ? ignore : undefined },
    ...(reflection === 'Never' ? { pin: false } : { adopt: true }),
    credentials: secretRef && namespace === repository.metadata.namespace ? { secretRef } : undefined,
  };
  return { entry, dropped };
}
