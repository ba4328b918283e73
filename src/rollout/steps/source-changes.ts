import { ifAny, uniqueBy } from '../../base/collections.ts';
import { ifAvailable } from '../../base/problem.ts';
import type { Lookup } from '../../clients/registry/lookup.ts';
import type { ImageConfig } from '../../clients/registry/manifest.ts';
import type { SourceChange } from '../../model/api/release-status.ts';
import { splitReference, tryParseReference } from '../../model/image/reference.ts';
import { webAddress } from '../../model/release/source-address.ts';
import type { Move } from '../../ports/target.ts';
import type { Pass } from '../ports.ts';
import { isMove, runningVersion } from '../rules/earlier-versions.ts';
import { isOnItsRegistry } from '../sources.ts';

/** The builds of one image come from one commit, so the first stands for all. */
async function labelsOf(lookup: Lookup, image: string, known?: string): Promise<ImageConfig | undefined> {
  const reference = tryParseReference(image);
  if (!reference) return undefined;
  const digest = known ?? (await lookup.resolve(reference));
  const { builds } = await lookup.contentOf(reference, digest);
  const config = await lookup.configOf(reference, builds[0]?.manifest ?? digest);
  return config === undefined ? undefined : lookup.imageConfig(reference, config);
}

async function sourceChangeOf(pass: Pass, move: Move): Promise<SourceChange[]> {
  const { spec, from, to, version } = move;
  const { tag = 'latest', digest: pinned } = splitReference(from);
  const oldDigest = pinned ?? runningVersion(pass.observation, [move])?.digest;
  if (oldDigest === version.digest) return [];
  // A tag that moves stands for the new image by now.
  const isOldKnown = oldDigest !== undefined || tag !== version.tag;
  const [before, after] = await Promise.all([
    isOldKnown
      ? ifAvailable(labelsOf(pass.lookup(isOnItsRegistry(spec, from) ? spec : {}), from, oldDigest))
      : undefined,
    ifAvailable(labelsOf(pass.lookup(spec), to, version.digest)),
  ]);
  if (!after?.revision) return [];
  const repository = webAddress(after.source);
  const isSameSource = !before?.source || webAddress(before.source)?.toLowerCase() === repository?.toLowerCase();
  return [{ name: spec.name, repository, from: isSameSource ? before?.revision : undefined, to: after.revision }];
}

/** The commits that the old and the new images were built from, where their labels say. */
export async function findSourceChanges(pass: Pass, moves: readonly Move[]): Promise<SourceChange[] | undefined> {
  const changing = uniqueBy(moves.filter(isMove), ({ spec }) => spec.name);
  return ifAny((await Promise.all(changing.map((move) => sourceChangeOf(pass, move)))).flat());
}
