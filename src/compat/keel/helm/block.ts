import * as z from 'zod';
import { isRecord, type Path, valueAt } from '../../../base/json.ts';
import { formatPath } from '../../../base/path.ts';
import { type Problem, Refusal, tried } from '../../../base/problem.ts';
import { didYouMean, listed, oneLine } from '../../../base/text.ts';
import type { Place } from '../../../model/api/place.ts';
import { textOf } from '../../../model/edit/values.ts';
import { tryParseReference } from '../../../model/image/reference.ts';
import { withoutNulls } from '../../foreign-spec.ts';
import { parsePolicy } from '../policy.ts';
import { ignored, invalid, quoted } from '../problems.ts';
import { defaultSchedule, notASchedule, parseSchedule, type Schedule } from '../schedule.ts';
import { isOff, type KeelSettings, noChatBots, noReleaseNotes, readDeadline, readVotes } from '../settings.ts';

/** Reads the `keel:` block of a Helm release's values. */

const imageSchema = z.object({
  repository: z.string().max(500).optional(),
  tag: z.string().max(500).optional(),
  digest: z.string().max(500).optional(),
  imagePullSecret: z.string().optional(),
  releaseNotes: z.string().optional(),
});

const blockSchema = z.object({
  policy: z.string(),
  matchTag: z.boolean().default(false),
  matchPreRelease: z.boolean().default(true),
  trigger: z.string().optional(),
  pollSchedule: z.string().optional(),
  approvals: z.number().optional(),
  approvalDeadline: z.number().optional(),
  notificationChannels: z.array(z.string()).optional(),
  images: z.array(imageSchema).max(100).default([]),
});

type GivenBlock = z.infer<typeof blockSchema>;

export interface BlockImage {
  /** Paths of values, with dots. With no `tag`, `repository` holds the whole reference. */
  paths: { repository: string; tag?: string; digest?: string };
  /** What the values spell. It has no tag where the chart has a default of its own. */
  image: string;
  pullSecret?: string;
}

export interface Block {
  settings: KeelSettings | Refusal;
  images: BlockImage[];
  notes: Problem[];
}

export const pathOf = (dotted: string): Path => dotted.split('.');

export function placeOf({ paths }: BlockImage): Place {
  return { helm: paths.tag ? paths : { image: paths.repository, digest: paths.digest } };
}

function unknownKeys(field: string, given: unknown, known: string[]): Problem[] {
  // Charts use `enabled` to switch Keel's annotations on.
  const unknown = Object.keys(isRecord(given) ? given : {}).filter((key) => ![...known, 'enabled'].includes(key));
  return unknown
    .slice(0, 10)
    .map((key) =>
      ignored(`${field}.${oneLine(key, 100)} is no key of Keel's.${didYouMean(key, known)}`, 'Correct it.'),
    );
}

function scheduleOf({ trigger, pollSchedule }: GivenBlock, notes: Problem[]): Schedule | undefined {
  if (trigger !== 'poll') {
    if (pollSchedule) notes.push(ignored('keel.pollSchedule has no effect without keel.trigger: poll.', 'Add that.'));
    return undefined;
  }
  if (!pollSchedule) return defaultSchedule;
  const schedule = parseSchedule('keel.pollSchedule', pollSchedule, notes);
  if (!schedule) notes.push(notASchedule('keel.pollSchedule', pollSchedule, 'only webhooks move an image'));
  return schedule;
}

function settingsOf(block: GivenBlock, notes: Problem[]): KeelSettings {
  const { matchTag, matchPreRelease, trigger = 'default' } = block;
  const policy = parsePolicy('keel.policy', block.policy, { matchTag, matchPreRelease });
  if (trigger !== 'poll' && trigger !== 'default')
    throw invalid(`keel.trigger is ${quoted(trigger)}.`, 'Give poll, or remove it.');
  if (matchTag && policy.kind !== 'force')
    notes.push(ignored('keel.matchTag has no effect without the policy force.', 'Remove it.'));
  if (block.notificationChannels?.length) notes.push(noChatBots('keel.notificationChannels'));
  return {
    policy,
    schedule: scheduleOf(block, notes),
    votes: readVotes('keel.approvals', block.approvals?.toString()),
    deadlineHours: readDeadline('keel.approvalDeadline', block.approvalDeadline?.toString(), notes),
  };
}

function imageOf(field: string, given: z.infer<typeof imageSchema>, values: unknown, notes: Problem[]): BlockImage[] {
  const paths = { repository: given.repository ?? '', tag: given.tag || undefined, digest: given.digest || undefined };
  if (given.releaseNotes) notes.push(noReleaseNotes(`${field}.releaseNotes`));
  const repository = textOf(valueAt(values, pathOf(paths.repository)));
  const tag = paths.tag && valueAt(values, pathOf(paths.tag));
  const image = tag === undefined || tag === null ? repository : `${repository}:${textOf(tag)}`;
  if (tryParseReference(image)) return [{ paths, image, pullSecret: given.imagePullSecret || undefined }];
  const named = listed([paths.repository, paths.tag ?? []].flat().map(quoted));
  const cause = `${field} is not followed: the values at ${named} spell ${quoted(image)}, which is no image.`;
  notes.push(ignored(cause, 'Give the paths of values, such as image.repository and image.tag, and set those.'));
  return [];
}

/** `undefined` where the values name no policy. */
export function readBlock(values: unknown): Block | undefined {
  const given = withoutNulls(valueAt(values, ['keel']));
  if (isOff(textOf(valueAt(given, ['policy'])))) return undefined;
  const { data: block, error } = blockSchema.safeParse(given);
  if (!block) {
    const faults = error.issues.map(({ path, message }) => `${formatPath(['keel', ...path] as string[])}: ${message}`);
    return { settings: invalid(`${listed(faults, 5)}.`, 'Correct those values.'), images: [], notes: [] };
  }
  const notes = unknownKeys('keel', given, Object.keys(blockSchema.shape));
  const settings = tried(() => settingsOf(block, notes));
  if (block.images.length === 0 && !(settings instanceof Refusal))
    notes.push(ignored('keel.policy has no effect without keel.images.', 'List the values that hold the images.'));
  const images = block.images.flatMap((image, position) => {
    const field = `keel.images[${position}]`;
    notes.push(...unknownKeys(field, valueAt(given, ['images', position]), Object.keys(imageSchema.shape)));
    return imageOf(field, image, values, notes);
  });
  return { settings, images, notes };
}
