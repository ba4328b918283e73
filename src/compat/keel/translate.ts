import { unique, uniqueBy } from '../../base/collections.ts';
import { second, timeText } from '../../base/duration.ts';
import { stableJson } from '../../base/json.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { count, listed } from '../../base/text.ts';
import { followAnnotation } from '../../model/api/follow.ts';
import type { Gates } from '../../model/api/gates.ts';
import { generatedName, type WantedRollout } from '../../model/api/generated.ts';
import { controlAnnotations } from '../../model/api/rollout.ts';
import type { ImageSpec, RolloutSpec } from '../../model/api/rollout-spec.ts';
import type { TargetRef } from '../../model/api/target.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { joinReference, shortDigests, splitReference } from '../../model/image/reference.ts';
import { type Declaration, type FollowedImage, type KeelSettings, whatNeverMoves } from './settings.ts';
import { type Choice, type ImageState, imageStateOf, type KeelState, stateAnnotation } from './state.ts';
import { deadlineOf, isApproved, openChoice } from './votes.ts';
import { forceLiveAnnotation } from './workload.ts';

/** The rollout names one exact tag for each image: the one that was chosen, or else the one that runs. */

export const generator = 'keel';

export interface Translatable extends Declaration {
  target: TargetRef;
  namespace: string;
  forceLive?: boolean;
  /** Each write is followed by a revision of its Helm release, which hands the field back to Helm. */
  keepsRelease?: boolean;
}

/** How often the rollout checks what its tags stand for, where the schedule gives no interval. */
const usualInterval = '5m';
const mostNotes = 30;

/**
 * One `landfall approve` satisfies the rollout's own gate. This window holds the write until every vote is in,
 * and does so under a controller that no longer has `--compat keel` too.
 */
const closed: Gates['windows'] = [{ kind: 'Deny', schedule: '0 0 1 1 *', duration: '367d' }];

/** Two kinds may have an object of one name. */
export function rolloutName({ kind, name }: TargetRef): string {
  return generatedName(name, kind === 'Deployment' ? generator : `${kind.toLowerCase()}-${generator}`);
}

function entryOf({ name, running, at, pullSecret }: FollowedImage, choice?: Choice): ImageSpec {
  const { tag, digest, name: repository } = splitReference(running);
  const atRest = tag || digest ? running : joinReference({ name: repository || name, tag: 'latest' });
  const credentials = pullSecret ? { secretRef: { name: pullSecret } } : undefined;
  return { name, image: choice?.image ?? atRest, pin: false, at, credentials };
}

function tallyOf(subject: Translatable, state: ImageState, settings: KeelSettings): Problem[] {
  const choice = openChoice(state, settings);
  if (!choice?.ballot || isApproved(choice, settings)) return [];
  const { ballot } = choice;
  const [image, deadline] = [shortDigests(choice.image), timeText(deadlineOf(ballot, settings))];
  if (ballot.isRejected) {
    const fix = 'Push another image, or have it asked for again with the action delete at /v1/approvals.';
    return [{ reason: 'DigestRejected', cause: `${image} was rejected, which stands until ${deadline}.`, fix }];
  }
  const voters = ballot.votes.map(({ voter }) => voter);
  const from = voters.length > 0 ? `, from ${listed(voters)}` : '';
  const cause = `${image} has ${voters.length} of ${count(settings.votes, 'vote')}${from}. Voting ends at ${deadline}.`;
  const fix = landfall.approve(subject.namespace, rolloutName(subject.target), [choice.digest]);
  return [{ reason: 'AwaitingApproval', cause, fix }];
}

