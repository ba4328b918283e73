import { parseDuration } from '../../base/duration.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { count } from '../../base/text.ts';
import type { ImagePullSpec } from '../../model/api/image-pull.ts';
import { parseSelector } from '../../model/api/selector.ts';
import { parseReference } from '../../model/image/reference.ts';
import { runPull } from '../../prepull/run.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { onInterrupt, openSession, parseTarget } from '../session.ts';
import { printResult } from '../views/print.ts';
import { openPullProgress, pullResultLines } from '../views/pull.ts';

interface PullOptions extends ClusterOptions, OutputOptions {
  node?: string[];
  podSelector?: string;
  from?: string[];
  tolerate?: string[];
  pullSecret?: string[];
  serviceAccount?: string;
  ifNotPresent?: boolean;
  parallelism?: number;
  retries?: number;
  pullTimeout?: string;
  timeout?: string;
}

function specOf(images: string[], flags: PullOptions): ImagePullSpec {
  if (images.length === 0 && !flags.from?.length)
    throw invalidArgument('There is nothing to pull.', 'Name an image, or a workload with --from deploy/api.');
  // An unset shell variable must not widen the pull to every node.
  if (flags.node?.length === 0) throw invalidArgument('--node names no node.', 'Name one, or drop the flag.');
  for (const image of images) parseReference(image);
  for (const duration of [flags.pullTimeout, flags.timeout]) if (duration !== undefined) parseDuration(duration);
  const selector = (text: string | undefined): ImagePullSpec['nodeSelector'] =>
    text === undefined ? undefined : (parseSelector(text) as ImagePullSpec['nodeSelector']);
  return {
    images,
    nodeSelector: selector(flags.selector),
    nodeNames: flags.node,
    podSelector: selector(flags.podSelector),
    fromWorkloads: flags.from?.length ? flags.from.map(parseTarget) : undefined,
    tolerations: flags.tolerate?.map((key) => ({ key: key === '*' ? undefined : key, operator: 'Exists' })),
    imagePullSecrets: flags.pullSecret?.map((name) => ({ name })),
    serviceAccountName: flags.serviceAccount,
    imagePullPolicy: flags.ifNotPresent ? 'IfNotPresent' : 'Always',
    parallelism: flags.parallelism,
    retries: flags.retries,
    timeout: flags.pullTimeout,
    deadline: flags.timeout,
  };
}

export async function pull([images]: [string[]], flags: PullOptions): Promise<number> {
  const signal = onInterrupt('Removing the pods that pull. Ctrl-C again to leave that to the cluster.');
  const spec = specOf(images, flags);
  const { api, services, namespace } = await openSession(flags);
  const progress = await openPullProgress();
  let status = await runPull({ namespace, spec }, { api, services, signal, onStep: progress.show }).finally(
    progress.end,
  );
  if (status.reason === 'UnknownKind') throw new Refusal({ cause: '', fix: '', ...status, reason: status.reason });
  if (!status.finishedAt) {
    const cause = `Interrupted, with ${status.succeeded} of ${count(status.desired ?? 0, 'node')} done.`;
    status = { ...status, reason: 'Interrupted', cause, fix: 'Run it again: nodes keep the layers that they have.' };
  }
  printResult(flags, status, () => pullResultLines(status));
  return status.phase === 'Succeeded' ? 0 : 1;
}
