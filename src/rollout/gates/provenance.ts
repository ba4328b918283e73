import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import type { ProvenancePolicy } from '../../model/api/gates.ts';
import * as tools from '../../model/commands/tools.ts';
import type { Demand, Finding } from '../../model/gates/findings.ts';
import { parseReference, shortDigests, splitReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import { intervalOf } from '../interval.ts';
import type { Gate, Pass } from '../ports.ts';
import { findSignatures } from './find-signatures.ts';
import { noDigest } from './hold.ts';
import { distinctImages, isFor, refuseStrayNames } from './image-scope.ts';

interface Requirement {
  policy: ProvenancePolicy;
  demand: Demand;
  signatureRepository: string | undefined;
}

async function requireProvenance(pass: Pass, move: Move, requirement: Requirement): Promise<void> {
  const { policy, demand, signatureRepository } = requirement;
  const { digest, image } = move.version;
  if (!digest) throw new Refusal(noDigest(move, 'provenance'));
  const keyless = await import('./keyless.ts');
  const [trust, subject] = [await keyless.trustFor(pass), `The provenance of ${shortDigests(image)}`];
  if (trust.roots.length === 0) throw keyless.noTrust(subject, trust);
  const about = `provenance ${digest} ${fingerprint([policy, trust.id], 64)}`;
  const findings: Finding[] = [];
  // GitHub pushes an attestation beside the image, and cosign to where it keeps signatures.
  for (const place of signatureRepository ? [image, signatureRepository] : [image]) {
    const verdict = await pass
      .lookup(move.spec)
      .ask(parseReference(place), about, intervalOf(pass.request), (client) =>
        keyless.judgeEach(findSignatures(client, digest, 'provenance'), digest, demand, trust),
      );
    if (verdict === 'valid') return;
    findings.push(...verdict);
  }
  const source = keyless.wantedSource(policy);
  const cause = `${shortDigests(image)} has no signed provenance of a build from ${source}.`;
  const attest = tools.attestProvenance(`${splitReference(image).name}@${digest}`);
  const fix = `Build it there, and have that job push its provenance, with GitHub's push-to-registry or with: ${attest}`;
  throw keyless.refusalWith({ reason: 'ProvenanceInvalid', cause, fix }, subject, findings, trust);
}

export function provenanceGate(policy: ProvenancePolicy, signatureRepository: string | undefined): Gate {
  return {
    coversNeighbours: true,
    async check(pass, moves) {
      refuseStrayNames(pass, 'gates.provenance', [policy]);
      const demand = (await import('./keyless.ts')).provenanceDemand(policy);
      for (const move of distinctImages(moves))
        if (isFor(pass, move, policy)) await requireProvenance(pass, move, { policy, demand, signatureRepository });
      return undefined;
    },
  };
}
