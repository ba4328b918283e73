import { count } from '../../base/text.ts';
import type { ImagePull } from '../../model/api/image-pull.ts';
import { caveatsOf } from '../../rollout/caveats.ts';
import type { Card } from './model.ts';
import { toneOf, worstOf } from './tone.ts';

export function pullCard({ metadata, status = {} }: ImagePull): Card {
  const { name, namespace = '', generation } = metadata;
  const { phase: state = 'Waiting', reason, cause, fix, succeeded = 0, desired = 0 } = status;
  const { images = [], nodes = [], failures = [], warnings = [] } = status;
  const unseen = caveatsOf({ observedGeneration: status.observedGeneration }, generation);
  return {
    ...{ id: `pull/${namespace}/${name}`, kind: 'pull', namespace, name, state, images: [] },
    tone: worstOf(toneOf(state), unseen.length > 0 ? 'held' : 'idle'),
    summary: `${succeeded} of ${count(desired, 'node')} hold ${count(images.length, 'image')}.`,
    notes: [
      ...(reason && cause ? [{ reason, cause, fix }] : []),
      ...unseen,
      ...failures.filter((failure) => !cause?.includes(failure.cause)),
      ...warnings,
    ],
    meters: images.map(({ image, digest, desired: total, pulled, failed }) => ({
      label: image,
      detail: digest,
      ...{ done: pulled, failed, total },
    })),
    nodes: nodes.map(({ name: label, state: detail, desired: total, pulled }) => ({
      label,
      detail,
      ...{ done: pulled, failed: detail === 'Failed' ? total - pulled : 0, total },
    })),
  };
}
