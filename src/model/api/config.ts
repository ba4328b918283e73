import * as z from 'zod';
import { flag, text } from './fields.ts';
import { adminNotifySchema } from './notify.ts';
import { registrySections } from './registry-config.ts';
import { rolloutTemplateSchema } from './rollout-policy.ts';
import { targetKindsSchema } from './target-preset.ts';
import { trustedRootsSchema } from './trusted-roots.ts';

const destinationSchema = z.object({
  cluster: text("The server or the name in an Application's destination."),
  kubeconfig: text('A kubeconfig that may read it. Default: the usual one.').optional(),
  context: text('Its context. Default: the current one.').optional(),
  allowPods: flag('Allow trial pulls and pre-pulls there.'),
});

const argoCdConfigSchema = z
  .object({
    namespace: text("Argo CD's own namespace. Default: the controller's -n, else argocd.").optional(),
    destinations: z
      .array(destinationSchema)
      .describe("Ways to reach remote clusters, used in place of Argo CD's cluster Secrets.")
      .optional(),
    execCommands: z
      .array(text('A command, exactly as a cluster Secret names it.'))
      .describe('Login programs that cluster Secrets may run.')
      .optional(),
    signing: z
      .object({
        format: z.enum(['ssh', 'openpgp']).describe('The kind of key.'),
        key: text("The path of an SSH key, or the id of a key in Landfall's GnuPG home."),
      })
      .describe('Signs the commits made for Applications that name no key of their own.')
      .optional(),
  })
  .describe('Settings for Application targets.');

const lendingSchema = z.object({
  sources: z.array(text('NAMESPACE/NAME of a source, or a glob.')).min(1).describe('Whose Secrets are lent.'),
  namespaces: z.array(text('A name or a glob.')).min(1).describe('The namespaces whose rollouts may use them.'),
});

const fluxConfigSchema = z
  .object({
    lendSecrets: z
      .array(lendingSchema)
      .describe("Lets rollouts use the login of a source in another namespace, for their own target's files only.")
      .optional(),
  })
  .describe('Settings for what Flux deploys.');

const upstreamClusterSchema = z.object({
  name: text('What from[].cluster calls it.').min(1),
  kubeconfig: text('A kubeconfig that may read ImageRollouts there. Default: the usual one.').optional(),
  context: text('Its context. Default: the current one.').optional(),
  namespaces: z.array(text('A name or a glob.')).min(1).describe('The namespaces here whose rollouts may use it.'),
});

const checkHostsSchema = z.object({
  hosts: z.array(text("A host or a glob, with no port. $NAMESPACE is the rollout's.")).describe('What may be asked.'),
  namespaces: z.array(text('A name or a glob.')).min(1).describe('The namespaces whose checks may ask them.'),
});

/** The administrator's configuration file. Nothing that a tenant writes can reach these settings. */
export const configSchema = z.object({
  ...registrySections,
  defaults: rolloutTemplateSchema
    .describe('Settings of the rollouts that --enable follow generates, where no RolloutPolicy gives others.')
    .optional(),
  notify: adminNotifySchema.optional(),
  targetKinds: targetKindsSchema,
  argocd: argoCdConfigSchema.optional(),
  flux: fluxConfigSchema.optional(),
  clusters: z.array(upstreamClusterSchema).describe('Other clusters that rollouts may be promoted from.').optional(),
  checkHosts: z
    .array(checkHostsSchema)
    .describe('Where HTTP and Prometheus checks may go. Default: anywhere.')
    .optional(),
  trustedRoots: trustedRootsSchema.optional(),
  allowAddresses: z
    .array(text('A host, address or CIDR range.'))
    .describe('Loopback and link-local addresses that URLs from tenants may reach, in a cluster.')
    .optional(),
});

export type Config = z.infer<typeof configSchema>;
