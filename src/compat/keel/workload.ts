import { type Problem, Refusal, tried } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { fieldManager } from '../../clients/kube/api.ts';
import type { KubeObject, WorkloadObject } from '../../model/api/objects.ts';
import { type Slot, slotId, slotsOf } from '../../model/diagnose/workload.ts';
import { sameRepository } from '../../model/image/reference.ts';
import { compilePattern } from '../../model/select/filter.ts';
import { templateOf } from '../../observe/workloads.ts';
import { hasKeelKeys, type Key, Keys } from './keys.ts';
import { needsVersion, type Policy, parsePolicy } from './policy.ts';
import { ignored, invalid, quoted } from './problems.ts';
import { defaultSchedule, notASchedule, parseSchedule, type Schedule } from './schedule.ts';
import {
  type Declaration,
  type FollowedImage,
  isOff,
  type KeelSettings,
  noChatBots,
  noReleaseNotes,
  readDeadline,
  readVotes,
  tagOf,
  unreadableImage,
} from './settings.ts';

/** Reads what a workload's annotations and labels ask of Keel. */

export type SlotImage = FollowedImage & { slot: Slot };

const noEffect = ({ name }: Key, without: string): Problem =>
  ignored(`${name} has no effect without ${without}.`, 'Add that, or remove the key.');

function isTrue(key: Key | undefined, notes: Problem[]): boolean | undefined {
  if (key && key.value !== 'true' && key.value !== 'false')
    notes.push(ignored(`${key.name} is ${quoted(key.value)}, which counts as false.`, 'Give "true" or "false".'));
  return key && key.value === 'true';
}

function policyOf(keys: Keys, { name, value, home }: Key, notes: Problem[]): Policy {
  // The options count only beside the policy.
  const [tagKey, preReleaseKey] = [keys.read('matchTag', [home]), keys.read('matchPreRelease', [home])];
  const options = { matchTag: isTrue(tagKey, notes) ?? false, matchPreRelease: isTrue(preReleaseKey, notes) ?? true };
  const policy = parsePolicy(name, value, options);
  if (tagKey && options.matchTag && policy.kind !== 'force') notes.push(noEffect(tagKey, 'the policy force'));
  if (preReleaseKey && (!needsVersion(policy) || (policy.kind === 'all' && options.matchPreRelease)))
    notes.push(noEffect(preReleaseKey, 'the policy major, minor or patch'));
  return policy;
}

function scheduleOf(keys: Keys, notes: Problem[]): Schedule | undefined {
  const [trigger, key] = [keys.read('trigger'), keys.read('pollSchedule')];
  if (trigger?.value !== 'poll') {
    if (trigger && trigger.value !== 'default') {
      const cause = `${trigger.name} is ${quoted(trigger.value)}, so only webhooks move an image.`;
      notes.push(ignored(cause, 'Give "poll", or remove it.'));
    }
    if (key) notes.push(noEffect(key, 'keel.sh/trigger: poll'));
    return undefined;
  }
  const schedule = key && parseSchedule(key.name, key.value, notes);
  if (key && !schedule) notes.push(notASchedule(key.name, key.value, 'the default one is used'));
  return schedule ?? defaultSchedule;
}

function settingsOf(keys: Keys, policyKey: Key, notes: Problem[]): KeelSettings {
  const policy = policyOf(keys, policyKey, notes);
  const schedule = scheduleOf(keys, notes);
  const votes = readVotes('keel.sh/approvals', keys.read('approvals')?.value);
  const deadline = keys.read('approvalDeadline');
  if (deadline && votes === 0) notes.push(noEffect(deadline, 'keel.sh/approvals'));
  if (keys.read('notify')) notes.push(noChatBots('keel.sh/notify'));
  if (keys.read('releaseNotes')) notes.push(noReleaseNotes('keel.sh/releaseNotes'));
  return { policy, schedule, votes, deadlineHours: readDeadline('keel.sh/approvalDeadline', deadline?.value, notes) };
}

function monitoredSlots(keys: Keys, slots: Slot[], notes: Problem[]): Slot[] {
  const hasInit = isTrue(keys.read('initContainers'), notes);
  const hasVolumes = isTrue(keys.read('imageVolumes'), notes);
  const covered = slots.filter(({ role }) => role === 'container' || (role === 'volume' ? hasVolumes : hasInit));
  const key = keys.read('monitorContainers');
  if (!key) return covered;
  // Keel would go on with every container, which is what the key is there to prevent.
  const pattern = tried(() => compilePattern(key.value));
  if (pattern instanceof Refusal) throw invalid(`${key.name}: ${pattern.problem.cause}`, pattern.problem.fix);
  const monitored = covered.filter(({ name }) => pattern.test(name));
  if (monitored.length > 0) return monitored;
  const names = listed(covered.map(({ name }) => name));
  throw invalid(`${key.name} is ${quoted(key.value)}, which matches none of ${names}.`, 'Correct it.');
}

export const forceLiveAnnotation = 'landfall.dev/force-live';

/** Keel has no such setting, as it never asks who else owns the field. */
export function forcesLive({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[forceLiveAnnotation] === 'true';
}

export function isWrittenByLandfall({ imageManagers = [] }: WorkloadObject, slot: Slot): boolean {
  return imageManagers.some(
    ({ list, name, manager }) => list === slot.path[0] && name === slot.name && manager === fieldManager,
  );
}

export function imageInSlot(workload: WorkloadObject, slot: Slot): SlotImage {
  const name = slotId(slot);
  const tag = tagOf(slot.image, isWrittenByLandfall(workload, slot));
  const image = { name, slot, running: slot.image, tag, refusal: unreadableImage(name, slot.image) };
  const others = slotsOf(templateOf(workload).spec).filter((other) => slotId(other) !== name);
  if (!others.some((other) => other.name === slot.name)) return { ...image, at: { containers: [slot.name] } };
  // `at.containers` would mean both the container and the volume, so its repository has to say where it goes.
  if (!others.some((other) => sameRepository(other.image, slot.image))) return image;
  const { problem } = invalid(`A container and an image volume are both named ${slot.name}.`, 'Rename one.');
  return { ...image, refusal: problem };
}

function withoutPolicy(workload: WorkloadObject, keys: Keys): Problem[] {
  const template = templateOf(workload).metadata;
  if (new Keys({ name: '', ...template }).read('policy')) {
    const fix = "Move Keel's keys to the workload's own metadata.";
    return [ignored("Keel's policy has no effect on the pod template.", fix)];
  }
  if (!hasKeelKeys(workload.metadata)) return [];
  const fix = 'Add it, or remove the keys.';
  return [ignored("Keel's keys have no effect without keel.sh/policy.", fix), ...keys.passedOver()];
}

export function readWorkload(workload: WorkloadObject): Declaration<SlotImage> {
  const keys = new Keys(workload.metadata);
  const policyKey = keys.read('policy');
  if (!policyKey) return { images: [], notes: withoutPolicy(workload, keys) };
  if (isOff(policyKey.value)) return { images: [], notes: [] };
  const notes: Problem[] = [];
  const all = slotsOf(templateOf(workload).spec);
  const settings = tried(() => settingsOf(keys, policyKey, notes));
  const monitored = tried(() => monitoredSlots(keys, all, notes));
  const pullSecret = keys.read('imagePullSecret')?.value || undefined;
  const slots = monitored instanceof Refusal ? all : monitored;
  return {
    settings: monitored instanceof Refusal ? monitored : settings,
    images: slots.map((slot) => ({ ...imageInSlot(workload, slot), pullSecret })),
    notes: [...notes, ...keys.passedOver()],
  };
}
