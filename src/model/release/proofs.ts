import { isoTime, minute, second } from '../../base/duration.ts';
import type { Proof, ProvedImage } from '../api/release-status.ts';
import { recordedAgeFrom } from './proof-ages.ts';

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

export function isLasting({ until, renewBy }: Proof, now: number): boolean {
  return !until && (!renewBy || now <= Date.parse(renewBy));
}

/** The longest that its images have run without a break. Where stages follow it, only as far as that was seen. */
export function provedMs({ since, seenAt, until, earlierSeconds = 0 }: Proof, now: number): number {
  const end = seenAt ?? until;
  return Math.max(earlierSeconds * second, (end ? Date.parse(end) : now) - Date.parse(since));
}

export function ended(proof: Proof, now: number): Proof {
  if (proof.until) return proof;
  return { ...proof, until: (!isLasting(proof, now) && proof.seenAt) || isoTime(now), renewBy: undefined };
}

export function begunAgain(proof: Proof, now: number): Proof {
  const earlierSeconds = Math.floor(provedMs(proof, now) / second);
  return { ...proof, since: isoTime(now), until: undefined, seenAt: undefined, renewBy: undefined, earlierSeconds };
}

/** For pods that are well just now. */
export function renewed(proof: Proof, now: number): Proof {
  if (proof.renewBy && now < Date.parse(proof.renewBy) - renewalSlackMs) return proof;
  const since = Date.parse(proof.since);
  const nextAt = since + recordedAgeFrom(now - since + 1);
  return { ...proof, seenAt: isoTime(now), renewBy: isoTime(nextAt + renewalSlackMs) };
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
