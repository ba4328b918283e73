import { minute } from '../../base/duration.ts';
import { orRefusal, problemOf, Refusal } from '../../base/problem.ts';
import { type Cluster, directCluster } from '../../clients/kube/cluster.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { qualifiedName, type Resource } from '../../clients/kube/resource.ts';
import type { FollowContext } from '../../follow/context.ts';
import { builtInKinds, followableKinds, type Subject, subjectOf } from '../../follow/kinds.ts';
import { planFollowing } from '../../follow/plan.ts';
import { followGenerator } from '../../model/api/follow.ts';
import { type KubeObject, keyOf } from '../../model/api/objects.ts';
import { readAnnotations } from '../../model/follow/annotations.ts';
import { policiesSelecting } from '../../model/follow/policies.ts';
import { GeneratedRollouts } from '../../runtime/generated-rollouts.ts';
import type { Queue, Requeue } from '../../runtime/queue.ts';
import { repeat } from '../../runtime/repeat.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { openContexts } from './contexts.ts';
import { followGate } from './gate.ts';
import { PolicyReports } from './policy-reports.ts';

interface Follower {
  runtime: Runtime;
  generated: GeneratedRollouts;
  reports: PolicyReports;
  contextFor(cluster: Cluster): FollowContext;
  /** By kind. */
  queues: Map<string, Queue>;
}

const objectKey = ({ kind }: Resource, { metadata }: KubeObject): string => `${kind} ${metadata.name}`;

/** Where the images cannot be read, the rollout stays as it is, and the gate holds its writes. */
async function reconcile({ generated, reports }: Follower, context: FollowContext, subject: Subject): Promise<Requeue> {
  const { resource, object } = subject;
  const policies = context.policiesIn(object.metadata.namespace ?? '');
  try {
    const plan = await planFollowing(context, subject, generated.of(resource, object)[0]?.spec);
    await generated.keep(resource, object, plan.rollout ? [plan.rollout] : []);
    const [problem] = plan.rollout?.findings?.refused ?? [];
    reports.record(objectKey(resource, object), policies, plan.policies, {
      isFollowed: plan.rollout !== undefined,
      problem,
    });
    generated.report(resource, object, plan.problems);
    return plan.recheckAt;
  } catch (error) {
    if (!(error instanceof Refusal) || hasStatus(error, 404, 409)) throw error;
    const problem = problemOf(error);
    const isFollowed = generated.of(resource, object).length > 0;
    const isAnnotated = readAnnotations(subject) !== undefined;
    // A policy may well select a deployer that has no workload, or a Rollout whose Deployment follows.
    const isOfConcern = isAnnotated || isFollowed || !['ImageNotInTarget', 'InvalidSetting'].includes(problem.reason);
    reports.record(objectKey(resource, object), policies, policiesSelecting(policies, object), {
      isFollowed,
      problem: isOfConcern ? problem : undefined,
    });
    if (error.retryAt !== undefined) throw error;
    generated.report(resource, object, isOfConcern ? [problem] : []);
    return Date.now() + minute;
  }
}

async function watchKind(follower: Follower, resource: Resource): Promise<void> {
  const { runtime, contextFor, reports } = follower;
  const { queue, informer } = await runtime.reconcile(
    resource,
    (object, cluster) => reconcile(follower, contextFor(cluster), subjectOf(resource, object)),
    `follow-${qualifiedName(resource)}`,
  );
  follower.queues.set(resource.kind, queue);
  informer.onChange((_before, after, object) => {
    if (after) return;
    const policies = contextFor(directCluster(runtime.api)).policiesIn(object.metadata.namespace ?? '');
    reports.record(objectKey(resource, object), policies, []);
  });
}

/** An operator may be installed later, or the right to list its kind granted. `kinds` is what plans know of. */
async function watchServedKinds(follower: Follower, kinds: Resource[]): Promise<void> {
  const { runtime, queues } = follower;
  const refused = new Set<Resource>();
  await repeat(runtime, { pauseMs: minute, failure: 'kinds not listed' }, async () => {
    const added = (await followableKinds(runtime.api, runtime.services)).filter(({ kind }) => !queues.has(kind));
    kinds.push(...added.filter((resource) => !kinds.includes(resource)));
    for (const resource of added) {
      const failure = await orRefusal(watchKind(follower, resource));
      if (!(failure instanceof Refusal) || refused.has(resource)) continue;
      refused.add(resource);
      runtime.services.log.warn({ kind: resource.kind, ...failure.problem }, 'kind not followed');
    }
  });
}

export async function startFollowing(runtime: Runtime): Promise<void> {
  // A plan must know of every kind that may deploy its object.
  const kinds = await followableKinds(runtime.api, runtime.services);
  const generated = await GeneratedRollouts.open(runtime, followGenerator);
  const contextFor = await openContexts(runtime, kinds);
  const follower: Follower = { runtime, generated, contextFor, reports: new PolicyReports(runtime), queues: new Map() };
  runtime.gates.push(followGate(generated.informer.store, contextFor));
  generated.onEdit((owner) => follower.queues.get(owner.kind)?.add(keyOf(owner)));
  for (const resource of builtInKinds) await watchKind(follower, resource);
  await watchServedKinds(follower, kinds);
  await follower.reports.start(() => Promise.all([...follower.queues.values()].map((queue) => queue.idle())));
}
