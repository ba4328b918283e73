import { canonicalKind } from '../adapters/targets/kinds.ts';
import { ifEverAvailable } from '../base/problem.ts';
import { helmReleases } from '../clients/flux/kinds.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { argoRollouts } from '../clients/kube/progressive-kinds.ts';
import { followGenerator } from '../model/api/follow.ts';
import { isGeneratedBy } from '../model/api/generated.ts';
import { controllerOf } from '../model/api/objects.ts';
import type { ImageRollout } from '../model/api/rollout.ts';
import { selects } from '../model/api/selector.ts';
import type { Workload } from '../model/diagnose/workload.ts';
import { annotatedSetting, readAnnotations } from '../model/follow/annotations.ts';
import { policiesSelecting, policySetting } from '../model/follow/policies.ts';
import { sameRepository } from '../model/image/reference.ts';
import type { FollowContext } from './context.ts';
import type { FoundUse } from './images.ts';
import { builtInKinds, kindNamed, type Subject, subjectOf } from './kinds.ts';

/**
 * A workload and what deploys it state the same image, and only one rollout may move it. That is the one that a person
 * wrote; else the innermost annotation's; else the outermost policy's.
 */

/** A dry run claims nothing. One that only observes stands for another tool's writer. */
export const mayOverrule = (rollout: ImageRollout): boolean =>
  !rollout.spec.dryRun && !isGeneratedBy(followGenerator, rollout);

function isTargetOf({ spec: { target } }: ImageRollout, { resource, object }: Subject): boolean {
  const isOfKind = target.kind
    ? canonicalKind(target) === resource.kind.toLowerCase()
    : builtInKinds.includes(resource) || resource.kind === argoRollouts.kind;
  return (
    isOfKind &&
    (target.selector ? selects(target.selector, object.metadata.labels) : target.name === object.metadata.name)
  );
}

export function otherRolloutsOf(context: FollowContext, subject: Subject): ImageRollout[] {
  return context
    .otherRolloutsIn(subject.object.metadata.namespace ?? '')
    .filter((rollout) => isTargetOf(rollout, subject));
}

export function rolloutMoving(
  context: FollowContext,
  subjects: readonly Subject[],
  image: string,
): ImageRollout | undefined {
  return subjects
    .flatMap((subject) => otherRolloutsOf(context, subject))
    .find(({ spec }) =>
      spec.images.some((entry) => sameRepository(entry.image, image) || sameRepository(entry.replaces, image)),
    );
}

/** A Kustomization holds much that its labels do not describe, so only its own annotation opts it in. */
export const takesPolicyFollow = ({ kind }: Subject): boolean => kind !== 'Kustomization';

/** Whether a deployer decides for an image of the objects in it that have no annotation. */
export function speaksFor(context: FollowContext, deployer: Subject, { image, containers }: FoundUse): boolean {
  const annotations = readAnnotations(deployer);
  if ([...containers, ''].some((container) => annotatedSetting(annotations, container))) return true;
  const { object } = deployer;
  const policies = policiesSelecting(context.policiesIn(object.metadata.namespace ?? ''), object);
  return takesPolicyFollow(deployer) && policySetting(policies, image) !== undefined;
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

/** Whether an object inside a deployer has an annotation or a rollout of its own for the image. */
export async function isDecidedWithin(
  context: FollowContext,
  deployer: Subject,
  { image, fed }: FoundUse,
): Promise<boolean> {
  for (const { workload, slot } of fed?.slots ?? []) {
    const cluster = fed?.cluster ?? context.cluster;
    const behind = await objectsBehind(context, cluster, workload);
    const inner = behind.filter(({ object }) => object.metadata.uid !== deployer.object.metadata.uid);
    if (inner.some((subject) => annotatedSetting(readAnnotations(subject), slot.name))) return true;
    if (cluster.api === context.cluster.api && rolloutMoving(context, inner, image)) return true;
  }
  return false;
}
