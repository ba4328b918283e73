import { ifEverAvailable, type Problem } from '../base/problem.ts';
import { helmReleases } from '../clients/flux/kinds.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { followAnnotation } from '../model/api/follow.ts';
import { controllerOf, keyOf } from '../model/api/objects.ts';
import type { ImageRollout } from '../model/api/rollout.ts';
import type { RolloutPolicy } from '../model/api/rollout-policy.ts';
import type { Slot, Workload } from '../model/diagnose/workload.ts';
import {
  annotateCommand,
  annotatedSetting,
  invalidSetting,
  readAnnotations,
  type Setting,
  titleOf,
} from '../model/follow/annotations.ts';
import { coversImage, policiesSelecting, policySetting } from '../model/follow/policies.ts';
import { readFollowValue } from '../model/follow/values.ts';
import { hasTarget, movesImage } from '../rollout/ownership.ts';
import type { FollowContext } from './context.ts';
import type { FoundUse } from './images.ts';
import { asTarget, kindNamed, type Subject, subjectOf } from './kinds.ts';

/**
 * A workload and what deploys it state the same image, and only one rollout may move it. That is the one that a person
 * wrote; else the innermost annotation's; else the outermost policy's.
 */

export function otherRolloutsOf(context: FollowContext, subject: Subject): ImageRollout[] {
  return context
    .otherRolloutsIn(subject.object.metadata.namespace ?? '')
    .filter((rollout) => hasTarget(rollout, asTarget(subject)));
}

export function rolloutMoving(
  context: FollowContext,
  subjects: readonly Subject[],
  image: string,
): ImageRollout | undefined {
  const [found] = subjects.flatMap((subject) =>
    context
      .otherRolloutsIn(subject.object.metadata.namespace ?? '')
      .filter((rollout) => movesImage(rollout, asTarget(subject), image)),
  );
  return found;
}

export const policiesOf = (context: FollowContext, { object }: Subject): RolloutPolicy[] =>
  policiesSelecting(context.policiesIn(object.metadata.namespace ?? ''), object);

/** What the objects behind a container say of it, innermost first. Without a context, as in another cluster, no policy counts. */
export function innermostSetting(
  context: FollowContext | undefined,
  behind: readonly Subject[],
  { name, image }: Slot,
): { subject: Subject; setting: Setting } | undefined {
  const [first] = [
    ...behind.map((subject) => ({ subject, setting: annotatedSetting(readAnnotations(subject), name) })),
    ...behind.map((subject) => ({ subject, setting: context && policySetting(policiesOf(context, subject), image) })),
  ].flatMap(({ subject, setting }) => (setting ? { subject, setting } : []));
  return first;
}

/** A Kustomization holds much that its labels do not describe, so only its own annotation opts it in. */
export const takesPolicyFollow = ({ kind }: Subject): boolean => kind !== 'Kustomization';

/** Whether a deployer decides for an image of the objects in it that have no annotation. */
export function speaksFor(context: FollowContext, deployer: Subject, { image, containers }: FoundUse): boolean {
  const annotations = readAnnotations(deployer);
  if ([...containers, ''].some((container) => annotatedSetting(annotations, container))) return true;
  return takesPolicyFollow(deployer) && policySetting(policiesOf(context, deployer), image) !== undefined;
}

/** The workload's object, the resource that owns it, and its HelmRelease. */
export async function objectsBehind(
  { kinds }: FollowContext,
  cluster: Cluster,
  workload: Workload,
): Promise<Subject[]> {
  const read = async (
    named: { apiVersion?: string; kind: string; name: string; namespace?: string } | undefined,
  ): Promise<Subject[]> => {
    const resource = named && kindNamed(kinds, named);
    const object =
      resource &&
      (await ifEverAvailable(
        cluster.read.get(resource, { namespace: named.namespace ?? workload.namespace, name: named.name }),
      ));
    return resource && object ? [subjectOf(resource, object)] : [];
  };
  const own = await read({ kind: workload.kind, name: workload.name });
  const owner = own[0] && controllerOf(own[0].object);
  return [
    ...own,
    ...(await read(owner)),
    ...(await read(workload.release && { ...workload.release, kind: helmReleases.kind })),
  ];
}

/** Settings that hold a write back. A deployer's rollout would pass them by. */
function restricts({ spec: { template = {} } }: RolloutPolicy): boolean {
  const { gates, before, from, suspend, dryRun, git } = template;
  return [gates, before, from, suspend, dryRun, git?.pullRequest, git?.pushBranch].some(Boolean);
}

/** Those for an object inside a deployer that are not the deployer's too. */
function policiesOnlyOf(context: FollowContext, inner: Subject, deployer: Subject, image: string): RolloutPolicy[] {
  const shared = policiesOf(context, deployer).map(({ metadata }) => keyOf(metadata));
  return policiesOf(context, inner).filter((one) => !shared.includes(keyOf(one.metadata)) && coversImage(one, image));
}

/** Why a deployer's rollout, which follows by `value`, would not honour the policies of an object in it. */
function passedBy(
  policies: readonly RolloutPolicy[],
  deployer: Subject,
  inner: Subject,
  value: string,
): Problem | undefined {
  const differs = ({ spec }: RolloutPolicy): boolean =>
    spec.follow !== undefined && readFollowValue(spec.follow) !== value;
  const policy = policies.find((one) => restricts(one) || differs(one));
  if (!policy) return undefined;
  const cause = `RolloutPolicy ${keyOf(policy.metadata)} has other settings for ${titleOf(inner)} than ${titleOf(deployer)}, which deploys it.`;
  const own = annotateCommand(inner, [followAnnotation, readFollowValue(policy.spec.follow ?? '') ?? value]);
  return invalidSetting(
    cause,
    `Give those settings to the ${deployer.kind} in its place, or have the workload follow by itself: ${own}`,
  );
}

/** A deployer's setting for an image, once the objects in it have had their say. Nothing where one decides for itself. */
export async function settingWithin(
  context: FollowContext,
  deployer: Subject,
  { image, fed }: FoundUse,
  setting: Setting,
): Promise<Setting | undefined> {
  let problem: Problem | undefined;
  for (const { workload, slot } of fed?.slots ?? []) {
    const cluster = fed?.cluster ?? context.cluster;
    const behind = await objectsBehind(context, cluster, workload);
    const inner = behind.filter(({ object }) => object.metadata.uid !== deployer.object.metadata.uid);
    if (inner.some((subject) => annotatedSetting(readAnnotations(subject), slot.name))) return undefined;
    if (cluster.api !== context.cluster.api) continue;
    if (rolloutMoving(context, inner, image)) return undefined;
    for (const subject of inner) {
      const policies = policiesOnlyOf(context, subject, deployer, image);
      if (policySetting(policies, image)?.value === 'never') return undefined;
      if (setting.value !== undefined) problem ??= passedBy(policies, deployer, subject, setting.value);
    }
  }
  return problem ? { problem } : setting;
}
