import type { Group } from './cases.ts';
import type { Report, Result } from './check.ts';

const titles: Record<Group, string> = {
  rendered: 'Images that a chart or kustomization renders',
  helmRelease: 'Images in the values of a HelmRelease, with no chart at hand',
};

const row = (cells: readonly (string | number)[]): string => `| ${cells.join(' | ')} |`;
const quoted = (word: string): string => (/^[\w@:/.=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function figures(name: string, reports: readonly Report[], group?: Group): string {
  const results = reports.flatMap((report) => report.results).filter((one) => !group || one.group === group);
  const count = (verdict: Result['verdict']): number => results.filter((one) => one.verdict === verdict).length;
  const sum = (of: (report: Report) => number): number => reports.reduce((total, report) => total + of(report), 0);
  const judged = results.length - count('listed');
  // Rounded down, so that a target is never met by rounding.
  const share = judged ? `${(Math.floor((1000 * count('right')) / judged) / 10).toFixed(1)}%` : '';
  const subjects = [sum((report) => report.subjects), sum((report) => report.skipped.length)];
  return row([name, ...subjects, results.length, count('right'), count('refused'), count('wrong'), share]);
}

function table(title: string, reports: readonly Report[], group?: Group): string[] {
  const head = ['Repository', 'Subjects', 'Skipped', 'Cases', 'Right', 'Refused', 'Wrong', 'Share right'];
  const rows = group ? reports.map((report) => figures(report.name, [report], group)) : [];
  return [`## ${title}`, '', row(head), row(head.map(() => '---')), ...rows, figures('**Total**', reports, group), ''];
}

function account(result: Result, { folder, lenders }: Report, flags: readonly string[]): string[] {
  if (result.verdict !== 'wrong' && result.verdict !== 'refused') return [];
  const why = result.verdict === 'wrong' ? result.why : [`${result.reason}: ${result.cause}`, `fix: ${result.fix}`];
  const only = `^${result.label.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')}$`;
  const again = [folder, ...lenders, ...flags, '--only', only];
  return [
    `- **${result.verdict}** ${result.label}`,
    ...why.slice(0, 3).map((line) => `  - ${line.replace(/\s+/g, ' ')}`),
    ...(why.length > 3 ? [`  - and ${why.length - 3} more`] : []),
    `  - \`cd ${quoted(folder)} && landfall ${result.args.map(quoted).join(' ')} --dry-run\``,
    `  - \`npm run check-repositories -- ${again.map(quoted).join(' ')}\``,
  ];
}

function skips(reports: readonly Report[]): string[] {
  const reasons = reports.flatMap(({ skipped }) => skipped.map(({ why }) => why.replace(/:.*/s, '')));
  const counts = [...new Set(reasons)].map((why) => `${why} (${reasons.filter((other) => other === why).length})`);
  return counts.length > 0 ? [`Skipped: ${counts.join(', ')}.`, ''] : [];
}

/** `flags` are those that a command must repeat to reproduce a case. */
export function markdown(reports: readonly Report[], flags: readonly string[]): string {
  const withReleases = reports.filter(({ results }) => results.some(({ group }) => group === 'helmRelease'));
  const cases = (verdict: Result['verdict'], title: string): string[] => {
    const lines = reports.flatMap((report) =>
      report.results.filter((one) => one.verdict === verdict).flatMap((one) => account(one, report, flags)),
    );
    return lines.length > 0 ? [`## ${title}`, '', ...lines, ''] : [];
  };
  return [
    ...table(titles.rendered, reports, 'rendered'),
    ...(withReleases.length > 0 ? table(titles.helmRelease, withReleases, 'helmRelease') : []),
    ...(withReleases.length > 0 ? table('Both', reports) : []),
    ...skips(reports),
    ...cases('refused', 'Refused'),
    ...cases('wrong', 'Wrong'),
  ].join('\n');
}
