import { expect, test } from 'vitest';
import { sigstoreAuthority } from '../../../test/support/sigstore.ts';
import { verifyInclusion } from './log-entries.ts';
import { parseTrustedRoots } from './trusted-roots.ts';

test("a checkpoint signer's name is no regular expression", async () => {
  const authority = await sigstoreAuthority();
  const [{ tlogs }] = parseTrustedRoots(JSON.stringify(authority.root));
  const [{ body, verification }] = Object.values(await authority.log({ kind: 'any' }));
  const signedAs = (name) => () => {
    const checkpoint = { envelope: verification.inclusionProof.checkpoint.replace(/\u2014 \S+/, `\u2014 ${name}`) };
    const inclusionProof = { logIndex: '0', treeSize: '1', hashes: [], checkpoint };
    verifyInclusion({ canonicalizedBody: Buffer.from(body, 'base64'), inclusionProof }, tlogs);
  };
  expect(signedAs('rekor.example.com')).not.toThrow();
  expect(signedAs('(.*)*')).toThrow('no signatures');
});
