import { canonicalKind } from '../adapters/targets/kinds.ts';
import { argoRollouts } from '../clients/kube/progressive-kinds.ts';
import { followGenerator } from '../model/api/follow.ts';
import { generatorOf } from '../model/api/generated.ts';
import { controllerOf, type Labels, oldestFirst } from '../model/api/objects.ts';
import { type ImageRollout, onlyObserves } from '../model/api/rollout.ts';
import { selects } from '../model/api/selector.ts';
import { sameRepository } from '../model/image/reference.ts';
import { workloadKinds } from '../observe/workloads.ts';

/** Decides whose an image is, where several rollouts or settings could move it. Every generator asks here. */

/**
 * Strongest first: a person's rollout; another tool's settings on the object, such as Keel's; a marker in Git, whose
 * rollout only observes; and an annotation or a RolloutPolicy.
 */
const origins = ['written', 'compat', 'marker', 'follow'] as const;
export type Origin = (typeof origins)[number];

function originOf(rollout: ImageRollout): Origin {
  const generator = generatorOf(rollout);
  if (!generator) return 'written';
  if (generator === followGenerator) return 'follow';
  return onlyObserves(rollout) ? 'marker' : 'compat';
}

const rankOf = (rollout: ImageRollout): number => origins.indexOf(originOf(rollout));

export const mayWrite = (rollout: ImageRollout): boolean => !rollout.spec.dryRun && !onlyObserves(rollout);

/**
 * Whether settings of that origin give way to the rollout. A person's rollout that never writes claims nothing. A
 * generated one stands for its settings, even while it does not write.
 */
export function overrules(rollout: ImageRollout, origin: Origin): boolean {
  return rankOf(rollout) < origins.indexOf(origin) && (mayWrite(rollout) || originOf(rollout) !== 'written');
}

const isOwned = (rollout: ImageRollout): number => Number(controllerOf(rollout) !== undefined);

/** Sorts the rollouts of one object, with the one that gets it first. */
export function byPrecedence(a: ImageRollout, b: ImageRollout): number {
  return rankOf(a) - rankOf(b) || isOwned(a) - isOwned(b) || oldestFirst(a, b);
}

export interface TargetObject {
  kind: string;
  name: string;
  namespace?: string;
  labels?: Labels;
}

/** What a selector with no kind selects among. */
const groupKinds = [...workloadKinds.map(({ resource }) => resource.kind), argoRollouts.kind];

export function hasTarget({ metadata, spec: { target } }: ImageRollout, object: TargetObject): boolean {
  if (metadata.namespace !== object.namespace) return false;
  const isOfKind = target.kind ? canonicalKind(target) === canonicalKind(object) : groupKinds.includes(object.kind);
  return isOfKind && (target.selector ? selects(target.selector, object.labels) : target.name === object.name);
}

export function listsImage({ spec }: ImageRollout, image: string): boolean {
  return spec.images.some((entry) => sameRepository(entry.image, image) || sameRepository(entry.replaces, image));
}

export function movesImage(rollout: ImageRollout, object: TargetObject, image: string): boolean {
  return listsImage(rollout, image) && hasTarget(rollout, object);
}
