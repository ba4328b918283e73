import * as z from 'zod';
import { duration, secretRef, text } from './fields.ts';

const windowSchema = z.object({
  kind: z.enum(['Allow', 'Deny']).describe('A Deny window wins over every Allow window. Default Allow.').optional(),
  schedule: text('When it begins: five cron fields, such as "0 9 * * Mon-Thu".').min(1).max(200),
  duration: duration('How long it lasts.').unwrap().describe('How long it lasts, such as 8h.'),
  timeZone: text('An IANA name, such as Europe/Berlin. Default UTC.').max(100).optional(),
});

const mostIdentities = 50;
const oneSubject = 'expected exactly one of subject, subjectPattern';
const someSigner = 'expected keys or identities';

const imageNames = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(text('The name of an entry of spec.images.')).min(1).describe(description).optional();

const signingKeySchema = z.object({
  secretRef: secretRef
    .extend({ key: text('The data key. Default: every key that ends in .pub.').min(1).optional() })
    .describe('A Secret with public keys in PEM, as cosign generate-key-pair makes them.'),
  images: imageNames('The images that this key is for. Default: all. An image with no key or identity is not checked.'),
});

const identitySchema = z
  .object({
    issuer: text("The OIDC issuer in the signer's certificate, exactly.").min(1).max(1000),
    subject: text('The email address or URI in the certificate, exactly.').min(1).max(1000).optional(),
    subjectPattern: text('In place of subject: an RE2 pattern that must match all of it.').min(1).max(1000).optional(),
  })
  .refine(({ subject, subjectPattern }) => !subject !== !subjectPattern, oneSubject);

const subjectRule = {
  'x-kubernetes-validations': [{ rule: 'has(self.subject) != has(self.subjectPattern)', message: oneSubject }],
};

const signingIdentitySchema = identitySchema
  .safeExtend({ images: imageNames('The images that this identity is for. Default: all.') })
  .meta(subjectRule);

const signatureSchema = z
  .object({
    keys: z.array(signingKeySchema).min(1).max(100).describe('Keys that may have signed the digest.').optional(),
    identities: z
      .array(signingIdentitySchema)
      .min(1)
      .max(mostIdentities)
      .describe("Keyless signers, checked against the administrator's trustedRoots.")
      .optional(),
    repository: text("Where the signatures are kept, as COSIGN_REPOSITORY. Default: the image's own.").optional(),
  })
  .refine(({ keys, identities }) => Boolean(keys ?? identities), someSigner)
  .meta({ 'x-kubernetes-validations': [{ rule: 'has(self.keys) || has(self.identities)', message: someSigner }] });

const provenanceSchema = z.object({
  repository: text("The source repository, with its host, such as github.com/acme/shop. OWNER/* is any of an owner's.")
    .min(1)
    .max(1000),
  ref: text('A ref or a glob, such as refs/tags/v*. A name without refs/ is a branch. Default: any.')
    .min(1)
    .max(255)
    .optional(),
  identities: z
    .array(identitySchema.meta(subjectRule))
    .min(1)
    .max(mostIdentities)
    .describe("The builders whose attestation counts. Default: any workflow that the repository's own host ran for it.")
    .optional(),
  images: imageNames('The images that need it. Default: all.'),
});

export const gatesSchema = z.object({
  minAge: duration('How long Landfall must have known a digest before it is written. Default 0.'),
  approval: z
    .enum(['None', 'Manual'])
    .describe('With Manual, each digest waits for landfall approve. Default None.')
    .optional(),
  windows: z.array(windowSchema).max(50).describe('When a write may be made. Default: at any time.').optional(),
  signature: signatureSchema.describe('Requires a cosign signature by one of the keys or identities.').optional(),
  provenance: provenanceSchema.describe('Requires signed SLSA provenance of a build from this source.').optional(),
});

export type Gates = z.infer<typeof gatesSchema>;
export type TimeWindow = z.infer<typeof windowSchema>;
export type SigningKey = z.infer<typeof signingKeySchema>;
export type Identity = z.infer<typeof identitySchema>;
export type SignaturePolicy = z.infer<typeof signatureSchema>;
export type ProvenancePolicy = z.infer<typeof provenanceSchema>;
