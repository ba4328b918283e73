import * as z from 'zod';
import { defineResource } from '../../clients/kube/builtin.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { trimBookkeeping } from '../../clients/kube/trim.ts';
import { conditionsSchema, flag, secretRef, text, time } from '../../model/api/fields.ts';
import { labelSelectorSchema } from '../../model/api/label-selector.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { fluxControllers, imageGroup } from './names.ts';

/** Flux's three kinds for images. */

/** The newest first. Their specs are the same. */
export const imageVersions = ['v1', 'v1beta2'];

const interval = (description: string): z.ZodString =>
  text(description).regex(/^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$/, 'expected a duration, such as 5m');
const texts = (description: string) => z.record(z.string(), z.string()).describe(description).optional();
const reference = z.object({ name: text('Its name.'), namespace: text("Default: this object's.").optional() });
const order = z.object({ order: z.enum(['asc', 'desc']).describe('asc, the default, takes the greatest.').optional() });
const suspend = flag('Do nothing with this object.');

export const repositorySpecSchema = z.object({
  image: text('The repository, with no tag.'),
  interval: interval('How often its tags are listed.'),
  timeout: interval('How long that may take.').optional(),
  secretRef: secretRef.describe('A pull secret.').optional(),
  serviceAccountName: text('An account whose pull secrets are used.').optional(),
  certSecretRef: secretRef.describe('A Secret with ca.crt, or tls.crt and tls.key.').optional(),
  proxySecretRef: secretRef.describe('A Secret with address, and perhaps username and password.').optional(),
  provider: z
    .enum(['generic', 'aws', 'azure', 'gcp'])
    .describe("Log in with the administrator's credential.")
    .optional(),
  insecure: flag('Allow plain HTTP.'),
  exclusionList: z
    .array(text('A pattern.'))
    .max(25)
    .describe('Tags to leave out. Default: those that end in .sig.')
    .optional(),
  accessFrom: z
    .object({ namespaceSelectors: z.array(z.object({ matchLabels: texts('Labels of a namespace.') })) })
    .describe('The other namespaces whose policies may refer to it.')
    .optional(),
  suspend,
});

export const policySpecSchema = z.object({
  imageRepositoryRef: reference.describe('The ImageRepository to choose from.'),
  policy: z
    .object({
      semver: z.object({ range: text('Such as 1.x.') }).optional(),
      alphabetical: order.optional(),
      numerical: order.optional(),
    })
    .describe('How tags are ranked.'),
  filterTags: z
    .object({
      pattern: text('Only tags that match.').optional(),
      extract: text('The text to rank, such as $1.').optional(),
    })
    .optional(),
  digestReflectionPolicy: z
    .enum(['Never', 'IfNotPresent', 'Always'])
    .describe('When the digest is looked up. Default Never.')
    .optional(),
  interval: interval('With Always: how often.').optional(),
  suspend,
});

const gitRefSchema = z.object({
  branch: text('A branch.').optional(),
  tag: text('A tag. It beats branch.').optional(),
  semver: text('A range of tags. It beats tag.').optional(),
  name: text('A whole ref. It beats semver.').optional(),
  commit: text('A commit. It beats the others.').optional(),
});

const gitSchema = z.object({
  checkout: z.object({ ref: gitRefSchema }).describe("Default: the GitRepository's ref.").optional(),
  commit: z.object({
    author: z.object({ name: text('Their name.').optional(), email: text('Their address.') }),
    messageTemplate: text('A Go template.').optional(),
    messageTemplateValues: texts("The template's .Values."),
    signingKey: z
      .object({ secretRef, type: z.enum(['gpg', 'ssh']).describe('Default gpg.').optional() })
      .describe('Signs the commit.')
      .optional(),
  }),
  push: z
    .object({
      branch: text('Default: the branch that is checked out.').optional(),
      refspec: text('For a second push.').optional(),
      options: texts('Git push options.'),
    })
    .optional(),
});

