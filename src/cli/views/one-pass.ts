import { groupBy, unique } from '../../base/collections.ts';
import { count } from '../../base/text.ts';
import type { ApplicationResult, PassResult } from '../../compat/image-updater/one-pass.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { keyOf } from '../../model/api/objects.ts';
import { type ImageOutcome, outcomeOf, problemsOf, versionOf } from './image-outcomes.ts';
import { paintOutcome, plain, problemLines, section } from './print.ts';
import { table } from './table.ts';

/** One image of one Application. */
export interface PassItem extends ImageOutcome {
  namespace: string;
  application: string;
  /** `argocd` or `git`. */
  method: string;
}

function itemsOf(result: ApplicationResult): PassItem[] {
  const names = unique([...(result.spec?.images ?? []), ...result.refused].map(({ name }) => name));
  const { namespace, name: application, spec } = result;
  return names.map((image) => ({
    namespace,
    application,
    method: spec?.git ? 'git' : 'argocd',
    ...outcomeOf(result, image),
  }));
}

export function passDocument({ results, faults }: PassResult): { items: PassItem[]; problems: StoredProblem[] } {
  const problems = results.flatMap(({ namespace, name, status }) =>
    problemsOf(status).map((problem) => ({ namespace, application: name, ...problem })),
  );
  return { items: results.flatMap(itemsOf), problems: [...faults, ...problems] };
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
