import { uniqueBy } from '../../base/collections.ts';
import { invalidArgument } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { entryNamed } from '../../model/api/entries.ts';
import type { Move } from '../../ports/target.ts';
import type { Pass } from '../ports.ts';

/** A key, an identity or a policy, which may be for only some entries of `spec.images`. */
interface Scoped {
  images?: string[];
}

/** A mistyped name would leave its image unchecked. */
export function refuseStrayNames({ request }: Pass, field: string, scoped: readonly Scoped[]): void {
  const names = request.spec.images.map(({ name }) => name);
  const stray = scoped.flatMap(({ images = [] }) => images).find((name) => !names.includes(name));
  if (stray === undefined) return;
  const cause = `${field} names the image "${stray}", which spec.images lacks.${didYouMean(stray, names)}`;
  throw invalidArgument(cause, `Use one of ${listed(names, 10)}.`);
}

export function isFor({ request }: Pass, { spec }: Move, { images }: Scoped): boolean {
  return images?.includes(entryNamed(request.spec.images, spec.name)?.name ?? spec.name) ?? true;
}

export function distinctImages(moves: readonly Move[]): Move[] {
  return uniqueBy(moves, ({ spec, version }) => `${spec.name} ${version.image}`);
}
