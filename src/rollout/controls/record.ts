import { ifAny, unique } from '../../base/collections.ts';
import { isoTime } from '../../base/duration.ts';
import { fingerprint, sameJson, valueAt } from '../../base/json.ts';
import type { ControlStatus, RecordedRequest, Restriction } from '../../model/api/control-status.ts';
import { keyOf, type ObjectMeta } from '../../model/api/objects.ts';
import { lastManager, unknownUser } from '../../model/api/requesters.ts';
import { type Controls, controlAnnotations, controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { hasEnded, isPause, strictestFirst } from '../../model/gates/freeze.ts';
import { versionsToRestore } from '../rules/earlier-versions.ts';
import { stateFrom } from '../stored-state.ts';
import { type ControlEntry, controlEntriesOf, controlOf, newNotes } from './notes.ts';

/** Works out the record of who asked for what, from what has changed since the stored status. */

type Request = Omit<RecordedRequest, 'id'>;

const mostRequests = 30;
const mostChanges = 10;
const mostRestrictions = 10;
const mostNoteIds = 20;
const suspended = 'suspend true';

const hashOf = (entry: ControlEntry): string => fingerprint(entry, 8);

/** The images that it is for, by their whole names where the status has them. */
function changesOf(
  event: string,
  entries: readonly ControlEntry[],
  status: RolloutStatus | undefined,
): string[] | undefined {
  const state = stateFrom(status);
  const known = [...(state.candidate?.images ?? []), ...state.images.flatMap(({ wanted }) => wanted ?? [])];
  const digests = unique(entries.join(' ').match(/\bsha(256|512):[0-9a-f]{64,128}\b/g) ?? []);
  const images =
    event === 'undo'
      ? [...(versionsToRestore(state)?.values() ?? [])].map(({ image }) => image)
      : digests.map((digest) => known.find((version) => version.digest === digest)?.image ?? digest);
  return ifAny(unique(images).slice(0, mostChanges));
}

/** One for each kind of request among these changes. A hotfix or a promotion includes its approval. */
function eventsOf(
  { added, removed }: { added: readonly ControlEntry[]; removed: readonly ControlEntry[] },
  status: RolloutStatus | undefined,
): Pick<Request, 'event' | 'changes'>[] {
  const wider = added.filter((entry) => ['hotfix', 'promote'].includes(controlOf(entry))).join(' ');
  const entries = added.filter(
    (entry) => controlOf(entry) !== 'approve' || !wider.includes(entry.slice('approve '.length)),
  );
  const events = unique([...(removed.includes(suspended) ? ['resume'] : []), ...entries.map(controlOf)]);
  return events
    .filter((event) => Object.hasOwn(controlAnnotations, event) && !(event === 'resume' && events.includes('retry')))
    .map((event) => {
      const own = entries.filter((entry) => controlOf(entry) === event);
      return { event, changes: changesOf(event, own, status) };
    });
}

/** What has changed in the annotations and no note accounts for. */
export function unattributedChanges(rollout: ImageRollout): { added: ControlEntry[]; removed: ControlEntry[] } {
  const { metadata, status } = rollout;
  // What an earlier release has seen was asked for at some other time.
  if (status?.phase && !status.recorded) return { added: [], removed: [] };
  const expected = new Set(status?.recorded?.controls);
  for (const { added, removed } of newNotes(rollout)) {
    for (const entry of added) expected.add(hashOf(entry));
    for (const entry of removed) expected.delete(hashOf(entry));
  }
  const entries = controlEntriesOf(controlsOf(metadata.annotations));
  const isResumed = expected.has(hashOf(suspended)) && !entries.includes(suspended);
  return { added: entries.filter((entry) => !expected.has(hashOf(entry))), removed: isResumed ? [suspended] : [] };
}

/** Who last set that control's annotation. Nobody is on record for one that was removed. */
function managerOf({ managedFields = [] }: ObjectMeta, control: string): string | undefined {
  const path = ['f:metadata', 'f:annotations', `f:${controlAnnotations[control as keyof Controls]}`];
  return lastManager(managedFields.filter(({ fieldsV1 }) => valueAt(fieldsV1, path)));
}

function annotationRequests(rollout: ImageRollout, { untrimmed, now }: RecordFacts): Request[] {
  const { metadata, status } = rollout;
  const noted = newNotes(rollout).flatMap((note) => {
    const { time, by, reason } = note;
    return eventsOf(note, status).map((event) => ({ ...event, time, by, reason }));
  });
  const bare = unattributedChanges(rollout);
  const managers = untrimmed?.resourceVersion === metadata.resourceVersion ? untrimmed : undefined;
  const unnoted = eventsOf(bare, status).map((event) => {
    const isRemoval = !bare.added.some((entry) => controlOf(entry) === event.event);
    const manager = managers && managerOf(managers, isRemoval ? 'suspend' : event.event);
    return { ...event, time: isoTime(now), by: unknownUser, manager };
  });
  return [...noted, ...unnoted];
}

function restrictionRequests(before: readonly Restriction[], facts: RecordFacts): Request[] {
  const { restrictions, removedBy, stands, now } = facts;
  const ended = before
    .filter(({ uid }) => !restrictions.some((other) => other.uid === uid))
    .map((restriction): Request => {
      const head = { event: isPause(restriction) ? 'unpause' : 'unfreeze', source: keyOf(restriction) };
      const { until, by, manager } = restriction;
      // Whoever set the end time asked for this.
      if (until && hasEnded(restriction, now)) return { ...head, time: until, by, manager, reason: 'Its time was up.' };
      if (stands(restriction))
        return {
          ...head,
          time: isoTime(now),
          by: unknownUser,
          reason: 'It stands, but no longer covers this rollout.',
        };
      return { ...head, time: isoTime(now), by: removedBy(restriction.uid) ?? unknownUser };
    });
  const begun = shown(restrictions)
    .filter((restriction) => !before.some((other) => sameJson(other, restriction)))
    .map((restriction): Request => {
      const { by, manager, reason } = restriction;
      const event = isPause(restriction) ? 'pause' : 'freeze';
      return { event, source: keyOf(restriction), time: isoTime(now), by, manager, reason };
    });
  return [...ended, ...begun];
}

function shown(restrictions: readonly Restriction[]): Restriction[] {
  return strictestFirst(restrictions).slice(0, mostRestrictions);
}

export interface RecordFacts {
  /** All that cover the rollout now. */
  restrictions: readonly Restriction[];
  /** Who removed the freeze or the pause switch with this UID, if that was seen. */
  removedBy(uid: string): string | undefined;
  /** Whether it is still in force, for this rollout or for others. */
  stands(restriction: Restriction): boolean;
  /** The rollout's metadata with its `managedFields`, where there are bare changes. */
  untrimmed?: ObjectMeta;
  now: number;
}

/** A rollout near many freezes must not lose its approvals and undos to them, so those have a third of the room. */
function bounded(requests: readonly RecordedRequest[]): RecordedRequest[] {
  const surplus = requests.filter(({ source }) => source !== undefined).slice(mostRequests / 3);
  return requests.filter((request) => !surplus.includes(request)).slice(0, mostRequests);
}

export function controlStatusOf(rollout: ImageRollout, facts: RecordFacts): ControlStatus {
  const { metadata, status = {} } = rollout;
  const fresh = [...restrictionRequests(status.restrictions ?? [], facts), ...annotationRequests(rollout, facts)]
    .map((request, position) => ({ id: fingerprint([metadata.resourceVersion, position, request]), ...request }))
    .reverse();
  const notes = [...(status.recorded?.notes ?? []), ...newNotes(rollout).map(({ id }) => id)];
  return {
    restrictions: ifAny(shown(facts.restrictions)),
    requests: ifAny(bounded([...fresh, ...(status.requests ?? [])])),
    recorded: {
      controls: ifAny(controlEntriesOf(controlsOf(metadata.annotations)).map(hashOf)),
      notes: ifAny(notes.slice(-mostNoteIds)),
    },
  };
}
