import { invalidArgument, Refusal, tried } from '../../base/problem.ts';
import type { Identity } from '../api/gates.ts';
import { compilePattern } from '../select/filter.ts';
import { compileGlob } from '../select/glob.ts';
import type { Signer } from './signer.ts';

/** Matching takes time in proportion to both, and anyone who may push can choose the subject. */
const largestProgram = 1000;
const longestSubject = 1000;

function compileSubject({ subject, subjectPattern }: Identity, field: string): (text: string) => boolean {
  if (subject && !subjectPattern) return (text) => text === subject;
  if (subject || !subjectPattern)
    throw invalidArgument(`${field} needs exactly one of subject and subjectPattern.`, 'Set one of them.');
  const pattern = tried(() => compilePattern(subjectPattern));
  if (pattern instanceof Refusal)
    throw invalidArgument(`${field}.subjectPattern: ${pattern.problem.cause}`, pattern.problem.fix);
  if (pattern.programSize() > largestProgram)
    throw invalidArgument(`${field}.subjectPattern repeats too much.`, 'Use + or * in place of a count.');
  return (text) => text !== '' && text.length <= longestSubject && pattern.matches(text);
}

/** Whether a signer is one of these. Throws for an entry that cannot work, naming it as part of `field`. */
export function compileIdentities(identities: readonly Identity[], field: string): (signer: Signer) => boolean {
  const compiled = identities.map((identity, at) => ({
    issuer: identity.issuer,
    matches: compileSubject(identity, `${field}[${at}]`),
  }));
  return (signer) => compiled.some(({ issuer, matches }) => issuer === signer.issuer && matches(signer.subject));
}

const bareIssuer = (issuer: string): string => issuer.replace(/^https?:\/\//i, '').replace(/\/$/, '');

const fitsAsWildcard = (written: string, subject: string): boolean =>
  written.includes('*') && compileGlob(written.replace(/[[?\\]/g, '\\$&'))(subject);

/** Which entry was probably meant for a signer that none matches, as the end of a sentence. Else nothing. */
export function nearMiss(identities: readonly Identity[], field: string, signer: Signer): string {
  if (signer.subject.length > longestSubject) return '';
  for (const [at, identity] of identities.entries()) {
    if (bareIssuer(identity.issuer) !== bareIssuer(signer.issuer)) continue;
    const [entry, { subject }] = [`${field}[${at}]`, identity];
    const isSubject = compileSubject(identity, entry)(signer.subject);
    if (!isSubject && !fitsAsWildcard(subject ?? '', signer.subject)) continue;
    const hints = [
      ...(identity.issuer === signer.issuer
        ? []
        : [`${entry}.issuer differs only in its scheme or last slash, which count`]),
      ...(isSubject ? [] : [`a * in ${entry}.subject is no wildcard, so use subjectPattern, a regular expression`]),
    ];
    return `: ${hints.join(', and ')}`;
  }
  return '';
}
