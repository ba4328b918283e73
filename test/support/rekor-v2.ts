import { createHash, generateKeyPairSync, randomBytes, sign } from 'node:crypto';

const origin = 'log.example.com';
const hashOf = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
const leafHash = (bytes) => hashOf(Buffer.of(0), bytes);
const nodeHash = (left, right) => hashOf(Buffer.of(1), left, right);

/** Rekor v2, which signs checkpoints with Ed25519 and promises nothing. The mock's own gives proofs that do not verify. */
export function rekorV2() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const der = publicKey.export({ type: 'spki', format: 'der' });
  // A signed note's key ID covers the name, the type of key and the bare key.
  const id = hashOf(`${origin}\n`, Buffer.of(1), der.subarray(-32));
  const logId = { keyId: id.toString('base64') };

  function checkpoint(rootHash: string) {
    const note = `${origin}\n3\n${rootHash}\n`;
    const own = Buffer.concat([id.subarray(0, 4), sign(null, Buffer.from(note), privateKey)]).toString('base64');
    const witness = `\u2014 witness.example.com/one ${randomBytes(76).toString('base64')}`;
    return { envelope: `${note}\n\u2014 ${origin} ${own}\n${witness}\n` };
  }

  return {
    /** As a trusted root lists it. */
    instance: {
      baseUrl: `https://${origin}`,
      hashAlgorithm: 'SHA2_256',
      publicKey: {
        rawBytes: der.toString('base64'),
        keyDetails: 'PKIX_ED25519',
        validFor: { start: '2020-01-01T00:00:00Z' },
      },
      logId,
    },
    /** The entry as a bundle has it. Each is the second leaf of a tree of three. */
    log(entry) {
      const body = Buffer.from(JSON.stringify(entry));
      const [before, after] = [randomBytes(32), randomBytes(32)];
      const rootHash = nodeHash(nodeHash(before, leafHash(body)), after).toString('base64');
      const hashes = [before, after].map((hash) => hash.toString('base64'));
      return {
        logIndex: '1',
        logId,
        kindVersion: { kind: entry.kind, version: entry.apiVersion },
        inclusionProof: { logIndex: '1', treeSize: '3', rootHash, hashes, checkpoint: checkpoint(rootHash) },
        canonicalizedBody: body.toString('base64'),
      };
    },
  };
}

/** What Rekor v2 keeps of a request. Newer clients send an envelope as a `hashedrekord`. */
export function storedEntryV2({ hashedRekordRequestV002: hashed, dsseRequestV002: dsse }) {
  const algorithm = 'SHA2_256';
  if (hashed) {
    const hashedRekordV002 = { data: { algorithm, digest: hashed.digest }, signature: hashed.signature };
    return { apiVersion: '0.0.2', kind: 'hashedrekord', spec: { hashedRekordV002 } };
  }
  const { envelope, verifiers } = dsse;
  const dsseV002 = {
    payloadHash: { algorithm, digest: hashOf(Buffer.from(envelope.payload, 'base64')).toString('base64') },
    signatures: [{ content: envelope.signatures[0].sig, verifier: verifiers[0] }],
  };
  return { apiVersion: '0.0.2', kind: 'dsse', spec: { dsseV002 } };
}
