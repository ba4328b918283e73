import type { CommandDefinition } from '../define.ts';

export const licensesCommand: CommandDefinition = {
  name: 'licenses',
  summary: 'Print the licences of Landfall and of what it bundles',
  examples: ['landfall licenses > NOTICES.txt'],
  configure: () => undefined,
  load: async () => (await import('../actions/licenses.ts')).licenses,
};
