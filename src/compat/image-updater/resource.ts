import * as z from 'zod';
import { defineResource } from '../../clients/kube/builtin.ts';
import { crdOf } from '../../model/api/crd.ts';
import { conditionsSchema, flag, text, time } from '../../model/api/fields.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { updaterGroup } from './options.ts';

export const updaterFinalizer = `resources-finalizer.${updaterGroup}`;

const texts = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).describe(description).optional();

const settingsSchema = z.object({
  updateStrategy: text('semver, newest-build, alphabetical or digest. Default semver.').optional(),
  forceUpdate: flag('Treat it as a fault when the Application does not use the image.'),
  allowTags: text('any, or regexp: and an RE2 pattern.').optional(),
  ignoreTags: texts('Globs for tags that never win.'),
  pullSecret: text("Landfall's login for looking up: secret:, pullsecret:, env: or ext:.").optional(),
  platforms: texts('os/architecture[/variant].'),
});

const keysSchema = z.object({
  name: text('Takes the repository.').optional(),
  tag: text('Takes the tag.').optional(),
  spec: text('Takes the whole reference, in place of the other two.').optional(),
});

const targetsSchema = z.object({
  helm: keysSchema.describe("Names of the chart's values. Default: found by rendering.").optional(),
  kustomize: z.object({ name: text('The image name in the manifests.') }).optional(),
  plugin: keysSchema.describe("Names of the plugin's variables.").optional(),
});

const verificationSchema = z.object({
  enabled: flag('Default true.'),
  cosignKey: z
    .object({ secretName: text('A Secret in the same namespace.'), key: text('Holds a public key in PEM.') })
    .optional(),
});

const writeBackSchema = z.object({
  method: text('argocd, git, git:repocreds or git:secret:[NAMESPACE/]NAME. Default argocd.').optional(),
  gitConfig: z
    .object({
      repository: text("Default: the source's.").optional(),
      branch: text('BASE, BASE:TARGET or :TARGET. The target is a template.').optional(),
      writeBackTarget: text(
        'helmvalues[:FILE], kustomization[:FOLDER] or a file. Default: the override file.',
      ).optional(),
      pullRequest: z
        .object({
          github: z.object({}).optional(),
          gitlab: z.object({}).optional(),
          labels: texts('Put on a new request.'),
        })
        .describe('Open a pull request on the forge that is named.')
        .optional(),
    })
    .optional(),
});

const inherited = {
  commonUpdateSettings: settingsSchema.describe('Each field replaces that of the level above.').optional(),
  imagesVerification: verificationSchema.describe('Requires a cosign signature.').optional(),
};

const imageSchema = z.object({
  alias: text('Names the image in the status.').min(1),
  imageName: text('[REGISTRY/]REPOSITORY[:CONSTRAINT].'),
  manifestTargets: targetsSchema.describe('Where the image goes.').optional(),
  ...inherited,
});

const selectorSchema = z.object({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() }))
    .optional(),
});

const refSchema = z.object({
  namePattern: text("A glob over the Application's name."),
  labelSelectors: selectorSchema.describe('Must match too.').optional(),
  useAnnotations: flag("Take images, settings and write-back from the Application's annotations."),
  images: z.array(imageSchema).optional(),
  writeBackConfig: writeBackSchema.optional(),
  ...inherited,
});

export const updaterSpecSchema = z.object({
  namespace: text('Obsolete: Applications are selected in the namespace of this resource.').optional(),
  applicationRefs: z.array(refSchema).min(1).describe('The most specific one that matches an Application applies.'),
  writeBackConfig: writeBackSchema.optional(),
  ...inherited,
});

const recentUpdateSchema = z.object({
  alias: text('Its alias.'),
  image: text('Its repository.'),
  newVersion: text('The tag or digest that it moved to.'),
  applicationsUpdated: z.int().describe('How many Applications were seen to take it.'),
  updatedAt: time('When the latest of them was written.'),
  message: text('The same for people.').optional(),
});

const statusSchema = z.object({
  observedGeneration: z.int().describe('The generation of the spec that this describes.').optional(),
  lastCheckedAt: time('When anything else in this status last changed.').optional(),
  lastUpdatedAt: time('When the latest update was written.').optional(),
  applicationsMatched: z.int().describe('How many Applications it selects.').optional(),
  imagesManaged: z.int().describe('How many images are tracked in them.').optional(),
  recentUpdates: z.array(recentUpdateSchema).describe('The latest update of each image, newest first.').optional(),
  conditions: conditionsSchema.describe('Ready, Reconciling and Error.').optional(),
});

export type UpdateSettings = z.infer<typeof settingsSchema>;
export type ManifestTargets = z.infer<typeof targetsSchema>;
export type Verification = z.infer<typeof verificationSchema>;
export type WriteBack = z.infer<typeof writeBackSchema>;
export type ApplicationRef = z.infer<typeof refSchema>;
export type UpdaterStatus = z.infer<typeof statusSchema>;
export type RecentUpdate = z.infer<typeof recentUpdateSchema>;

export interface ImageUpdater extends KubeObject {
  spec: z.infer<typeof updaterSpecSchema>;
  status?: UpdaterStatus;
}

export const imageUpdaters = defineResource<ImageUpdater>(`${updaterGroup}/v1alpha1`, 'ImageUpdater');

/** For a cluster that never had Image Updater. Where its own CRD is installed, that one serves as well. */
export function imageUpdaterCrds(): unknown[] {
  return [
    crdOf({
      ...imageUpdaters,
      group: updaterGroup,
      description: 'Says which images of which Applications to track, in the format of Argo CD Image Updater.',
      spec: updaterSpecSchema,
      status: statusSchema,
      columns: [
        { name: 'Apps', jsonPath: '.status.applicationsMatched', type: 'integer' },
        { name: 'Images', jsonPath: '.status.imagesManaged', type: 'integer' },
        { name: 'Last Checked', jsonPath: '.status.lastCheckedAt', type: 'date' },
        { name: 'Ready', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
      ],
    }),
  ];
}
