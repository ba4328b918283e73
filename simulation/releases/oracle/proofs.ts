import { second } from '../../clock.ts';
import type { Expect } from '../../oracle/dossier.ts';
import type { Moment } from '../world/stage.ts';
import type { Dossier, Pass, Release } from './dossier.ts';
import {
  covers,
  hasPodsForAll,
  isSame,
  isWhole,
  podsFor,
  runs,
  type Span,
  slackMs,
  spansOf,
  states,
  withoutNewcomers,
} from './facts.ts';

/** S10: what an upstream has proved, by what its pods did. */

/** What `landfall promote` has asked for. */
export function requestIn({
  promote,
}: Readonly<Record<string, string>>): { release: Release; isForced: boolean } | undefined {
  if (!promote) return undefined;
  const { images, forced }: { images: Record<string, { digest: string }>; forced?: string } = JSON.parse(promote);
  const release = Object.fromEntries(Object.entries(images).map(([name, { digest }]) => [name, digest]));
  return { release, isForced: forced !== undefined };
}

/** A pod that is added or replaced is no break. */
export function isBreak(moment: Moment, release: Release): boolean {
  const settled = withoutNewcomers(moment);
  const pods = podsFor(settled, release);
  return !states(settled, release) || !hasPodsForAll(moment, release) || pods.some(({ hasRelapsed }) => hasRelapsed);
}

export const hasCrashedSince = (moment: Moment, release: Release, time: number): boolean =>
  podsFor(moment, release).some(({ containers }) =>
    Object.entries(containers).some(
      ([name, { build, crashedAt = 0 }]) => crashedAt > time && build?.digest === release[name],
    ),
  );

const firstNoticed = ({ sight }: Dossier, spans: Span[]): number | undefined =>
  spans.flatMap(({ from, to }) => sight.noticedAt(from, to) ?? [])[0];

/** When a crash of the release, after this verdict, must have withdrawn it. */
function crashNoticedAt(upstream: Dossier, release: Release, verifiedAt: number): number | undefined {
  // A container's times are whole seconds.
  const hasCrashed = (moment: Moment): boolean =>
    states(moment, release) && hasCrashedSince(withoutNewcomers(moment), release, verifiedAt + second);
  const replacedAt = upstream.writes.find(({ at }) => at > verifiedAt)?.at ?? Number.POSITIVE_INFINITY;
  const spans = spansOf(upstream.stage, verifiedAt, (moment) => moment.at < replacedAt && hasCrashed(moment));
  const [left] = spansOf(upstream.stage, verifiedAt, (moment) => isBreak(moment, release) && !hasCrashed(moment));
  return firstNoticed(
    upstream,
    spans.filter(({ from }) => from < (left?.from ?? Number.POSITIVE_INFINITY)),
  );
}

/** When a rollback or an undo took one of its digests away. */
function takenBackAt({ writes }: Dossier, release: Release, after: number): number | undefined {
  const takesAway = ({ patches }: (typeof writes)[number]): boolean =>
    [...patches.values()].some(({ before, after: now }) =>
      Object.keys(now).some(
        (name) =>
          name in release && before[name]?.endsWith(release[name] ?? '') && !now[name]?.endsWith(release[name] ?? ''),
      ),
    );
  return writes.find((write) => write.at > after && write.kind === 'undo' && isWhole(write) && takesAway(write))?.at;
}

/** The verdicts on which a proof of the release may rest. A withdrawal voids those before it, and it takes a person or a write to lift. */
function standingVerdicts(upstream: Dossier, release: Release, asked: number): number[] {
  const { verdicts, resumes, writes } = upstream;
  let standing: number[] = [];
  let withdrawal: { at: number; askedAt: number } | undefined;
  for (const verdict of verdicts.filter((one) => covers(one.release, release))) {
    if (withdrawal && verdict.at > withdrawal.at) {
      const { askedAt } = withdrawal;
      if (![...resumes, ...writes.map(({ at }) => at)].some((at) => at > askedAt && at <= verdict.at)) continue;
      [standing, withdrawal] = [[], undefined];
    }
    standing.push(verdict.at);
    const times = [
      crashNoticedAt(upstream, verdict.release, verdict.at),
      takenBackAt(upstream, verdict.release, verdict.at),
    ];
    const at = Math.min(...times.filter((time) => time !== undefined));
    const isAnswered =
      resumes.some((time) => time > verdict.askedAt) &&
      verdicts.some((later) => later.at > verdict.at && later.at < at);
    // A downstream that takes a part of a set may have it from another set.
    if (at < asked && !isAnswered && isSame(verdict.release, release)) withdrawal ??= { at, askedAt: verdict.askedAt };
  }
  return withdrawal ? [] : standing;
}

