import * as z from 'zod';
import { text } from './fields.ts';

/** Where an image goes, for when its repository alone does not say. */
export const placeSchema = z.object({
  containers: z
    .array(text('Name of a container, init container or image volume.'))
    .describe('Only these containers, whatever repository they use now.')
    .optional(),
  component: text('A component of a custom resource, such as worker.').optional(),
  path: text('The field that holds the whole reference, such as spec.image.').optional(),
  tagPath: text('The field that holds the tag, where path holds only the repository.').optional(),
  helm: z
    .object({
      registry: text('The value that takes the registry alone.').optional(),
      repository: text('The value that takes the repository.').optional(),
      tag: text('The value that takes the tag.').optional(),
      digest: text('The value that takes the digest.').optional(),
      image: text('The value that takes the whole reference.').optional(),
    })
    .describe("Names of the chart's values, such as image.tag. Default: found by rendering.")
    .optional(),
  kustomize: z
    .object({ name: text('The image name in the manifests, where it is another.').optional() })
    .describe("The kustomization's images entry.")
    .optional(),
  plugin: z
    .object({
      repository: text('The variable that takes the repository.').optional(),
      tag: text('The variable that takes the tag.').optional(),
      image: text('The variable that takes the whole reference.').optional(),
    })
    .describe("Names of an Argo CD plugin's environment variables.")
    .optional(),
  source: z.int().min(0).describe("Which of an Application's sources, counted from 0.").optional(),
});

export type Place = z.infer<typeof placeSchema>;
