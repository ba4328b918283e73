import * as z from 'zod';
import { flag, text } from './fields.ts';

const kindFields = {
  group: text('Its API group.').min(1),
  kind: text('Its kind.').min(1),
  plural: text('Its plural, as RBAC spells it.').min(1),
};

const relatedKind = z.object({ ...kindFields, version: text('Its version.').min(1) });

const imageFieldSchema = z.object({
  path: text('The field that holds the whole reference, or the repository where tagPath is set.').min(1),
  tagPath: text('The field that holds the tag.').optional(),
  component: text('What --component calls it.').optional(),
  classPath: text('The field of the class that holds the image from which a missing half comes.').optional(),
  disabledPath: text('A field that is true while the component is switched off.').optional(),
  workload: text('Name of the workload that it feeds; {name} is the resource. Default: any.').optional(),
  container: text('The container that it feeds, by name or as #0. Default: those with its repository.').optional(),
  containers: z.array(text('A name.')).describe('The containers that it feeds, where they are several.').optional(),
  creationOnly: flag('The operator reads the field only when it creates the workload.'),
  operatorDefault: flag(
    'The operator has a default for what is left out. That is read from the containers that it names.',
  ),
  caution: text('What to know before deleting one of its pods.').optional(),
});

const phases = (meaning: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(text('A phase.')).describe(meaning).optional();

/** Where one custom kind keeps its images, and how its pods are found. */
export const targetPresetSchema = z.object({
  ...kindFields,
  versions: z.array(text('A version.')).min(1).describe('The first that the cluster serves is used.'),
  shortNames: z.array(text('A name.')).describe('Further names that commands take.').optional(),
  images: z.array(imageFieldSchema).describe('The fields that hold images.').optional(),
  templatePath: text("The resource's own pod template. Each of its containers holds an image.").optional(),
  selectorPath: text("The field that holds its pods' label selector.").optional(),
  podLabels: z
    .record(z.string(), z.string())
    .describe('Labels of its pods, where no owner reference leads to them; {name} is the resource.')
    .optional(),
  workloads: z
    .array(relatedKind)
    .describe('Kinds that it owns besides the built-in ones. Default: found by following owner references.')
    .optional(),
  class: relatedKind
    .extend({ namePath: text('The field of the resource that names its class.') })
    .describe('A cluster-scoped kind that holds default images.')
    .optional(),
  progress: z
    .object({
      phasePath: text('The field that holds its phase.'),
      messagePath: text('The field that explains the phase.').optional(),
      done: phases('Phases in which its rollout has finished.'),
      held: phases('Phases in which it waits for a person.'),
      failed: phases('Phases in which it has given up.'),
      resume: text('The command that ends a hold; {name} and {namespace} are filled in.').optional(),
    })
    .describe('How a resource with its own template reports progress.')
    .optional(),
  condition: text('A condition that is False, with a message, while its operator cannot apply the spec.').optional(),
  setUpPath: text('A field that is set once it has been ready. Until then its operator passes on no edit.').optional(),
  imageStreams: flag("Its operator takes an OpenShift ImageStream's name for an image."),
});

export type TargetPreset = z.infer<typeof targetPresetSchema>;
export type PresetImage = z.infer<typeof imageFieldSchema>;
export type RelatedKind = z.infer<typeof relatedKind>;

export const targetKindsSchema = z
  .array(targetPresetSchema)
  .describe('Custom kinds that rollouts may target, besides the built-in presets. One for the same kind replaces it.')
  .optional();
