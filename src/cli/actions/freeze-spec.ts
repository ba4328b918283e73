import { parseDuration, timeText } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { invalidArgument } from '../../base/problem.ts';
import { parseTypedTime } from '../../base/typed-time.ts';
import { validate } from '../../model/api/fields.ts';
import { type FreezeSpec, freezeSpecSchema } from '../../model/api/freeze.ts';
import { formatSelector, parseSelector, requirementsOf, selectorFault } from '../../model/api/selector.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { requireReason } from './switches.ts';

export interface FreezeOptions extends ClusterOptions, OutputOptions {
  name?: string;
  namespaces?: string[];
  reason?: string;
  start?: string;
  until?: string;
  for?: string;
  hotfixes?: boolean;
}

export type Reach = Pick<FreezeSpec, 'selector' | 'namespaces'>;

export function reachOf({ selector, namespaces, allNamespaces }: FreezeOptions): Reach {
  if (allNamespaces && namespaces) throw invalidArgument('-A covers every namespace.', 'Drop it, or --namespaces.');
  // An unset variable in a script must not turn into another reach.
  if (namespaces?.length === 0) throw invalidArgument('--namespaces is empty.', 'Name some, or drop the flag.');
  const given = {
    selector: selector === undefined ? undefined : parseSelector(selector),
    namespaces: allNamespaces ? ['*'] : namespaces,
  };
  return validate(freezeSpecSchema.pick({ selector: true, namespaces: true }), given, 'The freeze');
}

/** Equal for two that cover the same, however each is spelled. */
export function reachKey({ selector, namespaces = [] }: Reach): string {
  const tests = requirementsOf(selector ?? {}).map((test) =>
    formatSelector({ matchExpressions: [{ ...test, values: test.values?.toSorted() }] }),
  );
  return [...tests.sort(), ...namespaces.map((name) => `in ${name}`).sort()].join(';');
}

function spanOf(flags: FreezeOptions, now: number): Pick<FreezeSpec, 'start' | 'until'> {
  if (flags.until !== undefined && flags.for !== undefined)
    throw invalidArgument('--until and --for both give the end.', 'Drop one of them.');
  const start = flags.start === undefined ? undefined : parseTypedTime('--start', flags.start, now);
  const begins = Math.max(start ?? now, now);
  let end = flags.for === undefined ? undefined : (start ?? now) + parseDuration(flags.for);
  if (flags.until !== undefined) end = parseTypedTime('--until', flags.until, now, begins);
  if (end !== undefined && end <= begins) {
    const flag = flags.for === undefined ? '--until' : '--for';
    const cause = `${flag} ends the freeze at ${timeText(end)}, which is not after ${begins > now ? '--start' : 'now'}.`;
    throw invalidArgument(cause, 'Give a later end.');
  }
  return { start: begins > now ? timeText(begins) : undefined, until: end === undefined ? undefined : timeText(end) };
}

export function freezeSpecOf(flags: FreezeOptions, now: number): FreezeSpec {
  const reason = requireReason(flags.reason, 'A freeze');
  const reach = reachOf(flags);
  const fault = reach.selector && selectorFault(reach.selector);
  if (fault) throw invalidArgument(`-l is malformed: ${fault}.`, 'Write it like app=api,tier!=test.');
  return { reason, ...reach, ...spanOf(flags, now), hotfixes: flags.hotfixes === false ? 'Deny' : 'Allow' };
}

/** The same reach and start give the same name, so a second run changes the freeze and makes no other. */
export function freezeName({ name }: FreezeOptions, spec: FreezeSpec): string {
  if (name === undefined)
    return reachKey(spec) || spec.start ? `freeze-${fingerprint([reachKey(spec), spec.start], 6)}` : 'freeze';
  if (/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name)) return name;
  throw invalidArgument(`--name does not take "${name}".`, 'Use lower-case letters, digits and dashes.');
}
