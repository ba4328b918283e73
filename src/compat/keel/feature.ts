import { type Feature, reads, rule } from '../../runtime/feature.ts';
import type { KeelFlags } from './environment.ts';

/** For `--keel-helm`. Helm keeps its releases in Secrets, and no role can name only those. */
export const keelHelmRules = [rule('', ['secrets'], [...reads, 'create', 'update'])];

export const keelFeature = {
  switch: { flag: 'compat', name: 'keel' } as const,
  rules: [
    rule('landfall.dev', ['imagerollouts'], ['create', 'update', 'delete']),
    // To tell where a Keel that still runs may write.
    rule('authorization.k8s.io', ['localsubjectaccessreviews'], ['create']),
  ],
  addFlags: (command) =>
    command
      .optionsGroup('With --compat keel:')
      .option('--keel-address <host:port>', "where to serve Keel's webhooks and approvals (default: :9300)")
      .option('--keel-helm', 'follow the keel: block of Helm releases, which needs the rights to their Secrets'),
  flagsNeedingSwitch: ['keel-address', 'keel-helm'],
  importers: async () => (await import('./importer.ts')).keelImporters,
  importTogether: async (input) => (await import('./import-notes.ts')).leftBehind(input),
  serve: async (runtime, flags) => (await import('./start.ts')).serveKeel(runtime, flags),
  // No rollout may act on a workload that has changed while no controller ran.
  setUp: async (runtime, flags) => (await import('./start.ts')).leadKeel(runtime, flags),
} satisfies Feature<KeelFlags>;