/** A rollout writes its images together, so one that has its votes goes first, without those that wait. */
function choicesToName(states: readonly ImageState[], settings: KeelSettings): Choice[] {
  const choices = states.flatMap(({ choice }) => choice ?? []);
  const waiting = states
    .flatMap((state) => openChoice(state, settings) ?? [])
    .filter((one) => !isApproved(one, settings));
  const settled = choices.filter((choice) => !waiting.includes(choice));
  if (settled.some(({ hasLanded }) => !hasLanded)) return settled;
  return [...settled, ...waiting.filter(({ ballot }) => !ballot?.isRejected)];
}

/** Keel's keys can only write to the workload. */
function ownerFixes({ target: { kind, name }, namespace }: Translatable): Record<string, string> | undefined {
  if (kind === 'HelmRelease') return undefined;
  const force = kubectl.annotate(namespace, kind.toLowerCase(), name, [[forceLiveAnnotation, 'true']]);
  const fix = `To write to Git, replace Keel's keys with ${followAnnotation}, or run landfall import. To write here anyway: ${force}`;
  return { WriteWouldBeReverted: fix, FieldOwnedElsewhere: fix };
}

/** What the owner is told in Events. */
export function problemsOf(subject: Translatable): Problem[] {
  const { settings, images, notes } = subject;
  const refusals = settings instanceof Refusal ? [settings.problem] : images.flatMap(({ refusal }) => refusal ?? []);
  return uniqueBy([...refusals, ...notes, ...whatNeverMoves(subject)], ({ cause }) => cause).slice(0, mostNotes);
}

export interface Circumstances {
  /** Set while Keel runs. The rollout then only shows what it would write. */
  keel?: Problem;
  /** What polls and pushes have met. */
  troubles: Problem[];
}

/** `undefined` where nothing is followed. */
export function translate(
  subject: Translatable,
  state: KeelState,
  { keel, troubles }: Circumstances,
): WantedRollout | undefined {
  const { target, images, forceLive } = subject;
  if (!subject.settings || images.length === 0) return undefined;
  const [settings, fault] =
    subject.settings instanceof Refusal ? [undefined, subject.settings.problem] : [subject.settings];
  const refused = images.flatMap(({ name, refusal = fault }) => (refusal ? { name, ...refusal } : []));
  const states = images.flatMap(({ name, refusal }) => (refusal ? [] : (imageStateOf(state, name) ?? [])));
  const named = settings ? choicesToName(states, settings) : [];
  const approved = settings?.votes ? named.filter((choice) => isApproved(choice, settings)) : [];
  const lacksVotes = states.some((one) => {
    const choice = settings && openChoice(one, settings);
    return choice && named.includes(choice) && !approved.includes(choice);
  });
  const everyMs = settings?.schedule?.everyMs;
  const spec: RolloutSpec = {
    target,
    images: images.map((image) =>
      entryOf(
        image,
        named.find((choice) => choice === imageStateOf(state, image.name)?.choice),
      ),
    ),
    independent: true,
    interval: everyMs ? `${everyMs / second}s` : usualInterval,
    gates: settings?.votes ? { approval: 'Manual', windows: lacksVotes ? closed : undefined } : undefined,
    dryRun: keel || refused.length === images.length ? true : undefined,
    forceLive: forceLive || undefined,
  };
  const tallies = settings ? states.flatMap((one) => tallyOf(subject, one, settings)) : [];
  const warnings = problemsOf(subject).filter(({ cause }) => !refused.some((one) => one.cause === cause));
  const notes = uniqueBy([...(keel ? [keel] : []), ...tallies, ...troubles, ...warnings], ({ cause }) => cause);
  return {
    name: rolloutName(target),
    spec,
    findings: {
      refused,
      notes: notes.slice(0, mostNotes),
      countsVotes: settings?.votes ? true : undefined,
      fixes: ownerFixes(subject),
    },
    annotations: {
      [stateAnnotation]: stableJson(state),
      [controlAnnotations.keepsHelmRelease]: subject.keepsRelease ? 'true' : undefined,
      [controlAnnotations.approve]: unique(approved.map(({ digest }) => digest)).join(','),
    },
  };
}
