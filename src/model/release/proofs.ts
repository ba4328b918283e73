import { isoTime, minute, second } from '../../base/duration.ts';
import type { Proof, ProvedImage } from '../api/release-status.ts';

/** The life of one proof: a set of digests that were verified together, and how long they have run. */

export const mostProofs = 10;
/** Keeps a status small where a rollout has many images. */
const mostProvedImages = 300;
/** For a controller that is busy or restarting. */
export const renewalSlackMs = minute;

export type Digests = Record<string, string>;

export const digestsIn = (images: readonly ProvedImage[]): Digests =>
  Object.fromEntries(images.map(({ name, digest }) => [name, digest]));

/** Whether it has each of these digests, under its name. It may have more. */
export function covers({ images }: Pick<Proof, 'images'>, digests: Digests): boolean {
  return Object.entries(digests).every(([name, digest]) =>
    images.some((one) => one.name === name && one.digest === digest),
  );
}

/** A proof that nobody renews stops growing, as nobody may be watching its pods. */
function endOf({ until, renewBy }: Proof, now: number): number {
  return until ? Date.parse(until) : Math.min(now, renewBy ? Date.parse(renewBy) : now);
}

export function isLasting(proof: Proof, now: number): boolean {
  return !proof.until && endOf(proof, now) === now;
}

/** The longest that its images have run without a break. */
export function provedMs(proof: Proof, now: number): number {
  return Math.max((proof.earlierSeconds ?? 0) * second, endOf(proof, now) - Date.parse(proof.since));
}

export function ended(proof: Proof, now: number): Proof {
  return { ...proof, until: isoTime(endOf(proof, now)), renewBy: undefined };
}

export function begunAgain(proof: Proof, now: number): Proof {
  const earlierSeconds = Math.floor(provedMs(proof, now) / second);
  return { ...proof, since: isoTime(now), until: undefined, renewBy: undefined, earlierSeconds };
}

/** Ever more rarely, so that an idle rollout writes next to nothing: a dead controller adds a quarter at most. */
export function renewed(proof: Proof, now: number): Proof {
  if (proof.renewBy && now < Date.parse(proof.renewBy) - renewalSlackMs) return proof;
  const termMs = Math.max(5 * minute, (now - Date.parse(proof.since)) / 4);
  return { ...proof, renewBy: isoTime(now + termMs + renewalSlackMs) };
}

export function withdrawn(proof: Proof, why: { reason: string; cause: string }, now: number): Proof {
  return { ...ended(proof, now), withdrawn: { at: isoTime(now), reason: why.reason, cause: why.cause } };
}

/** Those that ran longest stay beyond the latest few, as a downstream that was held may still need them. */
export function trimmed(proofs: readonly Proof[], now: number): Proof[] {
  const most = Math.max(3, Math.min(mostProofs, Math.floor(mostProvedImages / (proofs[0]?.images.length ?? 1))));
  const worth = (proof: Proof): number => (proof.withdrawn ? -1 : provedMs(proof, now));
  const latest = Math.ceil(most / 2);
  const longest = proofs
    .slice(latest)
    .sort((a, b) => worth(b) - worth(a))
    .slice(0, most - latest);
  return proofs.filter((proof, position) => position < latest || longest.includes(proof));
}
