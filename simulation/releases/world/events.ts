import { Refusal } from '../../../src/base/problem.ts';
import { promotion } from '../../../src/rollout/controls/promote.ts';
import type { Outcome } from '../../world/base-world.ts';
import { labelOf } from '../../world/registry.ts';
import type { MemberEvent, RegistryEvent, ReleaseEvent, StageEvent } from '../history.ts';
import type { Member, Stage } from './stage.ts';
import type { ReleaseWorld } from './world.ts';

function changeRegistry(world: ReleaseWorld, event: RegistryEvent): Outcome {
  const builds = event.images.map((image, position) => {
    const repository = world.repository(image);
    if (event.type === 'release') return repository.push(position === 0 ? event.behaviour : 'good');
    const build = repository.back(event.type === 'moveTagsBack' ? 1 : 0);
    if (event.type === 'moveTagsBack') repository.moveTags(build);
    else repository.delete(build);
    return build;
  });
  if (event.type === 'release' && event.defect && builds[0]) world.defects.set(builds[0], event.defect);
  return builds.map(labelOf).join(' and ');
}

function hotfix(member: Member, back: number): Outcome {
  const { stage, source } = member;
  const [image = ''] = Object.keys(source);
  const build = stage.world.repository(image).back(back);
  if (source[image] === stage.referenceTo(build)) return false;
  member.displaced ??= source;
  member.setSource({ [image]: stage.referenceTo(build) });
  return labelOf(build);
}

function applyToMember(member: Member, event: MemberEvent): Outcome {
  const { stage, workload, displaced } = member;
  if ('seconds' in event) member.troubles.begin(event.type, event.seconds);
  else if (event.type === 'hotfix') return hotfix(member, event.back);
  else if (event.type === 'evict') return workload.evict();
  else if (event.type === 'crashOnce') return workload.crash();
  else if (event.type === 'scale') workload.scale(event.replicas);
  else if (event.type === 'dropHotfix') {
    if (!displaced) return false;
    member.setSource(displaced);
    member.displaced = undefined;
  } else if (member.isInside === (event.type === 'join')) return false;
  else stage.setInside(member, event.type === 'join');
  return true;
}

/** As `landfall promote` does, by the status that is stored. */
function promote(stage: Stage, force: boolean): Outcome {
  const { rollout, intent } = stage;
  if (!rollout || intent.isDeleted) return false;
  try {
    const { set, message } = promotion(rollout, { force, reason: 'It cannot wait.' });
    if (!set.promote) return false;
    stage.ask({ controls: { ...intent.controls, promote: set.promote, ...(set.approve && { approve: set.approve }) } });
    return message;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

/** A person approves what the rollout says that it holds. */
function approve(stage: Stage): Outcome {
  const { attempt, candidate } = stage.rollout?.status ?? {};
  const digests = (candidate ?? attempt)?.images?.flatMap(({ digest }) => digest ?? []) ?? [];
  if (stage.intent.isDeleted || digests.length === 0) return false;
  stage.approve(digests);
  return digests.join(' and ');
}

function applyToStage(stage: Stage, event: StageEvent): Outcome {
  if ('seconds' in event) {
    if (event.type === 'freeze') stage.freeze(event.seconds);
    else if (event.type === 'jobsCannotPull') stage.jobTroubles.begin('pullFails', event.seconds);
    else if (event.type === 'jobsLackRoom') stage.jobTroubles.begin('unschedulable', event.seconds);
    else stage.troubles.begin(event.type, event.seconds);
    return true;
  }
  if ('role' in event) {
    const job = stage.jobs.findLast(({ role, deletedAt }) => role === event.role && !deletedAt);
    if (event.type === 'deleteJob') job?.delete(true);
    return job !== undefined && (event.type === 'deleteJob' || job.evict()) && job.name;
  }
  if (event.type === 'promoteRelease') return promote(stage, event.force);
  if (event.type === 'approve') return approve(stage);
  const isSteered = stage.steer(event);
  stage.world.collectJobs(stage);
  return isSteered;
}

/** Makes an event happen, if it is one of the world's. */
export function applyEvent(world: ReleaseWorld, event: ReleaseEvent): Outcome {
  if ('images' in event) return changeRegistry(world, event);
  if (!('stage' in event)) return world.applyGlobal(event);
  if ('member' in event) {
    const member = world.places.find(({ name }) => name === `${event.stage}-${event.member}`);
    return member !== undefined && applyToMember(member, event);
  }
  const stage = world.stage(event.stage);
  return stage !== undefined && applyToStage(stage, event);
}
