import { ifAny, uniqueBy } from '../../base/collections.ts';
import { ifAvailable } from '../../base/problem.ts';
import type { Lookup } from '../../clients/registry/lookup.ts';
import type { ImageConfig } from '../../clients/registry/manifest.ts';
import type { SourceChange } from '../../model/api/release-status.ts';
import { splitReference, tryParseReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { Pass } from '../ports.ts';
import { runningVersion } from '../rules/earlier-versions.ts';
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

/** A tag that moves stands for the new image by now, so only a pin or the pods can say what the old one is. */
async function labelsOfReplaced(pass: Pass, move: Move): Promise<ImageConfig | undefined> {
  const { spec, from, version } = move;
  const { tag = 'latest', digest: pinned } = splitReference(from);
  const digest = pinned ?? runningVersion(pass.observation, [move])?.digest;
  if (!digest && tag === version.tag) return undefined;
  return labelsOf(pass.lookup(isOnItsRegistry(spec, from) ? spec : {}), from, digest);
}

/** The commits that the old and the new images were built from, where their labels say. */
export async function findSourceChanges(pass: Pass, moves: readonly Move[]): Promise<SourceChange[] | undefined> {
  const changing = uniqueBy(
    moves.filter(({ from, to }) => from !== to),
    ({ spec }) => spec.name,
  );
  const changes = changing.map(async (move): Promise<SourceChange[]> => {
    const { spec, to, version } = move;
    const [before, after] = await Promise.all([
      ifAvailable(labelsOfReplaced(pass, move)),
      ifAvailable(labelsOf(pass.lookup(spec), to, version.digest)),
    ]);
    if (!after?.revision) return [];
    const isSameSource = !before?.source || before.source === after.source;
    return [
      {
        name: spec.name,
        repository: after.source,
        from: isSameSource ? before?.revision : undefined,
        to: after.revision,
      },
    ];
  });
  return ifAny((await Promise.all(changes)).flat());
}
