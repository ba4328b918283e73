import * as z from 'zod';
import { parseJson } from '../../base/json.ts';
import type { KubeObject } from '../../model/api/objects.ts';

/** What Keel keeps in memory and in its database. Here it is an annotation of the generated rollout. */

export const stateAnnotation = 'landfall.dev/keel';

const time = z.iso.datetime();

const ballotSchema = z.object({
  openedAt: time,
  votes: z.array(z.object({ voter: z.string(), at: time })),
  isRejected: z.boolean().optional(),
});

const choiceSchema = z.object({
  /** As it is to be written. */
  image: z.string(),
  tag: z.string(),
  digest: z.string(),
  /** The tag that it replaces. */
  from: z.string(),
  isPushed: z.boolean().optional(),
  /** A person has asked for the running tag's present content, which the policy need not take. */
  isAsked: z.boolean().optional(),
  /** The workload has had it, whether or not it still does. */
  hasLanded: z.boolean().optional(),
  ballot: ballotSchema.optional(),
});

const imageStateSchema = z.object({
  /** What the workload stated when this was worked out. */
  seen: z.string(),
  /** For a tag whose content is followed: the digest that was last dealt with. */
  digest: z.string().optional(),
  /** Tags that webhooks have named, until the registry has been asked for them. Oldest first. */
  pushes: z.array(z.object({ tag: z.string(), at: time, isAsked: z.boolean().optional() })).optional(),
  choice: choiceSchema.optional(),
  /** It outlasts the choice, so that a digest that is left from one is not taken for a person's. */
  hasChosen: z.boolean().optional(),
});

const stateSchema = z.object({
  /** Since when no Keel has been in sight. A later write of Keel's shows one that is out of sight. */
  aloneSince: time.optional(),
  images: z.record(z.string(), imageStateSchema),
});

export type Ballot = z.infer<typeof ballotSchema>;
export type Choice = z.infer<typeof choiceSchema>;
export type ImageState = z.infer<typeof imageStateSchema>;
export type KeelState = z.infer<typeof stateSchema>;
export type Push = NonNullable<ImageState['pushes']>[number];

export function stateOf(rollout: KubeObject | undefined): KeelState {
  return (
    stateSchema.safeParse(parseJson(rollout?.metadata.annotations?.[stateAnnotation] ?? '')).data ?? { images: {} }
  );
}

/** A container may be named `constructor`. */
export function imageStateOf({ images }: KeelState, name: string): ImageState | undefined {
  return Object.hasOwn(images, name) ? images[name] : undefined;
}
