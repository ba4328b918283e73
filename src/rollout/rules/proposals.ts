import { fingerprint } from '../../base/json.ts';
import { orRefusal, type Problem, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { ApiError } from '../../clients/kube/errors.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { Attempt, ImageVersion } from '../../model/api/rollout-status.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { commandFor } from '../controls/command.ts';
import type { DesiredImage, Pass } from '../ports.ts';
import type { TrackedImage } from '../sources.ts';
import { resolveImage } from '../steps/resolve.ts';
import { versionsToRestore } from './earlier-versions.ts';

/** What an attempt is for. A goal with another id needs another attempt. */
export interface Goal {
  id: string;
  key: string;
  wants: DesiredImage[];
  /** Why some of the wants are earlier images. */
  restores?: StoredProblem;
  /** A rollback or an undo: it passes no gate. */
  urgent?: boolean;
  /** The digests that it keeps out from now on. */
  rejects?: string[];
  /** The request to undo that it answers. */
  undo?: string;
  /** Why an image of an independent rollout was not resolved just now. */
  unresolved?: Problem;
}

export function goalOf(key: string, wants: DesiredImage[], rest: Partial<Goal> = {}): Goal {
  const parts = wants.map(({ spec, version, sources }) => [spec.name, version, sources.map(({ id }) => id).sort()]);
  // A tag that is moved back to the restored image is a new goal, and ends as Verified.
  return { id: fingerprint([key, parts, rest.restores !== undefined]), key, wants, ...rest };
}

function versionIn(attempt: Attempt, name: string): ImageVersion | undefined {
  const version = attempt.images?.find((image) => image.name === name);
  return version && { image: version.image, tag: version.tag, digest: version.digest };
}

/** The goal of an attempt that was saved just before its write. */
export function savedGoal(attempt: Attempt, tracked: TrackedImage[]): Goal | undefined {
  const wants = tracked.flatMap((entry) => {
    const version = versionIn(attempt, entry.spec.name);
    return version ? [{ ...entry, version }] : [];
  });
  if (wants.length < tracked.length) return undefined;
  return {
    id: attempt.id,
    key: attempt.key,
    wants,
    restores: attempt.restores,
    rejects: attempt.rejects,
    urgent: attempt.rejects !== undefined,
  };
}

/** Goes back to what ran before, and rejects the culprit, or else all that it takes back. `undefined` when it cannot. */
export function restoringGoal(
  pass: Pass,
  key: string,
  tracked: TrackedImage[],
  restores: StoredProblem,
): Goal | undefined {
  const earlier = versionsToRestore(pass.state);
  if (!earlier) return undefined;
  const wants = tracked.flatMap((entry) => {
    const version = earlier.get(entry.spec.name) ?? pass.imageStatus(entry.spec.name).written;
    return version ? [{ ...entry, version }] : [];
  });
  const culprit = pass.state.attempt?.culprit;
  const blamed = culprit !== undefined && earlier.has(culprit) ? [culprit] : [...earlier.keys()];
  const rejects = blamed.flatMap((name) => pass.imageStatus(name).written?.digest ?? []);
  return wants.length === tracked.length ? goalOf(key, wants, { restores, rejects, urgent: true }) : undefined;
}

export function rejectedProblem({ request }: Pass, cause: string): Problem {
  const retry = commandFor(request, 'resume --retry');
  return {
    reason: 'DigestRejected',
    cause,
    fix: `Push a mended image.${retry ? ` To try that one again: ${retry}` : ''}`,
  };
}

/** What a finished rollback says. A fix that looks into the failed pods is of no use once they are gone. */
export function whyRestored(pass: Pass, { restores, images = [] }: Attempt): StoredProblem | undefined {
  if (!restores || restores.reason === 'DigestRejected') return restores;
  const cause = `${restores.cause} It went back to ${listed(images.map(({ image }) => shortDigests(image)))}.`;
  const looksIntoPods = ['CrashLooping', 'RolloutStuck'].includes(restores.reason);
  return { ...restores, cause, fix: looksIntoPods ? rejectedProblem(pass, cause).fix : restores.fix };
}

/** Resolves every image. Unless they are independent, one refusal or one rejected digest holds them all. */
export async function wantedGoal(pass: Pass, key: string, tracked: TrackedImage[]): Promise<Goal | Refusal> {
  const { attempt } = pass.state;
  const resolved = await Promise.all(
    tracked.map(async (entry) => ({ entry, want: await orRefusal(resolveImage(pass, entry)) })),
  );
  const refusals = resolved.flatMap(({ want }) => (want instanceof Refusal ? want : []));
  const fatal =
    pass.request.spec.independent && refusals.length < tracked.length
      ? refusals.find((refusal) => refusal instanceof ApiError && refusal.retryAt !== undefined)
      : refusals[0];
  if (fatal) return fatal;
  const wants = resolved.flatMap(({ entry, want }): DesiredImage[] => {
    if (want instanceof Refusal) {
      // A failed poll changes nothing for an image that got further.
      const version = attempt?.key === key ? versionIn(attempt, entry.spec.name) : undefined;
      if (!version) pass.setAside.push(want.problem);
      return version ? [{ ...entry, version }] : [];
    }
    let { version } = want;
    for (const gate of pass.ports.gates) version = gate.choose?.(pass, { ...want, version }) ?? version;
    return [{ ...want, version }];
  });
  return { ...goalWithoutRejected(pass, key, tracked, wants), unresolved: refusals[0]?.problem };
}

function goalWithoutRejected(pass: Pass, key: string, tracked: TrackedImage[], wants: DesiredImage[]): Goal {
  const { attempt } = pass.state;
  // A rollback whose write was refused is tried again, until there is a mended image.
  const isUnmade = attempt?.key === key && attempt.stage !== 'verify';
  if (isUnmade && wants.some(({ version }) => attempt.rejects?.includes(version.digest ?? '')))
    return savedGoal(attempt, tracked) ?? goalOf(key, wants);
  const refused = wants.filter(({ spec, version }) =>
    pass.imageStatus(spec.name).rejected?.includes(version.digest ?? ''),
  );
  if (refused.length === 0) return goalOf(key, wants);
  const held = wants.map((want) => {
    const isHeld = !pass.request.spec.independent || refused.includes(want);
    return { ...want, version: (isHeld && pass.imageStatus(want.spec.name).written) || want.version };
  });
  const images = listed(refused.map(({ version }) => shortDigests(version.image)));
  const restores = rejectedProblem(pass, `${images} was taken back before, so it is not written again.`);
  return goalOf(key, held, { restores });
}
