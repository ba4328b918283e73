import { commaSeparated } from '../../base/flags.ts';
import { type Feature, reads, rule } from '../../runtime/feature.ts';

export const agentFeature = {
  switch: { flag: 'enable', name: 'agent' } as const,
  rules: [rule('landfall.dev', ['nodeimagesets'], [...reads, 'patch'])],
  addFlags: (command) =>
    command.option(
      '--agent-namespaces <names>',
      "with --enable agent, whose pulls it makes; * is all (default: -n's namespace, else none)",
      commaSeparated,
    ),
  kinds: async () => [(await import('../../model/api/node-image-set.ts')).nodeImageSetKind],
  setUp: async (runtime, flags) => (await import('./start.ts')).useAgents(runtime, flags.agentNamespaces),
} satisfies Feature<{ agentNamespaces?: string[] }>;
