import type { X509Certificate } from '@sigstore/core';
import { oneLine } from '../../base/text.ts';

/** Where a build came from. */
export interface Source {
  repository: string;
  ref?: string;
}

/** What Fulcio has put in a certificate, from the token that its holder showed. */
export interface Signer {
  subject: string;
  issuer: string;
  /** What a CI service ran the job for. With a reusable workflow it is the caller, and `subject` the one called. */
  source?: Source;
}

export const githubIssuer = 'https://token.actions.githubusercontent.com';

const fulcio = '1.3.6.1.4.1.57264.1';
const oids = {
  ...{ issuer: `${fulcio}.8`, repository: `${fulcio}.12`, ref: `${fulcio}.14`, username: `${fulcio}.7` },
  // Older certificates have only these, as raw text and not in DER.
  ...{ rawIssuer: `${fulcio}.1`, githubRepository: `${fulcio}.5`, githubRef: `${fulcio}.6` },
};

export function signerOf(certificate: X509Certificate): Signer {
  const der = (oid: string): string | undefined => certificate.extension(oid)?.valueObj.subs[0]?.value.toString();
  const raw = (oid: string): string | undefined => certificate.extension(oid)?.value.toString();
  const subject = certificate.subjectAltName ?? certificate.extSubjectAltName?.otherName(oids.username) ?? '';
  const issuer = der(oids.issuer) ?? raw(oids.rawIssuer) ?? '';
  const onGithub = issuer === githubIssuer && raw(oids.githubRepository);
  const repository = der(oids.repository) ?? (onGithub ? `https://github.com/${onGithub}` : undefined);
  const ref = der(oids.ref) ?? raw(oids.githubRef);
  return { subject, issuer, source: repository ? { repository, ref } : undefined };
}

/** A signer's own text, which must neither end the quotation nor turn the writing round. */
export const quoted = (text: string): string => `"${oneLine(text.replace(/["\p{Cf}]/gu, '?'), 250)}"`;

export const signerName = ({ subject, issuer }: Signer): string => `${quoted(subject)} of issuer ${quoted(issuer)}`;
