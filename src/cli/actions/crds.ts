import type { Switches } from '../../controller/features.ts';
import { chosenFeatures, ownKinds } from '../../controller/features.ts';
import { crdOf } from '../../model/api/crd.ts';
import type { OutputOptions } from '../define.ts';
import { printJson } from '../views/print.ts';
import { printYaml } from '../views/yaml.ts';

export async function crds(_args: [], { compat, output }: Switches & OutputOptions): Promise<number> {
  const foreign = await Promise.all(chosenFeatures({ compat }).map((feature) => feature.foreignCrds?.() ?? []));
  const items = [...(await ownKinds()).map(crdOf), ...foreign.flat()];
  if (output === 'json') printJson({ apiVersion: 'v1', kind: 'List', items });
  else printYaml(items);
  return 0;
}
