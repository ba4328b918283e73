import { textAt } from '../../base/json.ts';
import { ifEverAvailable } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { secrets } from '../../clients/kube/builtin.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { generatedLabel } from '../../model/api/generated.ts';
import { controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { ImportedTogether, ImportInput } from '../../runtime/feature.ts';
import { isInPlace } from './choices.ts';
import { readBlock } from './helm/block.ts';
import { type HelmRecord, valuesOf } from './helm/release.ts';
import { revisions, unpack } from './helm/storage.ts';
import { stateOf } from './state.ts';
import { generator } from './translate.ts';

/** What an import from the cluster leaves behind, and no workload shows. */

type Dropped = ImportedTogether['dropped'];

/** What a generated rollout holds back. One that takes its place starts with no memory of that. */
export function heldBackBy(rollout: ImageRollout): Dropped {
  const from = `ImageRollout ${rollout.metadata.name}`;
  const images = Object.values(stateOf(rollout).images).flatMap(({ choice, seen }) => {
    const isTurnedDown = choice && !isInPlace(choice, seen) && (choice.hasLanded || choice.ballot?.isRejected);
    return isTurnedDown ? shortDigests(choice.image) : [];
  });
  const dropped: Dropped = [];
  if (images.length > 0) {
    const why = `the new rollout does not know that ${listed(images)} was taken back or rejected, and may roll it out. Put the tag in select.ignore, or set suspend.`;
    dropped.push({ from, field: 'its history', why });
  }
  if (controlsOf(rollout.metadata.annotations).suspend)
    dropped.push({ from, field: 'its suspension', why: 'the new rollout starts at once, unless you set suspend.' });
  return dropped;
}

/** One of Flux's is imported as its HelmRelease. */
function plainRelease(record: HelmRecord): Dropped {
  const isOfFlux = textAt(record, 'manifest')?.includes('helm.toolkit.fluxcd.io/name');
  if (isOfFlux || !readBlock(valuesOf(record))) return [];
  const why = 'a rollout would not keep its values in step. Leave it to --compat keel with --keel-helm.';
  return [{ from: `Helm release ${textAt(record, 'name')}`, field: 'keel', why }];
}

/** Each part is left out without the right to read it. */
export async function leftBehind({ live }: ImportInput): Promise<ImportedTogether | undefined> {
  if (!live) return undefined;
  const { cluster, namespace } = live;
  const [generated, deployed] = await Promise.all([
    ifEverAvailable(cluster.api.list(imageRollouts, { namespace, labelSelector: `${generatedLabel}=${generator}` })),
    ifEverAvailable(
      cluster.api.list(revisions, { namespace, labelSelector: 'owner=helm,status=deployed' }, { metadataOnly: true }),
    ),
  ]);
  const dropped = generated?.items.flatMap(heldBackBy) ?? [];
  for (const { metadata } of deployed?.items ?? []) {
    const secret = await ifEverAvailable(cluster.api.get(secrets, metadata));
    const record = secret && (await unpack(secret));
    if (record) dropped.push(...plainRelease(record));
  }
  return dropped.length > 0 ? { objects: [], dropped } : undefined;
}
