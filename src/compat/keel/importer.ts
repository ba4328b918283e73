import { formatDuration, hour, second } from '../../base/duration.ts';
import { valueAt } from '../../base/json.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { helmReleases } from '../../clients/flux/kinds.ts';
import { groupOf, type Resource } from '../../clients/kube/resource.ts';
import { apiVersion } from '../../model/api/fields.ts';
import type { KubeObject, WorkloadObject } from '../../model/api/objects.ts';
import type { ImageSpec, RolloutSpec } from '../../model/api/rollout-spec.ts';
import type { Selection } from '../../model/api/selection.ts';
import { baseNameOf, joinReference, splitReference } from '../../model/image/reference.ts';
import { compilePattern } from '../../model/select/filter.ts';
import { workloadKinds } from '../../observe/workloads.ts';
import type { Imported, Importer } from '../../runtime/feature.ts';
import { placeOf, readBlock } from './helm/block.ts';
import { hasKeelKeys } from './keys.ts';
import { followsDigest, type Policy, patternOfGlob, readVersion } from './policy.ts';
import { invalid } from './problems.ts';
import type { Schedule } from './schedule.ts';
import {
  type Declaration,
  defaultDeadlineHours,
  type FollowedImage,
  type KeelSettings,
  whatNeverMoves,
} from './settings.ts';
import { forcesLive, readWorkload } from './workload.ts';

type Dropped = Imported['dropped'];

const notKeels: Imported = { objects: [], dropped: [], passedOver: "it has no policy of Keel's" };

const droppedFor = (field: string, { cause, fix }: Problem): Dropped[number] => ({ field, why: `${cause} ${fix}` });

/** The nearest selection. With none, the running tag is followed. */
function selectionOf(policy: Policy, { name, tag }: FollowedImage, dropped: Dropped): Selection | undefined {
  const { kind, text, matchPreRelease } = policy;
  const pattern = text.slice(kind.length + 1);
  const differs = (why: string): void => void dropped.push({ field: `policy of ${name}`, why });
  if (kind === 'glob') return { order: 'alphabetical', allow: patternOfGlob(pattern) };
  if (kind === 'regexp') {
    const extract = 'compare' in compilePattern(pattern).namedGroups() ? '$compare' : undefined;
    return { order: 'alphabetical', allow: pattern, extract, allowDowngrade: true };
  }
  if (followsDigest(policy)) return undefined;
  if (kind === 'force') {
    const isVersion = readVersion(tag) !== undefined;
    const instead = isVersion ? 'takes the highest version' : `follows the content of ${tag}`;
    differs(`force takes any tag, and the rollout ${instead}. For the latest push, set select.order: newest-build.`);
    return isVersion ? { semver: '*-0', flavour: 'none' } : undefined;
  }
  if (tag === 'latest') {
    differs('from latest, the rollout moves only to a version that is known to be no step back.');
    return { semver: '*' };
  }
  const bump = kind === 'all' ? 'major' : kind;
  if (kind === 'all' || !matchPreRelease) return { bump, semver: '*-0', flavour: 'none' };
  if (readVersion(tag)?.prerelease.length)
    differs(
      `Keel keeps the suffix of ${tag} as it is. The rollout keeps a flavour, and leaves a prerelease or a revision.`,
    );
  return { bump };
}

function entryOf({ policy, votes }: KeelSettings, image: FollowedImage, dropped: Dropped): ImageSpec {
  const { running, tag, at, pullSecret, needsDigest } = image;
  const select = selectionOf(policy, image, dropped);
  const { name, digest } = splitReference(running);
  const credentials = pullSecret ? { secretRef: { name: pullSecret } } : undefined;
  const following = select ? { image: name, select } : { image: joinReference({ name, tag }) };
  // Neither restarts a pod that is up to date. A tag that moves can only be rolled out by its digest, an approval is
  // for one, and taking off one that Landfall wrote would replace the pods.
  const writing = select && !needsDigest && votes === 0 && !digest ? { pin: false } : { adopt: true };
  return { name: image.name, ...following, ...writing, at, credentials };
}

/** A fixed Monday, so that the same input gives the same output on any day. */
const sampleTime = Date.UTC(2024, 0, 1);

function intervalOf(schedule: Schedule | undefined, dropped: Dropped): string | undefined {
  if (!schedule) {
    const why = 'Keel waits for a webhook. The rollout polls, and so also takes tags that were pushed before.';
    dropped.push({ field: 'trigger', why });
    return undefined;
  }
  if (schedule.everyMs) return formatDuration(schedule.everyMs);
  const first = schedule.nextAfter(sampleTime) ?? sampleTime;
  const gapMs = (schedule.nextAfter(first) ?? first + hour) - first;
  const interval = formatDuration(Math.max(second, Math.min(gapMs, hour)));
  const why = `a rollout has an interval, here ${interval}, and no times. To write only at some, set gates.windows.`;
  dropped.push({ field: 'pollSchedule', why });
  return interval;
}

