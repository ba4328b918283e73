import { invalidArgument } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { describeReach, hasEnded, isAhead, isInForce } from '../../model/gates/freeze.ts';
import { type Reach, reachKey } from './freeze-spec.ts';

/** Those that `unfreeze` removes. Ending the wrong freeze is worse than ending none, so nothing is guessed. */
export function freezesMeant(
  all: readonly RolloutFreeze[],
  name: string | undefined,
  reach: Reach,
  now: number,
): RolloutFreeze[] {
  const asked = all.filter(({ metadata, spec }) =>
    name === undefined ? reachKey(spec) === reachKey(reach) : metadata.name === name,
  );
  // The end of an incident must not cancel the freeze that is planned for the weekend.
  const planned = asked.filter(({ spec }) => name === undefined && isAhead(spec, now));
  const meant = asked.filter((one) => !planned.includes(one));
  const others = [
    ...planned,
    ...all.filter(({ spec }) => (name === undefined ? isInForce(spec, now) : !hasEnded(spec, now))),
  ];
  const [other] = others;
  if (meant.length > 0 || !other) return meant;
  const { namespace = '' } = other.metadata;
  const names = others.map(({ metadata }) => metadata.name);
  const missing =
    name === undefined
      ? `No freeze in force has exactly this reach: ${describeReach({ ...other, spec: { reason: '', ...reach } })}.`
      : `There is no RolloutFreeze ${name} in namespace ${namespace}.${didYouMean(name, names)}`;
  const begins = ({ spec }: RolloutFreeze): string => (isAhead(spec, now) ? `, from ${spec.start}` : '');
  const there = listed(others.map((one) => `${one.metadata.name} (${describeReach(one)}${begins(one)})`));
  const fix = `Name the one to end, like: ${landfall.unfreeze(namespace, other.metadata.name)}`;
  throw invalidArgument(`${missing} The namespace has ${there}.`, fix);
}
