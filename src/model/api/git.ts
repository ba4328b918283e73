import * as z from 'zod';
import { flag, secretRef, text } from './fields.ts';

export const forgeNames = ['github', 'gitlab', 'gitea'] as const;

const pullRequestSchema = z.object({
  provider: z.enum(forgeNames).describe('Forgejo is gitea. Default: found from the host.').optional(),
  apiUrl: text("The root of the forge's API, such as https://git.example.com/api/v1. Default: found from the host.")
    .max(2000)
    .optional(),
  labels: z.array(text('A label.')).max(20).describe('Put on a new request.').optional(),
});

const helmSchema = z.object({
  chart: text(
    "The chart's folder, from the repository's root, where path holds only its values. Default: path.",
  ).optional(),
  valuesFiles: z
    .array(text("From path, or from the repository's root if it starts with /."))
    .describe('The values files that the deployer uses, weakest first. The last is edited, unless file names another.')
    .optional(),
  releaseName: text('The name of the release. Default: the one that Helm has noted on the target.').optional(),
  namespace: text("The namespace of the release. Default: the rollout's.").optional(),
});

export const gitSchema = z.object({
  repository: text('HTTPS or SSH URL. Required, except where Flux or an Argo CD Application names it.')
    .max(2000)
    .optional(),
  branch: text("The branch that is deployed. Default: the repository's default branch.").max(255).optional(),
  path: text("The folder or file that is deployed, from the repository's root. Default: the root.").optional(),
  file: text("The file to edit, from path, or from the repository's root if it starts with /.").optional(),
  sharedWith: z
    .array(text("A path, from the repository's root.").max(500))
    .max(100)
    .describe('Other environments that may move with this one: their folders or values files. They are not verified.')
    .optional(),
  helm: helmSchema.describe('How the chart is rendered, to prove the edit.').optional(),
  secretRef: secretRef
    .describe('Holds username and password, sshPrivateKey and knownHosts, or a GitHub App; also ca.crt and token.')
    .optional(),
  pushBranch: text(
    'Commit to this branch, which starts from branch, or to a review ref such as refs/for/main. A template.',
  ).optional(),
  pushOptions: z
    .array(text('One line, such as ci.skip.').min(1).max(1000))
    .max(50)
    .describe('Sent to the server with each push, as by git push --push-option.')
    .optional(),
  message: text('The commit message. A template.').optional(),
  author: z
    .object({ name: text('The name.').min(1), email: text('The address.').min(1) })
    .describe("Of the commits. Default: Landfall; for a command, the person's own.")
    .optional(),
  signing: z
    .object({ secretRef: secretRef.describe('Holds signingKey: an SSH or OpenPGP private key with no passphrase.') })
    .describe('Sign the commits.')
    .optional(),
  signOff: flag('Add a Signed-off-by line.'),
  pullRequest: pullRequestSchema.describe('Open a pull request, and wait for its merge. {} will do.').optional(),
});

export type GitSpec = z.infer<typeof gitSchema>;
export type PullRequestSpec = z.infer<typeof pullRequestSchema>;
export type ForgeName = (typeof forgeNames)[number];
