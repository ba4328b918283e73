import { groupBy, unique } from '../../base/collections.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { joinReference, sameName, splitReference, tryParseReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { Plan } from '../../ports/writer.ts';
import type { Pass } from '../ports.ts';
import { runningVersion } from '../rules/earlier-versions.ts';
import { entryForWayBack, valuesInFiles } from '../rules/repository-moves.ts';
import { changeOf } from '../sources.ts';

/** A registry that gives no clear answer may well hold it. To commit a mirror's name would be the worse mistake. */
async function mayHold(pass: Pass, { spec, to }: Move, image: string): Promise<boolean> {
  const reference = tryParseReference(image);
  if (!reference) return false;
  const answer = await orRefusal(pass.lookup(entryForWayBack(spec, image, to)).confirmReference(reference));
  return !(answer instanceof Refusal && ['DigestNotFound', 'TagNotFound'].includes(answer.problem.reason));
}

/**
 * What the pods run is the way back, and admission may have renamed it to a mirror. Gives each such image the
 * repository that the files have. One that the files' repository does not hold, as a hotfix from elsewhere, is left out.
 */
export async function findNamesInFiles(pass: Pass, moves: readonly Move[], plan: Plan): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  for (const own of groupBy(moves, ({ spec }) => spec.name).values()) {
    const running = runningVersion(pass.observation, own)?.image;
    const values = own.flatMap((move) => valuesInFiles(plan, changeOf(move)));
    if (!running || values.some((value) => sameName(value, running))) continue;
    for (const name of unique(values.map((value) => splitReference(value).name))) {
      const renamed = joinReference({ ...splitReference(running), name });
      if (!names.has(running) && (await mayHold(pass, own[0], renamed))) names.set(running, renamed);
    }
  }
  return names;
}
