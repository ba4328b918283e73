import { randomBytes } from 'node:crypto';
import { isoTime } from '../../base/duration.ts';
import { isRecord, parseJson } from '../../base/json.ts';
import type { ObjectMeta } from '../../model/api/objects.ts';
import { askedByAnnotation, boundedText, userName } from '../../model/api/requesters.ts';
import { type Controls, controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import { approvedDigests } from '../../model/gates/approval.ts';
import type { Steering } from './steer.ts';

/** What a command leaves beside the annotations that it sets, until the controller has recorded it. */
export interface Note {
  id: string;
  /** Of the rollout, so that a copy of its manifest speaks for nobody. */
  uid: string;
  time: string;
  by: string;
  reason?: string;
  added: ControlEntry[];
  removed: ControlEntry[];
}

/** One thing that the annotations ask for: a control, a space, and its value or one of its digests. */
export type ControlEntry = string;

/** So many may be made while no controller runs. */
const mostNotes = 20;
/** An approval and a hotfix of a hundred digests each, and the other controls. */
const mostEntries = 205;

export function controlEntriesOf({ approve, hotfix, suspend, promote, undo, resume, retry }: Controls): ControlEntry[] {
  const digests = (list: string | undefined): string[] => approvedDigests(list).slice(-100);
  const values = {
    ...{ hotfix: digests(hotfix), approve: digests(approve), promote: [promote], undo: [undo] },
    ...{ suspend: suspend === 'true' ? [suspend] : [], resume: [resume], retry: [retry] },
  };
  return Object.entries(values).flatMap(([control, list]) =>
    list.flatMap((value) => (value === undefined ? [] : `${control} ${value}`)),
  );
}

export const controlOf = (entry: ControlEntry): string => entry.split(' ', 1)[0] ?? '';

function noteFrom(value: unknown): Note[] {
  if (!isRecord(value)) return [];
  const [id, time] = [boundedText(value.id, 32), Date.parse(String(value.time))];
  if (!id || !(time > 0)) return [];
  const entries = (list: unknown): ControlEntry[] =>
    Array.isArray(list) ? list.filter((entry) => typeof entry === 'string').slice(0, mostEntries) : [];
  const said = { by: userName(value.by), reason: boundedText(value.reason, 500) };
  const [added, removed] = [entries(value.added), entries(value.removed)];
  return [{ id, uid: String(value.uid), time: isoTime(time), ...said, added, removed }];
}

/** Those that the controller has yet to record, oldest first. Whatever is malformed names nobody. */
export function newNotes({ metadata, status }: ImageRollout): Note[] {
  const text = metadata.annotations?.[askedByAnnotation];
  const list = text === undefined ? [] : parseJson(text);
  const notes = Array.isArray(list) ? list.slice(-mostNotes).flatMap(noteFrom) : [];
  return notes.filter(({ id, uid }) => uid === metadata.uid && !status?.recorded?.notes?.includes(id));
}

function difference({ annotations }: ObjectMeta, set: Steering['set']): Pick<Note, 'added' | 'removed'> {
  const controls = controlsOf(annotations);
  const changed = Object.entries(set).map(([control, value]) => [control, value ?? undefined]);
  const [before, after] = [
    controlEntriesOf(controls),
    controlEntriesOf({ ...controls, ...Object.fromEntries(changed) }),
  ];
  return {
    added: after.filter((entry) => !before.includes(entry)),
    // No other removal is a request.
    removed: before.filter((entry) => controlOf(entry) === 'suspend' && !after.includes(entry)),
  };
}

/** The annotation's next value. */
export function withNote(rollout: ImageRollout, { set, reason }: Steering, by: string, now: number): string {
  const { metadata } = rollout;
  const head = { id: randomBytes(6).toString('hex'), uid: metadata.uid ?? '', time: isoTime(now) };
  const note: Note = { ...head, by, reason: boundedText(reason, 500), ...difference(metadata, set) };
  return JSON.stringify([...newNotes(rollout), note].slice(-mostNotes));
}
