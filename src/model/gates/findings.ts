import { messageOf } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import type { Identity } from '../api/gates.ts';
import { readSignature } from './evidence.ts';
import { compileIdentities, nearMiss } from './identities.ts';
import { verifyEvidence } from './keyless.ts';
import { type Signer, signerName, signerOf } from './signer.ts';
import { type Signature, type Statement, signPredicate } from './statements.ts';
import type { TrustMaterial } from './trusted-roots.ts';

/** What a gate wants of a keyless signature, besides that it is genuine and about the digest. */
export interface KeylessPolicy {
  predicateTypes: readonly string[];
  /** Why this does not do, as the end of a sentence. */
  whyRefused(signer: Signer, statement: Statement): string | undefined;
}

/** Why one signature does not count. */
export interface SignatureFinding {
  /**
   * `unverifiable` might count, and `invalid` names the right signer. `other` would count if the policy allowed it, and
   * `otherAndFaulty` not even then. `keyed` has no certificate.
   */
  kind: 'unverifiable' | 'invalid' | 'other' | 'otherAndFaulty' | 'keyed';
  sentence: string;
}

export function identityPolicy(identities: readonly Identity[]): KeylessPolicy {
  const field = 'gates.signature.identities';
  const isListed = compileIdentities(identities, field);
  return {
    predicateTypes: [signPredicate],
    whyRefused: (signer) =>
      isListed(signer) ? undefined : `matches no listed identity${nearMiss(identities, field, signer)}`,
  };
}

/** `undefined` for what is something else, as an attestation is where a signature is wanted. */
export function judgeKeyless(
  found: Signature,
  digest: string,
  policy: KeylessPolicy,
  roots: readonly TrustMaterial[],
): 'valid' | SignatureFinding | undefined {
  const { statement, readEvidence } = readSignature(found) ?? {};
  if (!statement || !policy.predicateTypes.includes(statement.predicateType)) return undefined;
  if (!readEvidence) return { kind: 'keyed', sentence: 'One was made with a key, and has no certificate.' };
  try {
    const evidence = readEvidence();
    const signer = signerOf(evidence.certificate);
    const fault = verifyEvidence(evidence, roots);
    const whyRefused = policy.whyRefused(signer, statement);
    // A certificate that is not verified proves nothing of who signed.
    const one = fault ? `One that claims to be by ${signerName(signer)}` : `One by ${signerName(signer)}`;
    const isForDigest = statement.digests.includes(digest);
    if (whyRefused)
      return { kind: isForDigest && !fault ? 'other' : 'otherAndFaulty', sentence: `${one} ${whyRefused}.` };
    if (!isForDigest) return { kind: 'invalid', sentence: `${one} was made for another digest.` };
    if (!fault) return 'valid';
    const outcome = fault.kind === 'invalid' ? 'is not valid' : 'cannot be checked';
    return { kind: fault.kind, sentence: `${one} ${outcome}: ${fault.why}.` };
  } catch (error) {
    const sentence = `One is in a form that Landfall cannot read: ${oneLine(messageOf(error), 100)}.`;
    return { kind: 'unverifiable', sentence };
  }
}

const nearestFirst: SignatureFinding['kind'][] = ['unverifiable', 'invalid', 'other', 'otherAndFaulty', 'keyed'];

/** The few that tell the most, so that a cause stays short. */
export function mostTelling(findings: readonly SignatureFinding[]): SignatureFinding[] {
  const distinct = [...new Map(findings.map((finding) => [finding.sentence, finding])).values()];
  return distinct.sort((a, b) => nearestFirst.indexOf(a.kind) - nearestFirst.indexOf(b.kind)).slice(0, 3);
}
