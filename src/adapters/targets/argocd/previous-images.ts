import { uniqueBy } from '../../../base/collections.ts';
import { minute } from '../../../base/duration.ts';
import { orRefusal, type Problem, refusedWith } from '../../../base/problem.ts';
import { lookupFor } from '../../../clients/lookups.ts';
import { shortDigests, tryParseReference } from '../../../model/image/reference.ts';
import type { Move, Observation, TargetContext } from '../../../ports/target.ts';

/** Warns of each present image that could not be pulled again. That never blocks: the write is its repair. */
export async function checkPreviousImages(
  context: TargetContext,
  moves: readonly Move[],
  observation: Observation,
): Promise<Problem[]> {
  const { cluster, workloads } = observation;
  const pods = workloads.map(({ namespace, template }) => ({ cluster, namespace, identity: template.spec }));
  const check = async ({ from, spec: { credentials } }: Move): Promise<Problem[]> => {
    const reference = tryParseReference(from);
    if (!reference) return [];
    const lookup = lookupFor(context.services, { home: context, credentials, pods, maxAgeMs: minute });
    const answer = await orRefusal(lookup.confirmReference(reference));
    if (!refusedWith(answer, 'NotAManifest', 'DigestNotFound', 'TagNotFound')) return [];
    const cause = `The previous image, ${shortDigests(from)}, cannot be pulled, so whatever restores it breaks the pods. ${answer.problem.cause}`;
    return [{ ...answer.problem, cause, fix: 'Remove it from wherever it is still written, such as Git.' }];
  };
  const changing = moves.filter(({ from, to }) => from !== to);
  return (await Promise.all(uniqueBy(changing, ({ from }) => from).map(check))).flat();
}
