import { invalidArgument, Refusal } from '../../base/problem.ts';
import { requireNamespace } from '../../check/check.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { snapshotReader } from '../../clients/kube/reader.ts';
import { previewFollowing } from '../../follow/preview.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { patternFault } from '../../model/follow/policies.ts';
import { readFollowValue, whyUnreadable } from '../../model/follow/values.ts';
import type { ClusterOptions } from '../define.ts';
import { onInterrupt, openSession, parseGroup } from '../session.ts';
import { previewDocument, previewLines } from '../views/init.ts';
import { printJson } from '../views/print.ts';
import { printYaml } from '../views/yaml.ts';

interface InitOptions extends ClusterOptions {
  follow: string;
  image?: string[];
  output?: string;
}

export async function init(_arguments: [], flags: InitOptions): Promise<number> {
  const follow = readFollowValue(flags.follow);
  if (follow === undefined)
    throw invalidArgument(`--follow ${whyUnreadable(flags.follow)}`, 'Write it like --follow minor.');
  if (follow === 'never')
    throw invalidArgument('--follow never would follow nothing.', 'Write it like --follow minor.');
  const fault = flags.image?.map(patternFault).find(Boolean);
  if (fault) throw invalidArgument(`In --image, ${fault}`, "Write it like --image 'registry.example.com/shop/*'.");
  const selector = parseGroup(flags)?.selector;
  const { api, services, namespace } = await openSession(flags);
  const cluster = directCluster(api, snapshotReader(api, namespace));
  const signal = onInterrupt();
  const preview = await previewFollowing({
    cluster,
    services,
    namespace,
    selector,
    follow,
    images: flags.image,
    signal,
  });
  if (signal.aborted)
    throw new Refusal({ reason: 'Interrupted', cause: 'The dry run was stopped.', fix: 'Run it again.' });
  if (preview.policies.length + preview.objects.length === 0) {
    await requireNamespace(cluster, namespace);
    const narrowed = (selector ?? flags.image) ? ' that fits -l and --image' : '';
    const cause = [`Namespace ${namespace} has no object with a tag to follow${narrowed}.`, ...preview.notes].join(' ');
    throw new Refusal({
      reason: 'TargetNotFound',
      cause,
      fix: `See what it has: ${kubectl.listWorkloadLabels(namespace)}`,
    });
  }
  if (flags.output === 'json') printJson(previewDocument(namespace, preview));
  else {
    printYaml(preview.policies);
    process.stderr.write(`${previewLines(namespace, preview).join('\n')}\n`);
  }
  return 0;
}
