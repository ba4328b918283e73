import { invalidArgument } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import { type CheckReport, checkAll, checkGroup, checkTarget } from '../../check/check.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { snapshotReader } from '../../clients/kube/reader.ts';
import { parseSelector } from '../../model/api/selector.ts';
import type { Verdict } from '../../model/diagnose/verdict.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { openSession, parseGroup, parseTarget } from '../session.ts';
import { checkLines } from '../views/check.ts';
import { printResult } from '../views/print.ts';

interface CheckOptions extends ClusterOptions, OutputOptions {
  kind?: string;
  failOn?: string[];
  exclude?: string[];
  excludeNamespace?: string[];
  excludeImage?: string[];
}

const exitCodes: [Verdict, number][] = [
  ['Failing', 1],
  ['Stale', 1],
  ['Unconfirmed', 3],
  ['Progressing', 3],
];

/** It is no verdict on a container, so it counts only when it is asked for. */
const invalidSetting = 'invalid-setting';

function failingVerdicts(failOn: string[] | undefined): [Verdict, number][] {
  const known = [...exitCodes.map(([verdict]) => verdict.toLowerCase()), invalidSetting, 'none', 'never'];
  const given = failOn?.map((name) => name.toLowerCase()) ?? known;
  const unknown = given.find((name) => !known.includes(name));
  if (unknown) {
    const cause = `--fail-on does not take "${unknown}".${didYouMean(unknown, known)}`;
    throw invalidArgument(cause, 'Use failing, stale, unconfirmed, progressing, invalid-setting or none.');
  }
  return exitCodes.filter(([verdict]) => given.includes(verdict.toLowerCase()));
}

export async function check([argument]: [string?], flags: CheckOptions): Promise<number> {
  const failing = failingVerdicts(flags.failOn);
  const target = argument === undefined ? undefined : parseTarget(argument);
  if (target && flags.allNamespaces) throw invalidArgument('A name needs one namespace, not -A.', 'Pass -n NAMESPACE.');
  const group = flags.kind === undefined ? undefined : parseGroup(flags);
  if (target && group)
    throw invalidArgument('--kind narrows a group, and KIND/NAME is one object.', 'Drop one of the two.');
  const exclusions = {
    selector: flags.selector ? parseSelector(flags.selector) : undefined,
    workloads: flags.exclude,
    namespaces: flags.excludeNamespace,
    images: flags.excludeImage,
  };
  const { api, services, namespace, scope } = await openSession(flags);
  const request = {
    cluster: directCluster(api, target ? undefined : snapshotReader(api, scope)),
    services,
    exclusions,
  };
  const checkMany = (): Promise<CheckReport> => (group ? checkGroup(request, scope, group) : checkAll(request, scope));
  const report = await (target ? checkTarget(request, namespace, target) : checkMany());
  printResult(flags, report, () =>
    checkLines(report, { wide: flags.output === 'wide' || target !== undefined, scope }),
  );
  const failsOnSettings = flags.failOn?.some((name) => name.toLowerCase() === invalidSetting);
  if (failsOnSettings && report.settings?.some(({ reason }) => reason === 'InvalidSetting')) return 1;
  return failing.find(([verdict]) => report.items.some((item) => item.verdict === verdict))?.[1] ?? 0;
}
