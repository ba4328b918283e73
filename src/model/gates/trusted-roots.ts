import { TrustedRoot } from '@sigstore/protobuf-specs';
import { type TrustMaterial, toTrustMaterial } from '@sigstore/verify';
import { rootDocuments } from '../api/trusted-roots.ts';

export type { TrustMaterial };

/** Throws unless the text holds roots that a signature could pass. */
export function parseTrustedRoots(content: string): TrustMaterial[] {
  const roots = rootDocuments(content).map((document) => toTrustMaterial(TrustedRoot.fromJSON(document)));
  if (roots.length === 0) throw new Error('it is no trusted root with a certificate authority');
  if (roots.some(({ tlogs, timestampAuthorities }) => tlogs.length + timestampAuthorities.length === 0))
    throw new Error('a root in it has neither a log nor a timestamp authority, so it can prove no signing time');
  return roots;
}
