import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import type { ProvenancePolicy } from '../../model/api/gates.ts';
import * as tools from '../../model/commands/tools.ts';
import type { KeylessPolicy, SignatureFinding } from '../../model/gates/findings.ts';
import { parseReference, shortDigests, splitReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import { intervalOf } from '../interval.ts';
import type { Gate, Pass } from '../ports.ts';
import { findSignatures, tagOf } from './find-signatures.ts';
import { noDigest } from './hold.ts';
import { distinctImages, isFor, refuseStrayNames } from './image-scope.ts';

interface Requirement {
  policy: ProvenancePolicy;
  accepted: KeylessPolicy;
  signatureRepository: string | undefined;
}

async function requireProvenance(pass: Pass, move: Move, requirement: Requirement): Promise<void> {
  const { policy, accepted, signatureRepository } = requirement;
  const { digest, image } = move.version;
  if (!digest) throw new Refusal(noDigest(move, 'provenance'));
  const keyless = await import('./keyless.ts');
  const [trust, subject] = [await keyless.trustFor(pass), `The provenance of ${shortDigests(image)}`];
  if (trust.roots.length === 0) throw keyless.noTrust(subject, trust);
  const about = `provenance ${digest} ${fingerprint([policy, trust.id], 64)}`;
  const findings: SignatureFinding[] = [];
  // GitHub pushes an attestation beside the image, and cosign to where it keeps signatures.
  for (const place of signatureRepository ? [image, signatureRepository] : [image]) {
    const verdict = await pass
      .lookup(move.spec)
      .ask(parseReference(place), about, intervalOf(pass.request), (client) =>
        keyless.judgeEach(findSignatures(client, digest, 'provenance'), digest, accepted, trust),
      );
    if (verdict === 'valid') return;
    findings.push(...verdict);
  }
  const source = keyless.wantedSource(policy);
  const cause = `${shortDigests(image)} has no signed provenance of a build from ${source}.`;
  const attest = tools.attestProvenance(`${splitReference(image).name}@${digest}`);
  const origin = await (await import('./mirror-signatures.ts')).mirroredFrom(pass, move);
  const fix = origin
    ? `A copy leaves attestations behind. If ${origin} has one, copy the image's OCI referrers or its tag ${tagOf(digest, 'att')} from there.`
    : `Build it there, and have that job push its provenance, with GitHub's push-to-registry or with: ${attest}`;
  throw keyless.refusalWith({ reason: 'ProvenanceInvalid', cause, fix }, subject, findings, trust);
}

export function provenanceGate(policy: ProvenancePolicy, signatureRepository: string | undefined): Gate {
  return {
    coversNeighbours: true,
    async check(pass, moves) {
      refuseStrayNames(pass, 'gates.provenance', [policy]);
      const accepted = (await import('./keyless.ts')).provenancePolicy(policy);
      for (const move of distinctImages(moves))
        if (isFor(pass, move, policy)) await requireProvenance(pass, move, { policy, accepted, signatureRepository });
      return undefined;
    },
  };
}
