import * as z from 'zod';
import { credentialsSchema } from './credentials.ts';
import { duration, flag, text } from './fields.ts';
import { gatesSchema } from './gates.ts';
import { gitSchema } from './git.ts';
import { labelSelectorSchema } from './label-selector.ts';
import { notifySchema } from './notify.ts';
import { placeSchema } from './place.ts';
import { beforeSchema, checksSchema, fromSchema, promoteToSchema } from './release-spec.ts';
import { selectionSchema } from './selection.ts';
import type { TargetRef, TargetSpec } from './target.ts';
import { preflightChecks } from './waivers.ts';

const targetSchema = z.object({
  apiVersion: text('Group and version, for a custom kind.').max(320).optional(),
  kind: text('Such as Deployment, StatefulSet, DaemonSet or CronJob. With selector, it narrows the group.')
    .min(1)
    .max(63)
    .optional(),
  name: text('Its name.').min(1).max(253).optional(),
  selector: labelSelectorSchema.describe('In place of name: all objects with these labels, as one group.').optional(),
});

const imageSchema = z.object({
  name: text('Names this entry in the status.').min(1).max(253),
  image: text("A tag is followed, and a digest is exact. With neither, the target's own tag is followed.").min(1),
  select: selectionSchema.describe('Chooses among the tags of the repository.').optional(),
  pin: flag('Write the digest with the tag. Default true.'),
  adopt: flag('Write nothing while the target names the wanted tag and its pods run the wanted content.'),
  adoptWithoutPods: flag('With adopt: write nothing where there is no pod either, until the tag is seen to move.'),
  optional: flag('With independent: only warn where the target does not use this image.'),
  replaces: text(
    'Another repository, whose containers move to this image. With a tag, only those on that tag.',
  ).optional(),
  credentials: credentialsSchema.optional(),
  at: placeSchema.describe('Where the image goes. Default: wherever the target uses its repository.').optional(),
  fallback: placeSchema
    .pick({ helm: true })
    .describe("Where it goes if an Application's chart cannot be rendered, or no container has its repository.")
    .optional(),
});

const prePullSchema = z
  .object({
    nodes: z
      .enum(['Auto', 'Running', 'Eligible', 'None'])
      .describe(
        'Running: where its pods are. Eligible: wherever they could be. Auto, the default: only where a pull would be downtime.',
      )
      .optional(),
    parallelism: z.int().min(1).describe('Pulls at once. Default 20.').optional(),
    timeout: duration('How long one pull may take. Default 10m.'),
  })
  .describe('Which nodes get the image before the write.');

const targetRules = [
  { rule: 'self == oldSelf', message: 'target is immutable' },
  { rule: 'has(self.name) != has(self.selector)', message: 'exactly one of name and selector must be set' },
  { rule: 'has(self.kind) || !has(self.name)', message: 'name needs kind' },
  { rule: 'has(self.kind) || !has(self.apiVersion)', message: 'apiVersion needs kind' },
  {
    rule: '!has(self.selector) || (has(self.selector.matchLabels) && size(self.selector.matchLabels) > 0) || (has(self.selector.matchExpressions) && size(self.selector.matchExpressions) > 0)',
    message: 'selector must not be empty',
  },
];

export const rolloutSpecSchema = z.object({
  target: targetSchema
    .describe('The object or the group whose images move, in the same namespace. Immutable.')
    .meta({ 'x-kubernetes-validations': targetRules }),
  images: z
    .array(imageSchema)
    .min(1)
    .max(100)
    .describe('The images that should run.')
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }),
  independent: flag('An image that is refused does not hold back the others. Default: all are written, or none.'),
  sameTag: flag('Choose the best tag that every image has, so that half a release is never written.'),
  from: fromSchema.optional(),
  promoteTo: promoteToSchema.optional(),
  interval: duration('How often to ask the registry. Default 1m; at least 1s.'),
  gates: gatesSchema.describe('What must hold before a write. A rollback or an undo passes no gate.').optional(),
  notify: notifySchema.optional(),
  git: gitSchema.describe('Write to Git, and not to the live object.').optional(),
  preflight: z
    .object({
      waive: z
        .array(z.enum(preflightChecks))
        .describe('Checks that refuse nothing. What they find becomes a warning.')
        .optional(),
    })
    .describe('What is checked before a write.')
    .optional(),
  prePull: prePullSchema.optional(),
  before: beforeSchema.optional(),
  verify: z
    .object({
      timeout: duration('How long the pods may take. Default 10m.'),
      soak: duration('How long they must stay Ready. Default 10s where there is no readiness probe, else 0.'),
      onFailure: z
        .enum(['Hold', 'RollBack'])
        .describe("What to do when the new revision's own containers or checks fail. Default Hold.")
        .optional(),
      checks: checksSchema.optional(),
    })
    .describe('What counts as running.')
    .optional(),
  suspend: flag('Write nothing. What was written is still verified.'),
  dryRun: flag('Resolve and preflight only: write nothing and make no pod.'),
  forceLive: flag('Write to the live object even where another tool owns the field. The same as waiving Owner.'),
});

export type RolloutSpec = Omit<z.infer<typeof rolloutSpecSchema>, 'target'> & { target: TargetSpec };
/** The spec as one object sees it, be that the target or a member of a group. */
export type ObjectSpec = RolloutSpec & { target: TargetRef };
export type ImageSpec = z.infer<typeof imageSchema>;
export type PrePullSpec = z.infer<typeof prePullSchema>;
