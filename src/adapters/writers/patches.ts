import { allInOrder } from '../../base/collections.ts';
import { isRecord, type Path, sameJson, valueAt } from '../../base/json.ts';
import { problemOf, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { type KubeApi, trimmed } from '../../clients/kube/api.ts';
import { ApiError, hasStatus } from '../../clients/kube/errors.ts';
import { whole } from '../../clients/kube/resource.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import type { ObjectPatch } from '../../ports/target.ts';
import type { ConfirmWrite } from '../../ports/writer.ts';
import { forMember, naming } from '../group-places.ts';
import { differences, mergePatch } from '../object-fields.ts';

/** Patches several objects: all of them, or none. */

const mostTries = 8;

const titleOf = ({ resource, object }: ObjectPatch): string =>
  nameOf({ kind: resource.kind, name: object.metadata.name });

/** A patch, and the whole object without it and with it. */
interface Trial {
  patch: ObjectPatch;
  before: KubeObject;
  after: KubeObject;
}

/** What a plan rests on. Controllers write the status and their annotations all the time, and autoscalers the replicas. */
function judgedPart(object: KubeObject): unknown {
  const { uid, labels, ownerReferences, deletionTimestamp } = object.metadata;
  const spec = valueAt(object, ['spec']);
  return [uid, labels, ownerReferences, deletionTimestamp, isRecord(spec) ? { ...spec, replicas: undefined } : spec];
}

/** The object as it is now, if the plan still holds for it. */
async function readIfAsPlanned(api: KubeApi, { resource, object }: ObjectPatch): Promise<KubeObject | undefined> {
  const latest = await api.get(whole(resource), object.metadata);
  const forms = latest ? [latest, trimmed(resource, structuredClone(latest))] : [];
  return forms.some((form) => sameJson(judgedPart(form), judgedPart(object))) ? latest : undefined;
}

/** Holds only for that version of the object, and gives the object whole. */
export function sendPatch(api: KubeApi, patch: ObjectPatch, version: KubeObject, dryRun: boolean): Promise<KubeObject> {
  const { resource, object, type, body } = patch;
  const metadata = { ...(isRecord(body.metadata) && body.metadata), resourceVersion: version.metadata.resourceVersion };
  return api.patch(whole(resource), object.metadata, { ...body, metadata }, { type, dryRun });
}

/** A conflict is thrown only where more has changed than a plan can overlook. */
async function send(api: KubeApi, patch: ObjectPatch, known: KubeObject, dryRun: boolean): Promise<Trial> {
  let before = known;
  for (let tries = 1; ; tries++) {
    try {
      return { patch, before, after: await sendPatch(api, patch, before, dryRun) };
    } catch (error) {
      const latest = hasStatus(error, 409) && tries < mostTries && (await readIfAsPlanned(api, patch));
      if (!latest) throw error;
      before = latest;
    }
  }
}

/** Has the API server check each patch without making it. */
export function tryPatches(api: KubeApi, patches: readonly ObjectPatch[]): Promise<Trial[]> {
  // With the planned version of an object that has changed, the server itself reports the conflict.
  const tryOne = async (patch: ObjectPatch): Promise<Trial> =>
    send(api, patch, (await readIfAsPlanned(api, patch)) ?? patch.object, true);
  return allInOrder(patches.map((patch) => forMember({ title: titleOf(patch) }, tryOne(patch))));
}

const contentOf = (object: KubeObject): unknown => ({ ...object, metadata: undefined, status: undefined });

/** Gives the fields that the patch changed their very values again, and removes those that it added. */
async function revertPatch(api: KubeApi, { patch, before, after }: Trial): Promise<void> {
  const fields = differences(contentOf(after), contentOf(before));
  const agree = (one: KubeObject, other: KubeObject): boolean =>
    fields.every(({ path }: { path: Path }) => sameJson(valueAt(one, path), valueAt(other, path)));
  for (let tries = 1; ; tries++) {
    const latest = await api.get(whole(patch.resource), before.metadata);
    if (!latest || latest.metadata.uid !== before.metadata.uid || agree(latest, before)) return;
    if (!agree(latest, after)) {
      const cause = 'Another writer has changed it since.';
      throw new Refusal({ reason: 'WriteRejected', cause, fix: 'Wait: Landfall looks again.' });
    }
    try {
      await sendPatch(api, { ...patch, type: 'merge', body: mergePatch(latest, fields) }, latest, false);
      return;
    } catch (error) {
      if (!hasStatus(error, 409) || tries === mostTries) throw error;
    }
  }
}

/** Takes the patches back, the last first, and gives the error that the write ends with. */
async function takeBack(api: KubeApi, sent: readonly Trial[], error: unknown): Promise<unknown> {
  const left: string[] = [];
  for (const trial of sent.toReversed()) {
    try {
      await revertPatch(api, trial);
    } catch (failure) {
      if (refusedWith(failure, 'LeaseLost')) return failure;
      left.push(
        `${titleOf(trial.patch)} may have the new image, and could not be put back: ${problemOf(failure).cause}`,
      );
    }
  }
  if (left.length === 0) return error;
  const { cause, fix } = problemOf(error);
  return new Refusal({ reason: 'WriteRejected', cause: [cause, ...left].join(' '), fix }, { retryAt: 0, cause: error });
}

function withPutBack(error: unknown, made: readonly Trial[]): unknown {
  if (!(error instanceof Refusal) || made.length === 0) return error;
  const titles = made.map(({ patch }) => titleOf(patch));
  const cause = `${error.problem.cause} ${listed(titles)} ${titles.length > 1 ? 'were' : 'was'} put back.`;
  if (error instanceof ApiError) return new ApiError(error.status, error.detail, { ...error.problem, cause });
  return new Refusal({ ...error.problem, cause }, { retryAt: error.retryAt, cause: error });
}

export async function applyPatches(
  api: KubeApi,
  patches: readonly ObjectPatch[],
  confirm: ConfirmWrite,
): Promise<void> {
  const made: Trial[] = [];
  for (const trial of await tryPatches(api, patches)) {
    // Before the first too, as the dry runs take time. Its refusal must reach the caller as it is.
    await confirm().catch(async (error: unknown) => Promise.reject(await takeBack(api, made, error)));
    try {
      made.push(await send(api, trial.patch, trial.before, false));
    } catch (error) {
      // A patch that got no answer may have been made.
      const isUnanswered = error instanceof ApiError && (error.status === 0 || error.status >= 500);
      const named = naming(titleOf(trial.patch), error);
      const result = await takeBack(api, isUnanswered ? [...made, trial] : made, named);
      throw result === named ? withPutBack(named, made) : result;
    }
  }
}
