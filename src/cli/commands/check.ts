import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags, withListFlags } from '../define.ts';

export const checkCommand: CommandDefinition = {
  name: 'check',
  summary: 'Audit: does each container run what its reference means now?',
  description:
    'Does each container run what its reference means now? It only reads, and needs nothing installed in the cluster.\nExits 1 on any Stale or Failing, else 3 on any Unconfirmed or Progressing.',
  examples: [
    'landfall check -A',
    'landfall check -n shop deploy/api -o wide',
    'landfall check -l app.kubernetes.io/part-of=shop --kind helmrelease',
    "landfall check -A --exclude-namespace 'kube-*' --fail-on failing",
  ],
  configure(command) {
    withOutputFlag(withListFlags(withClusterFlags(command)), ['json', 'wide'])
      .argument('[KIND/NAME]', 'one workload; default: all')
      .option('--kind <kind>', 'with -l: only objects of this kind, such as deployment, helmrelease or application')
      .option(
        '--fail-on <verdicts>',
        'only these verdicts give a failing exit code; also invalid-setting, or none',
        commaSeparated,
      )
      .option(
        '--exclude <patterns>',
        'leave out workloads by NAME, KIND/NAME or NAMESPACE/KIND/NAME; * matches anything',
        commaSeparated,
      )
      .option('--exclude-namespace <patterns>', 'leave out namespaces', commaSeparated)
      .option('--exclude-image <patterns>', 'leave out images, and do not ask their registry', commaSeparated);
  },
  load: async () => (await import('../actions/check.ts')).check,
};
