import { formatDuration, timeText } from '../../base/duration.ts';
import { listed } from '../../base/text.ts';
import type { Proof, ProvedImage } from '../../model/api/release-status.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { ended, isLasting, provedMs } from '../../model/release/proofs.ts';
import { plain, section } from './print.ts';
import { table } from './table.ts';

/** The parts of `landfall status NAME` that are about a release. */

const versionsIn = (images: readonly ProvedImage[]): string =>
  plain(listed(images.map(({ name, tag, digest }) => `${name} ${tag ?? ''}@${digest.slice(7, 15)}`)));

function stepRows({ attempt, write, candidate }: RolloutStatus, role: 'before' | 'checks'): string[][] {
  // Those of the attempt that the phase is about, or else of the other.
  const reports = [attempt, write, candidate].map((one) => one?.[role]).find(Boolean) ?? [];
  return reports.map(({ name, state, message }) => [name, state, plain(shortDigests(message))]);
}

function proofRow(proof: Proof, now: number): string[] {
  const { images, withdrawn, since } = proof;
  if (withdrawn) return [versionsIn(images), plain(`withdrawn: ${withdrawn.cause}`)];
  if (isLasting(proof, now)) return [versionsIn(images), `running for ${formatDuration(now - Date.parse(since))}`];
  // To its very end, though a later stage counts only up to its last record.
  const ranMs = provedMs({ ...ended(proof, now), seenAt: undefined }, now);
  return [versionsIn(images), `ran for ${formatDuration(ranMs)}`];
}

/** On what grounds the images were taken. */
function promotionLines({ attempt, write }: RolloutStatus): string[] {
  const { proofs = [], requested, forced } = attempt?.promotion ?? write?.promotion ?? {};
  const proved = proofs.map(
    ({ upstream, since }) => `${upstream} had verified them, and ran them from ${timeText(Date.parse(since))}.`,
  );
  const asked = forced === undefined ? 'Let through by landfall promote.' : `Forced with no proof: ${forced}`;
  return [...proved, ...(requested ? [asked] : [])].map(plain);
}

export function releaseLines(status: RolloutStatus, now: number): string[] {
  const upstreams = (status.upstreams ?? []).map(({ name, images, proved, state }) =>
    images
      ? [plain(name), versionsIn(images), proved ? 'proved' : plain(`not proved: ${state ?? 'no status'}`)]
      : [plain(name), '-', ''],
  );
  const proofs = (status.proofs ?? []).map((proof) => proofRow(proof, now));
  return [
    ...section('Before the write', table(stepRows(status, 'before'))),
    ...section('Checks', table(stepRows(status, 'checks'))),
    ...section('Promotion', promotionLines(status)),
    ...section('Upstreams', table(upstreams)),
    ...section('Proofs', table(proofs)),
  ];
}
