import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { vectorCases } from '../../../test/support/shared-data.ts';
import { materialOf, readSignature } from './evidence.ts';
import { judgeKeyless } from './findings.ts';
import { verifyEvidence } from './keyless.ts';
import { provenancePolicy } from './provenance.ts';
import { parseTrustedRoots } from './trusted-roots.ts';

const [published, conformance, provenance] = ['sigstore-roots', 'sigstore-conformance', 'provenance'].map(vectorCases);
const jsonLines = published?.map(({ root }) => JSON.stringify(root)).join('\n');

/** The suite signs files, so a signature with no envelope is put together here. */
function passes({ bundle, artifact, root }) {
  const payload = Buffer.from(artifact, 'base64');
  const roots = parseTrustedRoots(root ?? jsonLines);
  const parsed = JSON.parse(bundle);
  if (parsed.messageSignature) {
    const signature = Buffer.from(parsed.messageSignature.signature, 'base64');
    return !verifyEvidence({ ...materialOf(parsed), signature, payload, signedBytes: payload }, roots);
  }
  const { statement, readEvidence } = readSignature({ form: 'bundle', bundle: Buffer.from(bundle) });
  const digest = `sha256:${createHash('sha256').update(payload).digest('hex')}`;
  return statement.digests.includes(digest) && !verifyEvidence(readEvidence(), roots);
}

function isAccepted(one) {
  try {
    return passes(one);
  } catch {
    return false;
  }
}

/** Good signatures that the suite refuses for their wrapping. */
const tolerated = [
  // The chain that a bundle brings is not read.
  'bundle-with-root-cert_fail',
  // Nor is the digest beside a signature, which no image's bundle has.
  'message-digest-mismatch_fail',
  // A key that the administrator gives no start is valid from the first.
  'trust-root-tlog-missing-validity-start_fail',
];

test.skipIf(!published || !conformance)("agrees with Sigstore's conformance suite", () => {
  expect(conformance.filter((one) => isAccepted(one) !== one.valid).map(({ name }) => name)).toEqual(tolerated);
});

test.skipIf(!published || !provenance)(
  "accepts GitHub's and the SLSA generator's provenance for its own source",
  () => {
    const roots = parseTrustedRoots(jsonLines);
    for (const { name, form, layer, annotations, digest, repository, ref } of provenance) {
      const found = { form, [form]: Buffer.from(layer), annotations };
      const judge = (policy) => judgeKeyless(found, digest, provenancePolicy(policy), roots);
      expect(judge({ repository, ref }), name).toBe('valid');
      expect(judge({ repository, ref: 'other' }).kind, name).toBe('other');
      expect(judge({ repository: 'github.com/acme/shop', ref }).kind, name).toBe('other');
    }
  },
);
