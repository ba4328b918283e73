import { sameJson } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import type { Store } from '../../clients/kube/store.ts';
import type { FollowContext } from '../../follow/context.ts';
import { asTarget, kindNamed, subjectOf } from '../../follow/kinds.ts';
import { innermostSetting, objectsBehind } from '../../follow/overlap.ts';
import { planFollowing } from '../../follow/plan.ts';
import { formatFindings } from '../../model/api/findings.ts';
import { followGenerator } from '../../model/api/follow.ts';
import type { OwnerReference } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { WorkloadSlot } from '../../model/diagnose/workload.ts';
import { titleOf } from '../../model/follow/annotations.ts';
import { objectionOf } from '../../model/follow/shared-values.ts';
import { sameName, shortDigests } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import { waiting } from '../../rollout/gates/hold.ts';
import { movesImage } from '../../rollout/ownership.ts';
import type { Gate, Pass } from '../../rollout/ports.ts';
import { slotsFedBy } from '../../rollout/sources.ts';
import { generatedFor } from '../../runtime/generated-rollouts.ts';

/** A rollout is generated a moment after its object changes, or not at all while that fails. */
async function outOfDate(
  context: FollowContext,
  { request }: Pass,
  owner: OwnerReference,
): Promise<Problem | undefined> {
  const { namespace, spec, controls } = request;
  const resource = kindNamed(context.kinds, owner);
  const object = resource && (await context.cluster.read.get(resource, { namespace, name: owner.name }));
  const wanted = resource && object && (await planFollowing(context, subjectOf(resource, object), spec)).rollout;
  if (wanted?.findings && sameJson(wanted.spec, spec) && formatFindings(wanted.findings) === controls?.findings)
    return undefined;
  const cause = `The settings of ${owner.kind} ${owner.name} have changed, and this rollout does not have them yet.`;
  const fix = `Wait. If it lasts, the Events say why: ${kubectl.describe(namespace, owner.kind.toLowerCase(), owner.name)}`;
  return { reason: 'SettingsChanged', cause, fix };
}

/** What the objects behind one container have to say against a move of it, apart from the rollout that writes. */
async function objectionTo(
  context: FollowContext,
  { request, observation }: Pass,
  move: Move,
  { workload, slot }: WorkloadSlot,
): Promise<string | undefined> {
  const { cluster } = observation;
  const behind = await objectsBehind(context, cluster, workload);
  const isHere = cluster.api === context.cluster.api;
  const said = innermostSetting(isHere ? context : undefined, behind, slot);
  if (said?.setting.value === 'never') return `${titleOf(said.subject)} says never, by ${said.setting.origin}`;
  if (said?.setting.problem) return `the settings of ${titleOf(said.subject)} cannot be used`;
  // A rollout's own places are no other's, and need no look at the rest.
  if (!isHere || move.source.isAt({ containers: [slot.name] }) !== false) return undefined;
  for (const subject of behind) {
    const rollouts = await context.cluster.read.list(imageRollouts, subject.object.metadata.namespace);
    const others = rollouts.filter(
      (one) =>
        one.metadata.uid !== request.owner?.uid && !one.spec.dryRun && movesImage(one, asTarget(subject), move.from),
    );
    for (const other of others) {
      const objection = objectionOf(other, move.version, request.spec);
      if (objection) return `its ImageRollout ${other.metadata.name} ${objection}`;
    }
  }
  return undefined;
}

/** A value in a chart or an overlay may set more than the images that follow. */
async function unwanted(context: FollowContext, pass: Pass, move: Move): Promise<Problem | undefined> {
  const would = `The write would move ${move.source.id} from ${shortDigests(move.from)} to ${shortDigests(move.to)}`;
  if (!sameName(move.from, move.to)) {
    const fix = 'Give the containers different names, or write an ImageRollout that names the places.';
    return { reason: 'AlsoChanges', cause: `${would}, and following never changes a repository.`, fix };
  }
  for (const fed of slotsFedBy(move.source, pass.observation)) {
    const objection = await objectionTo(context, pass, move, fed);
    if (!objection) continue;
    const fix = 'Give each image a value of its own, or have both follow alike and pass their gates.';
    return { reason: 'AlsoChanges', cause: `${would}, as they share a value, and ${objection}.`, fix };
  }
  return undefined;
}

/** Holds a write of a generated rollout that its object, as it is now, does not ask for. */
export function followGate(rollouts: Store<ImageRollout>, contextFor: (cluster: Cluster) => FollowContext): Gate {
  return {
    coversNeighbours: true,
    async check(pass, moves) {
      const { owner } = generatedFor(pass, followGenerator, rollouts) ?? {};
      if (!owner) return undefined;
      const context = contextFor(pass.ports.cluster);
      let problem = await outOfDate(context, pass, owner);
      for (const move of moves) problem ??= await unwanted(context, pass, move);
      return problem && waiting(problem);
    },
  };
}