export const automationSpecSchema = z.object({
  sourceRef: reference
    .extend({
      apiVersion: text('Its group and version.').optional(),
      kind: z.enum(['GitRepository']).default('GitRepository'),
    })
    .describe('The GitRepository to write to.'),
  git: gitSchema.optional(),
  interval: interval('How often the branch is read.'),
  policySelector: labelSelectorSchema.describe('Default: every ImagePolicy of the namespace.').optional(),
  update: z
    .object({
      path: text('Where markers are looked for. Default: everywhere.').optional(),
      strategy: z.enum(['Setters']).optional(),
    })
    .optional(),
  suspend,
});

const imageRefSchema = z.object({
  name: text('The repository.'),
  tag: text('The tag.'),
  digest: text('The digest, if it is reflected.').optional(),
});

const commonStatusSchema = z.object({
  observedGeneration: z.int().describe('The generation of the spec that the status is about.').optional(),
  lastHandledReconcileAt: text('The last request to reconcile that was answered.').optional(),
  conditions: conditionsSchema.optional(),
});

export const repositoryStatusSchema = commonStatusSchema.extend({
  canonicalImageName: text('The repository, spelled out.').optional(),
  observedExclusionList: z.array(z.string()).describe('The patterns of the last scan.').optional(),
  lastScanResult: z
    .object({
      revision: text('A checksum of the tags.').optional(),
      tagCount: z.int().describe('How many are not excluded.'),
      scanTime: time('When they were listed.'),
      latestTags: z.array(z.string()).describe('The last ten by their text.').optional(),
    })
    .optional(),
});

export const policyStatusSchema = commonStatusSchema.extend({
  latestRef: imageRefSchema.describe('What it has chosen.').optional(),
  observedPreviousRef: imageRefSchema.describe('The choice before that.').optional(),
  latestImage: text('For older clients of v1beta2.').optional(),
  observedPreviousImage: text('For older clients of v1beta2.').optional(),
});

export const automationStatusSchema = commonStatusSchema.extend({
  lastAutomationRunTime: time('When it last ran.').optional(),
  lastPushCommit: text('The last commit that it pushed.').optional(),
  lastPushTime: time('When.').optional(),
  observedPolicies: z.record(z.string(), imageRefSchema).describe('The choices that the branch has.').optional(),
  observedSourceRevision: text('The revision that it last read or pushed.').optional(),
});

export type CommonStatus = z.infer<typeof commonStatusSchema>;
export type GitRef = z.infer<typeof gitRefSchema>;
export type AutomationGit = z.infer<typeof gitSchema>;

export interface ImageObject extends KubeObject {
  spec: { interval?: string; suspend?: boolean };
  status?: CommonStatus;
}

export interface ImageRepository extends ImageObject {
  spec: z.infer<typeof repositorySpecSchema>;
  status?: z.infer<typeof repositoryStatusSchema>;
}

export interface ImagePolicy extends ImageObject {
  spec: z.infer<typeof policySpecSchema>;
  status?: z.infer<typeof policyStatusSchema>;
}

export interface ImageAutomation extends ImageObject {
  spec: z.infer<typeof automationSpecSchema>;
  status?: z.infer<typeof automationStatusSchema>;
}

export interface ImageKinds {
  repositories: Resource<ImageRepository>;
  policies: Resource<ImagePolicy>;
  automations: Resource<ImageAutomation>;
}

/** Of who wrote what, it keeps when Flux's own controllers last did. */
function trim<T extends KubeObject>(object: T): T {
  const trimmed = trimBookkeeping(object);
  const managedFields = object.metadata.managedFields
    ?.filter(({ manager = '' }) => fluxControllers.includes(manager))
    .map(({ manager, time }) => ({ manager, time }));
  return { ...trimmed, metadata: { ...trimmed.metadata, managedFields } };
}

export function imageKinds(version: string): ImageKinds {
  const apiVersion = `${imageGroup}/${version}`;
  return {
    repositories: defineResource(apiVersion, 'ImageRepository', { plural: 'imagerepositories', trim }),
    policies: defineResource(apiVersion, 'ImagePolicy', { plural: 'imagepolicies', trim }),
    automations: defineResource(apiVersion, 'ImageUpdateAutomation', { trim }),
  };
}
