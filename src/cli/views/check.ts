import { groupBy, unique } from '../../base/collections.ts';
import { count, listed } from '../../base/text.ts';
import type { CheckItem } from '../../check/audit.ts';
import type { CheckReport } from '../../check/check.ts';
import * as tools from '../../model/commands/tools.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { shortDigests, tryParseReference } from '../../model/image/reference.ts';
import { paint, paintOutcome, plain } from './print.ts';
import { table } from './table.ts';

export interface CheckView {
  /** List every container, and cut no group short. */
  wide: boolean;
  scope: string | undefined;
}

const mostInGroup = 10;
const unreadable = ['RegistryUnreachable', 'RegistryDenied', 'RateLimited'];

const isRegistryGap = ({ verdict, reason }: CheckItem): boolean =>
  verdict === 'Unconfirmed' && unreadable.includes(reason ?? '');
const workloadOf = (item: Pick<CheckItem, 'namespace' | 'kind' | 'name'>, { scope }: CheckView): string =>
  `${scope ? '' : `${item.namespace}/`}${nameOf(item)}`;

/** One finding: a container, or an injected image wherever it was injected. */
function findingLines(items: [CheckItem, ...CheckItem[]], view: CheckView): string[] {
  const [first] = items;
  const workloads = unique(items.map((item) => workloadOf(item, view)));
  const title = first.injected
    ? `injected ${shortDigests(first.image)}, in ${count(workloads.length, 'workload')}: ${listed(workloads)}`
    : `${workloads[0]}, ${listed(items.map(({ container }) => container))}`;
  const fix = first.fix && first.reason !== 'RollingOut' ? [`    fix: ${first.fix}`] : [];
  return [
    `  ${paint('bold', plain(title))}`,
    ...[`    ${shortDigests(first.cause ?? 'It is starting.')}`, ...fix].map(plain),
  ];
}

function groupLines(items: [CheckItem, ...CheckItem[]], view: CheckView): string[] {
  const [{ verdict, reason }] = items;
  const findings = [
    ...groupBy(items, (item) => (item.injected ? item.image : `${workloadOf(item, view)} ${item.cause}`)).values(),
  ];
  const shown = view.wide ? findings : findings.slice(0, mostInGroup);
  const more =
    findings.length > shown.length ? [`  … and ${findings.length - shown.length} more; -o wide lists them.`] : [];
  const heading = paintOutcome(verdict, process.stdout, reason ? `${verdict}: ${reason}` : verdict);
  return [heading, ...shown.flatMap((finding) => findingLines(finding, view)), ...more, ''];
}

function registryLines(items: CheckItem[]): string[] {
  const lines = [...groupBy(items, ({ image }) => tryParseReference(image)?.registry)].map(([registry, group]) => {
    const [{ reason, cause = '' }] = group;
    const why =
      reason === 'RegistryDenied' ? `${registry} refused the look-up (${tools.logIn(registry ?? 'REGISTRY')}).` : cause;
    return `${paintOutcome('Unconfirmed')}: ${plain(why)} ${count(group.length, 'container')} could only be compared with ${group.length === 1 ? 'its' : 'their'} replicas.`;
  });
  return lines.length > 0 ? [...lines, ''] : [];
}

function settingLines(settings: CheckReport['settings'] = [], view: CheckView): string[] {
  return [...groupBy(settings, ({ reason }) => reason)].flatMap(([reason, findings]) => [
    paint(reason === 'SettingIgnored' ? 'yellow' : 'red', reason),
    ...findings.flatMap((finding) => [
      `  ${paint('bold', plain(workloadOf(finding, view)))}`,
      ...[`    ${finding.cause}`, `    fix: ${finding.fix}`].map(plain),
    ]),
    '',
  ]);
}

function allLines(items: CheckItem[], view: CheckView): string[] {
  const rows = items.map((item) => [
    workloadOf(item, view),
    `${item.container}${item.injected ? ' (injected)' : ''}`,
    plain(shortDigests(item.image)),
    `${item.pods.filter(({ verdict }) => verdict === 'Current').length}/${item.pods.length}`,
    paintOutcome(item.verdict) + (item.newerDigest ? `; the tag is now ${shortDigests(item.newerDigest)}` : ''),
  ]);
  return [...table([['WORKLOAD', 'CONTAINER', 'IMAGE', 'PODS', 'VERDICT'], ...rows]), ''];
}

/** Problems first, grouped by cause. What is fine takes one line. */
export function checkLines({ items, notes, settings }: CheckReport, view: CheckView): string[] {
  if (items.length === 0)
    return [
      ...settingLines(settings, view),
      ...notes,
      `There is nothing to check in ${view.scope ? `namespace ${view.scope}` : 'the cluster'}.`,
    ];
  const problems = items.filter(
    (item) => item.verdict !== 'Current' && item.verdict !== 'NoPods' && !isRegistryGap(item),
  );
  const totals = [...groupBy(items, ({ verdict }) => verdict)].map(
    ([verdict, group]) => `${group.length} ${paintOutcome(verdict)}`,
  );
  const workloads = unique(items.map((item) => `${item.namespace} ${nameOf(item)}`)).length;
  const newer = items.filter(({ newerDigest }) => newerDigest).length;
  const moved =
    newer > 0 && !view.wide ? ` The tag of ${count(newer, 'pinned image')} has moved on; -o wide shows where.` : '';
  return [
    ...[...groupBy(problems, ({ verdict, reason }) => `${verdict} ${reason}`).values()].flatMap((group) =>
      groupLines(group, view),
    ),
    ...settingLines(settings, view),
    ...registryLines(items.filter(isRegistryGap)),
    ...(view.wide ? allLines(items, view) : []),
    ...notes,
    `${count(items.length, 'container')} in ${count(workloads, 'workload')}: ${totals.join(', ')}.${moved}`,
  ];
}
