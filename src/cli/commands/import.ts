import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';

export const importCommand: CommandDefinition = {
  name: 'import',
  summary: "Turn other tools' resources into Landfall's",
  description:
    "Prints Landfall's resources for other tools', and lists on stderr each field that it could not carry.\nWith no path, it reads the cluster. It changes nothing.",
  examples: [
    'landfall import -n shop --from keel > rollouts.yaml',
    'landfall import clusters/prod --from flux',
    'kubectl get imagelistpulljob -o yaml | landfall import - | kubectl apply -f -',
  ],
  configure(command) {
    withOutputFlag(withClusterFlags(command), ['json', 'yaml'])
      .argument('[PATH...]', 'YAML or JSON files, or folders of them; - is stdin')
      .option('-A, --all-namespaces', 'every namespace');
  },
  async addFeatureFlags(command) {
    const tools = [...(await import('../../controller/features.ts')).importableFormats().keys()];
    command.option('--from <tools>', `only these tools' resources: ${tools.sort().join(', ')}`, commaSeparated);
  },
  load: async () => (await import('../actions/import.ts')).importResources,
};
