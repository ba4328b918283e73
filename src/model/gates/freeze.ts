import { isoTime } from '../../base/duration.ts';
import { listed, sentence } from '../../base/text.ts';
import type { Restriction } from '../api/control-status.ts';
import type { Attributed, FreezeSpec, RolloutFreeze } from '../api/freeze.ts';
import { keyOf, type LabelSelector, type Labels } from '../api/objects.ts';
import { boundedText, describeRequester, unknownUser } from '../api/requesters.ts';
import { formatSelector, selectorFault, selects } from '../api/selector.ts';
import { matchesAny } from '../select/glob.ts';

type Span = Pick<FreezeSpec, 'start' | 'until'>;

/** A time that cannot be read neither delays a freeze nor ends it. */
export const hasEnded = ({ until = '' }: Span, now: number): boolean => Date.parse(until) <= now;
export const isAhead = ({ start = '' }: Span, now: number): boolean => Date.parse(start) > now;
export const isInForce = (span: Span, now: number): boolean => !isAhead(span, now) && !hasEnded(span, now);

/** When it next begins or ends. */
export function nextChange({ start = '', until = '' }: Span, now: number): number | undefined {
  return [start, until].map(Date.parse).find((time) => time > now);
}

/** `home` is the controller's namespace. From any other, a freeze reaches no further than its own. */
export function reaches({ metadata, spec }: RolloutFreeze, namespace: string, home: string | undefined): boolean {
  if (!spec.namespaces) return metadata.namespace === namespace;
  return (metadata.namespace === namespace || metadata.namespace === home) && matchesAny(spec.namespaces, namespace);
}

/** Like a time that cannot be read, a malformed selector must not end a freeze. It narrows nothing. */
export function selectorOf({ spec: { selector } }: RolloutFreeze): LabelSelector | undefined {
  return selector && !selectorFault(selector) ? selector : undefined;
}

/** A sentence, for a selector that is malformed. */
export function selectorWarning({ spec: { selector } }: RolloutFreeze): string | undefined {
  const fault = selector && selectorFault(selector);
  return fault && `spec.selector is malformed, so the freeze holds as if it had none: ${fault}.`;
}

/** `labels` has an entry for each object that is written to. They move together, so one that is frozen holds all. */
export function selectsAny(freeze: RolloutFreeze, labels: readonly Labels[]): boolean {
  const selector = selectorOf(freeze);
  return !selector || labels.some((ofOne) => selects(selector, ofOne));
}

function restriction(kind: string, { metadata, requester }: Attributed, reason: string | undefined): Restriction {
  const { namespace = '', name, uid = '' } = metadata;
  return { kind, namespace, name, uid, reason: boundedText(reason, 500), ...(requester ?? { by: unknownUser }) };
}

export function freezeRestriction(freeze: RolloutFreeze): Restriction {
  const { reason, until = '', hotfixes } = freeze.spec;
  const end = Date.parse(until);
  const warning = selectorWarning(freeze);
  return {
    ...restriction('Freeze', freeze, warning ? `${sentence(reason)} ${warning}` : reason),
    until: Number.isNaN(end) ? undefined : isoTime(end).replace('.000', ''),
    allowsHotfixes: hotfixes !== 'Deny',
  };
}

export function pauseRestriction(pause: Attributed & { data?: Labels }): Restriction {
  return restriction('Pause', pause, pause.data?.reason);
}

export const isPause = ({ kind }: Restriction): boolean => kind === 'Pause';

/** The pause, then those that let no hotfix through, then those that end last. */
export function strictestFirst(restrictions: readonly Restriction[]): Restriction[] {
  return restrictions.toSorted(
    (a, b) =>
      Number(isPause(b)) - Number(isPause(a)) ||
      Number(a.allowsHotfixes ?? false) - Number(b.allowsHotfixes ?? false) ||
      (b.until ?? 'never').localeCompare(a.until ?? 'never') ||
      keyOf(a).localeCompare(keyOf(b)),
  );
}

/** One or two sentences. */
export function describeRestriction(restriction: Restriction): string {
  const { reason, until, allowsHotfixes, by, manager } = restriction;
  const requester = by === unknownUser && !manager ? '' : `, asked by ${describeRequester(restriction)}`;
  const why = reason ? `: ${sentence(reason)}` : '.';
  if (isPause(restriction)) return `All rollouts are paused${requester}${why}`;
  const end = until ? `until ${until}` : 'with no end time';
  return `RolloutFreeze ${keyOf(restriction)} holds ${end}${requester}${why}${allowsHotfixes ? '' : ' It lets no hotfix through.'}`;
}

/** `the rollouts with team=shop in namespace prod`. */
export function describeReach(freeze: RolloutFreeze): string {
  const { namespaces = [freeze.metadata.namespace ?? ''] } = freeze.spec;
  const labels = formatSelector(selectorOf(freeze));
  const named = `${namespaces.length > 1 ? 'namespaces' : 'namespace'} ${listed(namespaces)}`;
  const where = namespaces.includes('*') ? 'every namespace that its controller serves' : named;
  return `${labels ? `the rollouts with ${labels}` : 'all rollouts'} in ${where}`;
}

/** What a freeze holds, or will hold once it begins. */
export function describeStanding(freeze: RolloutFreeze, now: number): string {
  const { metadata, spec } = freeze;
  if (!isAhead(spec, now))
    return `${describeRestriction(freezeRestriction(freeze))} It is for ${describeReach(freeze)}.`;
  const span = `from ${spec.start}${spec.until ? ` until ${spec.until}` : ''}`;
  return `RolloutFreeze ${keyOf(metadata)} will hold ${describeReach(freeze)} ${span}: ${sentence(spec.reason)}`;
}
