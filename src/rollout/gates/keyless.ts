import { type Problem, Refusal } from '../../base/problem.ts';
import { takeTurn } from '../../base/tenant.ts';
import { judgeKeyless, type KeylessPolicy, mostTelling, type SignatureFinding } from '../../model/gates/findings.ts';
import type { Signature } from '../../model/gates/statements.ts';
import { intervalOf } from '../interval.ts';
import type { Pass } from '../ports.ts';
import { currentTrust, type Trust } from './trust.ts';

/** What the signature and provenance gates share. Both load it only when they have a certificate to check. */

export { identityPolicy } from '../../model/gates/findings.ts';
export { provenancePolicy, wantedSource } from '../../model/gates/provenance.ts';

export async function trustFor(pass: Pass): Promise<Trust> {
  const trust = await currentTrust(pass.ports.services);
  // No watch tells of a file that has been mended.
  if (trust.fault) pass.wakeAt(pass.now + intervalOf(pass.request));
  return trust;
}

export async function judgeEach(
  signatures: AsyncIterable<Signature> | Iterable<Signature>,
  digest: string,
  accepted: KeylessPolicy,
  { roots }: Trust,
): Promise<'valid' | SignatureFinding[]> {
  const findings: SignatureFinding[] = [];
  for await (const signature of signatures) {
    await takeTurn();
    const finding = judgeKeyless(signature, digest, accepted, roots);
    if (finding === 'valid') return finding;
    if (finding) findings.push(finding);
  }
  return mostTelling(findings);
}

export function noTrust(subject: string, { fault }: Trust): Refusal {
  const cause = `${subject} cannot be checked. ${fault}`;
  const fix = "Have the administrator give a trusted root, as trustedRoots in Landfall's configuration (--config).";
  return new Refusal({ reason: 'SignatureUnverifiable', cause, fix });
}

/** `problem` with what was found instead. Where one of those may be good, nothing is said against the image. */
export function refusalWith(problem: Problem, subject: string, findings: SignatureFinding[], trust: Trust): Refusal {
  const telling = mostTelling(findings);
  const found = telling.map(({ sentence }) => sentence);
  if (telling[0]?.kind !== 'unverifiable')
    return new Refusal({ ...problem, cause: [problem.cause, ...found].join(' ') });
  const cause = [`${subject} cannot be checked.`, ...found, trust.fault ?? []].flat().join(' ');
  const fix = `Have the administrator bring trustedRoots up to date, or Landfall itself for a new form. ${problem.fix}`;
  return new Refusal({ reason: 'SignatureUnverifiable', cause, fix });
}
