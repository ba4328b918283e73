import { withOutputFlag } from '../../base/flags.ts';
import type { CommandDefinition } from '../define.ts';

export const importCommand: CommandDefinition = {
  name: 'import',
  summary: "Turn other tools' resources into Landfall's",
  description: "Prints Landfall's resources for other tools', and lists on stderr each field that it could not carry.",
  examples: ['kubectl get imagelistpulljob -o yaml | landfall import - | kubectl apply -f -'],
  configure(command) {
    withOutputFlag(command, ['json', 'yaml']).argument('<FILE...>', 'YAML or JSON; - is stdin');
  },
  load: async () => (await import('../actions/import.ts')).importResources,
};
