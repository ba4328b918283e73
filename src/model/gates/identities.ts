import { invalidArgument, Refusal, tried } from '../../base/problem.ts';
import type { Identity } from '../api/gates.ts';
import { compilePattern } from '../select/filter.ts';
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
