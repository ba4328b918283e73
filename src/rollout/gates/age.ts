import { formatDuration, timeText } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { chooseByAge, noteSeen, ripeAt } from '../../model/gates/age.ts';
import { parseReference, shortDigests } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { Gate, Pass } from '../ports.ts';
import { needsController, newContent, noDigest, waiting } from './hold.ts';

/** A release whose tag was deleted while it aged has been taken back by its maker. */
async function isWithdrawn(pass: Pass, { spec, version: { image, tag } }: Move): Promise<boolean> {
  if (!tag || tag === pass.imageStatus(spec.name).wanted?.tag) return false;
  const answer = await orRefusal(pass.lookup(spec).digestOf(parseReference(image), tag));
  if (refusedWith(answer, 'TagNotFound')) return true;
  if (answer instanceof Refusal) throw answer;
  return false;
}

export function ageGate(minAgeMs: number): Gate {
  return {
    choose(pass, { spec, version }) {
      if (!version.digest) return version;
      const status = pass.imageStatus(spec.name);
      const { written, rejected, rejectedMoves } = status;
      // The registry's answer may be later than the start of the pass.
      const facts = { now: pass.ports.now(), minAgeMs, written, rejected, rejectedMoves };
      const seen = noteSeen(status.seen ?? [], version, fingerprint([spec.image, spec.select, spec.pin]), facts);
      pass.noteImage(spec.name, { seen });
      const { image, tag, digest } = chooseByAge(seen, facts) ?? version;
      return { image, tag, digest };
    },

    async check(pass, moves) {
      for (const move of newContent(pass, moves)) {
        const { digest, image } = move.version;
        const status = pass.imageStatus(move.spec.name);
        const entry = status.seen?.find((seen) => seen.digest === digest);
        if (!entry) throw new Refusal(noDigest(move, 'minAge'));
        if (await isWithdrawn(pass, move)) {
          pass.noteImage(move.spec.name, { seen: status.seen?.filter((seen) => seen !== entry) });
          pass.wakeAt(pass.now);
          const cause = `${shortDigests(image)} lost its tag while it aged.`;
          return { state: 'preflight', problem: { reason: 'TagNotFound', cause, fix: 'Wait for the next image.' } };
        }
        const dueAt = ripeAt(entry, minAgeMs);
        if (dueAt <= pass.now) continue;
        pass.wakeAt(dueAt);
        return waiting({
          reason: 'TooYoung',
          cause: `${shortDigests(image)} was first seen at ${timeText(Date.parse(entry.at))}, and must be ${formatDuration(minAgeMs)} old.`,
          fix: pass.request.owner ? `Wait until ${timeText(dueAt)}, or lower gates.minAge.` : needsController,
        });
      }
      return undefined;
    },
  };
}
