import { invalidArgument } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { imageUpdaterCrds } from '../../compat/image-updater/resource.ts';
import { kruiseCrds } from '../../compat/kruise/crds.ts';
import { crdOf } from '../../model/api/crd.ts';
import { kindDefinitions } from '../../model/api/rollout-kind.ts';
import { printJson } from '../views/print.ts';
import { printYaml } from '../views/yaml.ts';

/** The CRDs that each compatibility mode serves. */
export const compatCrds: Record<string, () => unknown[]> = { kruise: kruiseCrds, 'image-updater': imageUpdaterCrds };

export async function crds(
  _args: [],
  { compat = [], output }: { compat?: string[]; output?: string },
): Promise<number> {
  const known = Object.keys(compatCrds);
  const foreign = compat.flatMap((tool) => {
    if (!known.includes(tool))
      throw invalidArgument(
        `--compat does not take "${tool}".${didYouMean(tool, known)}`,
        `It takes ${listed(known)}.`,
      );
    return compatCrds[tool]?.() ?? [];
  });
  const items = [...kindDefinitions.map(crdOf), ...foreign];
  if (output === 'json') printJson({ apiVersion: 'v1', kind: 'List', items });
  else printYaml(items);
  return 0;
}
