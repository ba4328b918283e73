import { commaSeparated, repeated, withOutputFlag } from '../../base/flags.ts';
import type { CommandDefinition } from '../define.ts';

export const setImageCommand: CommandDefinition = {
  name: 'set-image',
  summary: 'Set images in manifests, Helm values and kustomizations, and change no other byte',
  description:
    'Sets images, exactly as given, in a file or folder. It uses no network and no cluster. ' +
    'An edit of a chart or a kustomization is proved with helm or kustomize first.',
  examples: [
    'landfall set-image deploy/ registry.example.com/shop/api:1.5.0 --dry-run',
    'landfall set-image charts/api registry.example.com/shop/api:1.5.0 -f charts/api/values-prod.yaml',
    'landfall set-image overlays/prod ghcr.io/shop/api:1.5.0 --replaces registry.example.com/shop/api',
    "landfall set-image values.yaml registry.example.com/shop/job:2 --path 'jobs[1].image'",
  ],
  configure(command) {
    withOutputFlag(command)
      .argument('<PATH>', 'a file, a chart, a kustomization, or a folder of manifests')
      .argument('<IMAGE...>', 'IMAGE or CONTAINER=IMAGE')
      .option('--path <path>', "the one value to set, such as 'a.b[0].c'; IMAGE may then be a bare tag")
      .option('-c, --container <names>', 'only these containers, whatever repository they use now', commaSeparated)
      .option('--replaces <repository>', 'move the users of this repository, or of REPOSITORY:TAG, to IMAGE')
      .option('--chart <folder>', 'the chart that the values file PATH is for')
      .option('-f, --values <file>', "a chart's values file; repeat it, weakest first; the last is edited", repeated)
      .option('--dry-run', 'print a diff, and change nothing');
  },
  load: async () => (await import('../actions/set-image.ts')).setImage,
};
