import { groupBy, unique, uniqueBy } from '../../base/collections.ts';
import { count, listed } from '../../base/text.ts';
import type { CheckItem } from '../../check/audit.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { Card, ImageView } from './model.ts';
import { toneOf } from './tone.ts';

const mostPods = 100;

function imageView({ container, injected, image, digest, newerDigest, verdict, pods }: CheckItem): ImageView {
  const facts = { verdict, 'means now': digest, 'the tag has moved to': newerDigest };
  const problemsFirst = pods.toSorted(
    (a, b) => Number(a.verdict === 'Current') - Number(b.verdict === 'Current') || a.name.localeCompare(b.name),
  );
  return {
    ...{ name: injected ? `${container} (injected)` : container, image, digest },
    facts: Object.entries(facts).flatMap(([label, value]) => (value ? [[label, value]] : [])),
    pods: problemsFirst.slice(0, mostPods),
    podCount: pods.length,
  };
}

/** One card for each workload of a `check`, whose items come worst first. */
export function workloadCards(items: readonly CheckItem[]): Card[] {
  return [...groupBy(items, (item) => `workload/${item.namespace}/${nameOf(item)}`)].map(([id, containers]) => {
    const [worst] = containers;
    const pods = unique(containers.flatMap((item) => item.pods.map(({ name }) => name))).length;
    const images = listed(unique(containers.map(({ image }) => shortDigests(image))), 2);
    const notes = containers.flatMap(({ reason, cause, fix }) => (reason && cause ? [{ reason, cause, fix }] : []));
    return {
      ...{ id, kind: 'workload', namespace: worst.namespace, name: worst.name, subject: nameOf(worst) },
      state: worst.verdict,
      tone: toneOf(worst.verdict),
      summary: `${count(pods, 'pod')} of ${images}.`,
      notes: uniqueBy(notes, ({ cause }) => cause),
      images: containers.map(imageView),
    };
  });
}
