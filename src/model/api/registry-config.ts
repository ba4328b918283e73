import * as z from 'zod';
import { duration, flag, text } from './fields.ts';

const url = (description: string): z.ZodString =>
  text(description).regex(/^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/, 'expected http:// or https://, a host and no login');

const scope = (description: string): z.ZodString =>
  text(description).regex(/^[^\s/@]+(\/[^\s/@]\S*)?$/, 'expected host[:port][/path], with no scheme');

function exactlyOneOf(fields: object): [(value: object) => boolean, string] {
  const names = Object.keys(fields);
  const isSet = ([name, value]: [string, unknown]): boolean => names.includes(name) && value !== undefined;
  return [(value) => Object.entries(value).filter(isSet).length === 1, `expected exactly one of ${names.join(', ')}`];
}

function distinct<T>(nameOf: (item: T) => string): [(items: T[]) => boolean, string] {
  return [(items) => new Set(items.map(nameOf)).size === items.length, 'two entries have the same name'];
}

const registrySchema = z.object({
  host: scope(
    'The host as image names spell it, with a path if need be. * stands for part of a label, or alone for all.',
  ),
  url: url('Where its API is served. Default: https:// and the host. Plain HTTP needs this.').optional(),
  mirrors: z.array(url('A mirror.')).describe('Asked first, in order, for what a digest names.').optional(),
  mirrorTags: flag('Ask the mirrors about tags too. A mirror may know an old digest, or only some tags.'),
  ca: text("PEM roots, added to the system's.").optional(),
  caFile: text('A file of such roots.').optional(),
  certFile: text('A client certificate, in PEM.').optional(),
  keyFile: text('Its key.').optional(),
  insecure: flag("Skip the check of the registry's certificate."),
  requestsPerSecond: z.number().positive().describe('Default: no limit.').optional(),
  connections: z.int().positive().describe('Requests under way at once. Default 16.').optional(),
  timeout: duration('The longest silence before a request fails. Default 10s.'),
  defaultNamespace: text(
    'Put before a repository name that has one segment. For docker.io, in place of library.',
  ).optional(),
  listOrder: z
    .enum(['newest-first', 'newest-last'])
    .describe('The registry lists tags by age, so newest-build reads no dates.')
    .optional(),
});

const secretSchema = z.object({
  namespace: text('Its namespace.').min(1),
  name: text('Its name.').min(1),
  key: text('A key that holds user:password. Default: the Secret is a pull secret.').optional(),
});

const sources = {
  cloud: z.enum(['aws', 'azure', 'google']).describe("The process's own identity in that cloud.").optional(),
  secretRef: secretSchema.describe('A Secret that holds the login.').optional(),
  dockerConfig: text('A Docker config.json. Its credential helpers are run.').optional(),
  helper: text('Runs docker-credential-HELPER.').optional(),
  script: text('A program that prints user:password.').optional(),
  env: text('A variable that holds user:password.').optional(),
  file: text('A file that holds user:password.').optional(),
};

const credentialSchema = z
  .object({
    name: text('Names it in a status, and in the credentials of a rollout.').min(1),
    hosts: z.array(scope('As for a registry.')).min(1).describe('The registries that it is sent to.'),
    namespaces: z.array(text('A name or a glob.')).min(1).describe('The namespaces whose look-ups may use it.'),
    ...sources,
    expires: duration("How long a script's or helper's answer is reused. Default: until it is refused."),
  })
  .refine(...exactlyOneOf(sources));

export const webhookSenders = [
  'dockerhub',
  'ghcr',
  'harbor',
  'quay',
  'acr',
  'ecr',
  'google',
  'artifactory',
  'distribution',
  'nexus',
  'aliyun',
  'zot',
  'cloudevents',
] as const;

const proofs = {
  secretFile: text('A file that holds the shared secret. A change needs no restart.').optional(),
  secretEnv: text('A variable that holds it.').optional(),
  secret: text('The secret itself, where this file is kept secret.').min(1).optional(),
  oidc: z
    .object({
      audience: text('The audience of the push subscription.').min(1),
      email: text('Its service account.').min(1),
      keysUrl: url("Where the issuer's keys are. Default: Google's.").optional(),
    })
    .describe('Checks the token of a Pub/Sub push, in place of a secret.')
    .optional(),
  unauthenticated: z.literal(true).describe('Lets anyone who reaches the port cause look-ups.').optional(),
};

const receiverSchema = z
  .object({
    type: z.enum(webhookSenders).describe('Who sends to it.'),
    name: text('It is served at /webhooks/NAME. Default: the type.')
      .regex(/^[a-z0-9][a-z0-9.-]*$/, 'expected lowercase letters, digits, "." and "-"')
      .optional(),
    ...proofs,
    hosts: z
      .array(scope('As for a registry.'))
      .min(1)
      .describe('How image names spell that registry. Default: the host in the notification, else any.')
      .optional(),
  })
  .refine(...exactlyOneOf(proofs));

const tlsVersion = (description: string) => z.enum(['1.2', '1.3']).describe(description).optional();

const webhooksSchema = z.object({
  address: text('HOST:PORT or :PORT. Default :8082.').optional(),
  certFile: text('Serve TLS with this certificate. A renewal needs no restart.').optional(),
  keyFile: text('Its key. Default: it is in the same file.').optional(),
  selfSigned: flag('Serve TLS with a certificate of its own making where there is no certFile.'),
  minVersion: tlsVersion('The oldest TLS version. Default 1.2.'),
  maxVersion: tlsVersion('The newest. Default 1.3.'),
  ciphers: z.array(text('An IANA name.')).describe('The cipher suites for TLS 1.2.').optional(),
  pushesPerHour: z
    .int()
    .positive()
    .describe('How often one repository is looked at because of pushes. Default: once a second.')
    .optional(),
  receivers: z
    .array(receiverSchema)
    .refine(...distinct<Receiver>(({ name, type }) => name ?? type))
    .describe('With none, nothing listens.'),
});

/** The sections of the administrator's configuration that concern registries. */
export const registrySections = {
  registries: z
    .array(registrySchema)
    .refine(...distinct<RegistrySettings>(({ host }) => host))
    .describe('How registries are reached. The longest match wins.')
    .optional(),
  credentials: z
    .array(credentialSchema)
    .refine(...distinct<AdminCredential>(({ name }) => name))
    .describe("Landfall's own logins, for looking up.")
    .optional(),
  allowCredentials: z
    .object({
      scripts: z
        .array(text('A program, or a folder of them.'))
        .describe('What credentials.script may name.')
        .optional(),
      env: z.array(text('A name or a glob.')).describe('What credentials.env may name.').optional(),
      namespaces: z
        .array(text('A name or a glob.'))
        .describe('Who may name them. Default: every namespace.')
        .optional(),
      hosts: z
        .array(scope('As for a registry.'))
        .describe('Where such a login may be sent. Default: any registry.')
        .optional(),
    })
    .describe('The programs and variables that a rollout may take its login from. Default: none.')
    .optional(),
  webhooks: webhooksSchema.describe('Takes push notifications from registries.').optional(),
};

export type RegistrySettings = z.infer<typeof registrySchema>;
export type AdminCredential = z.infer<typeof credentialSchema>;
export type Receiver = z.infer<typeof receiverSchema>;
export type WebhookSettings = z.infer<typeof webhooksSchema>;
export type WebhookSender = (typeof webhookSenders)[number];