/** The longest that it has run since one of these verdicts, up to a break that Landfall must have noticed. */
function provedMs(upstream: Dossier, release: Release, verdicts: number[]): number {
  const { stage, now, sight } = upstream;
  const since = (verdicts[0] ?? now) - 9 * second;
  const breaks = spansOf(stage, since, (moment) => isBreak(moment, release)).flatMap(
    ({ from, to }) => sight.noticedAt(from, to) ?? [],
  );
  const starts = spansOf(stage, since, (moment) =>
    [moment, withoutNewcomers(moment)].some((one) => runs(one, release) && hasPodsForAll(one, release)),
  );
  const lengths = starts.map(({ from }) => (breaks.find((at) => at > from) ?? now) - from);
  return Math.max(-Infinity, ...lengths);
}

function checkUpstream(
  upstream: Dossier,
  release: Release,
  neededMs: number,
  asked: number,
  what: string,
  expect: Expect,
): void {
  const wasVerified = upstream.verdicts.some((verdict) => covers(verdict.release, release));
  expect(`S10 ${what} of a set that an upstream never verified`, wasVerified);
  if (!wasVerified) return;
  const verdicts = standingVerdicts(upstream, release, asked);
  expect(`S10 ${what} of a set that an upstream has withdrawn`, verdicts.length > 0);
  if (verdicts.length === 0) return;
  const lasted = provedMs(upstream, release, verdicts);
  expect(`S10 ${what} of a set that never ran together`, lasted >= 0);
  if (lasted >= 0 && neededMs > 0)
    expect(
      `S10 ${what} before verifiedFor has passed`,
      lasted >= neededMs - slackMs && upstream.now - (verdicts[0] ?? 0) >= neededMs - 9 * second,
    );
}

/** What a stage was last given by its upstreams, or found in place. */
function lastTaken({ writes, verdicts }: Dossier): { at: number; release: Release } | undefined {
  const taken = [...writes.filter((write) => write.kind === 'forward' && isWhole(write)), ...verdicts];
  return taken.sort((a, b) => a.at - b.at).at(-1);
}

function checkOrder(dossier: Dossier, release: Release, expect: Expect): void {
  const [[first], last] = [dossier.upstreams, lastTaken(dossier)];
  const timesOf = (one: Release): number[] =>
    first?.verdicts.filter((verdict) => covers(verdict.release, one)).map(({ at }) => at) ?? [];
  const wasRequested = dossier.stage.intents.some(
    ({ controls }) => last && isSame(requestIn(controls)?.release ?? {}, last.release),
  );
  if (!last || wasRequested || timesOf(release).length === 0) return;
  expect('S10 a stage moves back by itself', Math.max(...timesOf(release)) >= (timesOf(last.release)[0] ?? 0));
}

/** For the first patch of a write, or the start of a migration. */
export function checkPromotion(
  dossier: Dossier,
  pass: Pass,
  release: Release,
  asked: number,
  what: string,
  expect: Expect,
): void {
  const { settings, controls } = pass.intent;
  const request = requestIn(controls);
  const isRequested = request !== undefined && isSame(request.release, release);
  for (const upstream of dossier.upstreams) {
    const { intents } = upstream.stage;
    const sinceAsked = intents.slice(
      Math.max(
        0,
        intents.findLastIndex(({ at }) => at < asked),
      ),
    );
    expect(
      `S10 ${what} that the upstream does not allow`,
      sinceAsked.some((intent) => intent.settings.promotes),
    );
    expect(
      `S10 ${what} from an upstream that is being deleted`,
      sinceAsked.some(({ isDeleted }) => !isDeleted),
    );
    // One that was made anew since has proved nothing, and the one before it was read.
    if ((isRequested && request.isForced) || upstream.since >= asked) continue;
    checkUpstream(upstream, release, isRequested ? 0 : settings.verifiedFor * second, asked, what, expect);
  }
  if (!isRequested) checkOrder(dossier, release, expect);
}