function approvalOf({ votes, deadlineHours }: KeelSettings, dropped: Dropped): Pick<RolloutSpec, 'gates' | 'suspend'> {
  if (votes === 0) return {};
  if (deadlineHours !== defaultDeadlineHours)
    dropped.push({ field: 'approvalDeadline', why: 'an image waits for its approval without a deadline.' });
  if (votes > 1) {
    const why = `a rollout takes one approval, not ${votes}, so this one is suspended. Unset suspend if one is enough.`;
    dropped.push({ field: 'approvals', why });
  }
  return { gates: { approval: 'Manual' }, suspend: votes > 1 || undefined };
}

function rolloutOf({ kind }: Resource, object: KubeObject, declaration: Declaration): Imported {
  const { metadata } = object;
  const { settings, images, notes } = declaration;
  const dropped = notes.map((note) => droppedFor('a setting', note));
  if (!settings && dropped.length === 0) return notKeels;
  if (!settings) return { objects: [], dropped };
  if (settings instanceof Refusal) return { objects: [], dropped: [droppedFor('all', settings.problem), ...dropped] };
  const entries = images.flatMap((image) => {
    const problem = image.refusal ?? whatNeverMoves({ ...declaration, images: [image] })[0];
    const isPinned = image.tag.includes(':');
    if (!problem && !isPinned) return entryOf(settings, image, dropped);
    const field = `image ${image.name}`;
    dropped.push(problem ? droppedFor(field, problem) : { field, why: 'it is pinned to a digest.' });
    return [];
  });
  if (entries.length === 0) return { objects: [], dropped };
  const spec: RolloutSpec = {
    target: { kind, name: metadata.name },
    images: entries,
    independent: entries.length > 1 || undefined,
    interval: intervalOf(settings.schedule, dropped),
    forceLive: forcesLive(object) || undefined,
    ...approvalOf(settings, dropped),
  };
  const name = kind === 'Deployment' ? metadata.name : `${metadata.name}-${kind.toLowerCase()}`;
  const rollout = { apiVersion, kind: 'ImageRollout', metadata: { name, namespace: metadata.namespace }, spec };
  return { objects: [rollout], dropped };
}

/** A file may hold a patch, or anything else that no API server would take. */
function hasContainers(workload: WorkloadObject): boolean {
  const spec =
    valueAt(workload, ['spec', 'template', 'spec']) ??
    valueAt(workload, ['spec', 'jobTemplate', 'spec', 'template', 'spec']);
  const isSound = (list: unknown): boolean =>
    Array.isArray(list) &&
    list.every(
      (one) => typeof valueAt(one, ['name']) === 'string' && typeof (valueAt(one, ['image']) ?? '') === 'string',
    );
  const [init, volumes] = [valueAt(spec, ['initContainers']) ?? [], valueAt(spec, ['volumes']) ?? []];
  return isSound(valueAt(spec, ['containers'])) && isSound(init) && Array.isArray(volumes) && volumes.every(Boolean);
}

function workloadImporter(resource: Resource<WorkloadObject>): Importer {
  return {
    group: groupOf(resource),
    kind: resource.kind,
    isCommonKind: true,
    convert(object) {
      const workload = object as unknown as WorkloadObject;
      if (!object.metadata.name || !hasContainers(workload)) {
        const { problem } = invalid(
          "It has Keel's keys, but no name or no list of containers.",
          'Give the whole workload.',
        );
        return hasKeelKeys(object.metadata) ? { objects: [], dropped: [droppedFor('all', problem)] } : notKeels;
      }
      // From the cluster, it shows which digests are Landfall's own.
      const imageManagers = object.metadata.managedFields && resource.trim?.(workload).imageManagers;
      return rolloutOf(resource, object, readWorkload({ imageManagers, ...workload }));
    },
  };
}

/** A chart's own values are not in the object, so only what `spec.values` spells is seen. */
const helmReleaseImporter: Importer = {
  group: groupOf(helmReleases),
  kind: helmReleases.kind,
  isCommonKind: true,
  convert(object) {
    const block = readBlock(valueAt(object, ['spec', 'values']));
    if (!block) return notKeels;
    const images = block.images.map((given, position): FollowedImage => {
      const { image, pullSecret, paths } = given;
      const base = baseNameOf(image);
      const name =
        block.images.findIndex((one) => baseNameOf(one.image) === base) < position ? `${base}-${position}` : base;
      const { tag, digest } = splitReference(image);
      const unknown = invalid(`spec.values has no ${paths.tag}.`, 'Set it to the tag that runs.').problem;
      const refusal = paths.tag && !tag ? unknown : undefined;
      const at = placeOf(given);
      return {
        name,
        running: image,
        tag: digest ?? tag ?? 'latest',
        at,
        pullSecret,
        needsDigest: !!paths.digest,
        refusal,
      };
    });
    return rolloutOf(helmReleases, object, { ...block, images });
  },
};

export const keelImporters = [...workloadKinds.map(({ resource }) => workloadImporter(resource)), helmReleaseImporter];
