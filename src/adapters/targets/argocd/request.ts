import { groupBy } from '../../../base/collections.ts';
import { type Problem, Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import type { NamedValue } from '../../../clients/argocd/application.ts';
import type { Place } from '../../../model/api/place.ts';
import type { WantedImage } from '../../../model/edit/wanted.ts';
import { splitReference } from '../../../model/image/reference.ts';
import type { Move } from '../../../ports/target.ts';
import type { SourceOverrides } from '../../../render/argocd/overrides.ts';
import type { Rendered, Values } from '../../../render/contract.ts';
import { unproved } from '../../../render/proof.ts';
import type { SourceView } from './source-view.ts';

/** What is asked of one source, and what the proposals for each type share. */

export interface ProposedOverrides {
  overrides: SourceOverrides;
  warnings: Problem[];
}

/** A source, and the images that it should yield. */
export interface SourceRequest {
  view: SourceView;
  /** What the source renders as it stands. */
  now: Rendered | Refusal;
  images: PlacedImage[];
  /** All of the rollout's moves, with those that change nothing. */
  tracked?: readonly Move[];
  /** Set where Helm's values go into a file of their own, and not among the source's parameters. */
  valuesFile?: { name: string; values: Values };
}

export interface PlacedImage extends WantedImage {
  /** It goes into named values that no container takes, so there is no rendered image to prove it by. */
  loose?: boolean;
  fallback?: Place;
}

export function aimedAlike(images: readonly string[], name: string): Refusal {
  const cause = `${listed(images.map((image) => splitReference(image).name))} are all aimed at ${name}.`;
  return new Refusal({ reason: 'TargetConflict', cause, fix: 'Give each image names of its own.' });
}

export function namedValues(
  images: readonly PlacedImage[],
  valuesOf: (image: PlacedImage) => NamedValue[],
): NamedValue[] {
  const all = images.flatMap((image) => valuesOf(image).map((item) => ({ item, image: image.image })));
  return [...groupBy(all, ({ item }) => item.name).values()].map((rivals) => {
    const [{ item }] = rivals;
    if (rivals.every((rival) => rival.item.value === item.value)) return item;
    throw aimedAlike(
      rivals.map(({ image }) => image),
      item.name,
    );
  });
}

export const unprovedIf = (now: Rendered | Refusal): Problem[] =>
  now instanceof Refusal ? [unproved(now.problem)] : [];
