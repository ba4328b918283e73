import { groupBy, unique, uniqueBy } from '../../base/collections.ts';
import { count } from '../../base/text.ts';
import type { ApplicationResult, PassResult } from '../../compat/image-updater/one-pass.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { keyOf } from '../../model/api/objects.ts';
import { shortDigests, splitReference } from '../../model/image/reference.ts';
import { paintOutcome, plain, problemLines, section } from './print.ts';
import { table } from './table.ts';

/** One image of one Application. */
export interface PassItem {
  namespace: string;
  application: string;
  image: string;
  from?: string;
  to?: string;
  /** `argocd` or `git`. */
  method: string;
  /** A phase, or `UpToDate`, `WouldUpdate`, or `Unused` for an image that the Application does not have. */
  outcome: string;
  reason?: string;
}

function itemOf({ namespace, name: application, spec, refused, status }: ApplicationResult, image: string): PassItem {
  const { phase = 'Progressing', reason, attempt, images } = status;
  const item = { namespace, application, image, method: spec?.git ? 'git' : 'argocd' };
  const refusal = refused.find(({ name }) => name === image);
  if (refusal) return { ...item, outcome: 'Blocked', reason: refusal.reason };
  const changes = attempt?.changes?.filter(({ name }) => name === image) ?? [];
  const change = changes.find(({ from, to }) => from !== to);
  const { from, to } = change ?? changes[0] ?? {};
  const isTracked = images?.some(({ name }) => name === image);
  if (!isTracked && (images || reason === 'ImageNotInTarget')) {
    const isOptional = spec?.images.find(({ name }) => name === image)?.optional;
    const hasConflict = problemsOf(status).some((problem) => problem.reason === 'TargetConflict');
    return { ...item, outcome: isOptional && !hasConflict ? 'Unused' : 'Blocked' };
  }
  if (!from) return { ...item, outcome: 'Blocked', reason };
  // Blocked after the write is about the images that were set aside.
  const own = phase === 'Blocked' && attempt?.stage === 'verify' ? (attempt.finishedAt ? 'Verified' : 'NoPods') : phase;
  if (!change && own !== 'Failed') return { ...item, from, outcome: 'UpToDate' };
  const outcome = own === 'Planned' ? 'WouldUpdate' : own;
  return { ...item, from, to, outcome, reason: own === phase ? reason : undefined };
}

function problemsOf({ reason, cause = '', fix = '', warnings = [] }: ApplicationResult['status']): StoredProblem[] {
  return uniqueBy([...(reason ? [{ reason, cause, fix }] : []), ...warnings], (problem) => problem.cause);
}

function itemsOf(result: ApplicationResult): PassItem[] {
  const names = unique([...(result.spec?.images ?? []), ...result.refused].map(({ name }) => name));
  return names.map((name) => itemOf(result, name));
}

export function passDocument({ results, faults }: PassResult): { items: PassItem[]; problems: StoredProblem[] } {
  const problems = results.flatMap(({ namespace, name, status }) =>
    problemsOf(status).map((problem) => ({ namespace, application: name, ...problem })),
  );
  return { items: results.flatMap(itemsOf), problems: [...faults, ...problems] };
}

function versionOf(image: string | undefined): string {
  return image ? shortDigests(image.slice(splitReference(image).name.length).replace(/^:/, '')) || 'latest' : '-';
}

export function passLines(pass: PassResult, isDryRun: boolean): string[] {
  const items = pass.results.flatMap(itemsOf);
  const isSpread = unique(pass.results.map(({ namespace }) => namespace)).length > 1;
  const title = (namespace: string, name: string): string => (isSpread ? keyOf({ namespace, name }) : name);
  const rows = items.map(({ namespace, application, image, from, to, method, outcome, reason = '' }) => [
    ...[title(namespace, application), plain(image), versionOf(from), versionOf(to), method],
    ...[paintOutcome(outcome), reason],
  ]);
  const explain = (heading: string, problems: readonly StoredProblem[]): string[] => {
    const lines = problems.flatMap((problem) => problemLines(problem, process.stdout));
    return section(heading, lines);
  };
  const tally = [...groupBy(items, ({ outcome }) => outcome)].map(([outcome, { length }]) => `${length} ${outcome}`);
  const scope = `${count(items.length, 'image')} in ${count(pass.results.filter(({ spec }) => spec).length, 'Application')}`;
  return [
    ...(rows.length > 0 ? table([['APPLICATION', 'IMAGE', 'FROM', 'TO', 'METHOD', 'OUTCOME', 'REASON'], ...rows]) : []),
    ...explain('ImageUpdaters', pass.faults),
    ...pass.results.flatMap(({ namespace, name, status }) => explain(title(namespace, name), problemsOf(status))),
    '',
    `${scope}${tally.length > 0 ? `: ${tally.join(', ')}` : ''}.${isDryRun ? ' Nothing was written.' : ''}`,
  ];
}
