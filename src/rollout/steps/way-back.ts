import { groupBy, unique } from '../../base/collections.ts';
import { ifAvailable, orRefusal, refusedWith } from '../../base/problem.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import { joinReference, sameName, splitReference, tryParseReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { Plan } from '../../ports/writer.ts';
import type { Pass } from '../ports.ts';
import { hasPods, runningVersion } from '../rules/earlier-versions.ts';
import { entryForWayBack, valuesInFiles } from '../rules/repository-moves.ts';
import { changeOf } from '../sources.ts';

/** What the pods run is the way back. Admission may have renamed it to a mirror, or put a digest in place of its tag. */

interface Question {
  running: ImageVersion;
  /** What the files hold in its places. */
  values: string[];
  lookup(image: string): ReturnType<Pass['lookup']>;
}

/** The files' repository, unless it lacks the digest, as that of a hotfix from elsewhere. */
async function repositoryInFiles({ running, values, lookup }: Question): Promise<string | undefined> {
  if (values.some((value) => sameName(value, running.image))) return undefined;
  for (const name of unique(values.map((value) => splitReference(value).name))) {
    const reference = tryParseReference(joinReference({ name, digest: running.digest }));
    if (!reference) continue;
    // With no clear answer it may well hold it, and to commit a mirror's name would be the worse mistake.
    const answer = await orRefusal(lookup(name).confirmReference(reference));
    if (!refusedWith(answer, 'DigestNotFound', 'TagNotFound')) return name;
  }
  return undefined;
}

/** The files' tag, if it stands for the digest. */
async function tagInFiles({ running, values, lookup }: Question): Promise<string | undefined> {
  for (const value of unique(values)) {
    const reference = tryParseReference(value);
    if (!reference?.tag) continue;
    const digest = reference.digest ?? (await orRefusal(lookup(value).resolve(reference)));
    if (digest === running.digest) return reference.tag;
  }
  return undefined;
}

/** A group goes back as a whole, so an image that no pod runs goes back to what its members state. */
async function versionOfIdleMembers(pass: Pass, moves: readonly Move[]): Promise<ImageVersion | undefined> {
  const [first] = moves;
  const isIdle = moves.every(
    ({ source, from }) => source.member && from === first?.from && !hasPods(source, pass.observation),
  );
  const reference = first && isIdle && !pass.imageStatus(first.spec.name).written && tryParseReference(first.from);
  if (!reference) return undefined;
  const lookup = pass.lookup(entryForWayBack(first.spec, first.from, first.to));
  const digest = reference.digest ?? (await ifAvailable(lookup.resolve(reference)));
  const { name, tag } = splitReference(first.from);
  return digest ? { image: joinReference({ name, tag, digest }), tag, digest } : undefined;
}

/** For each image that has one, the version to go back to, as the files would spell it. */
export async function findWaysBack(pass: Pass, moves: readonly Move[], plan: Plan): Promise<Map<string, ImageVersion>> {
  const versions = new Map<string, ImageVersion>();
  for (const [imageName, own] of groupBy(moves, ({ spec }) => spec.name)) {
    const running = runningVersion(pass.observation, own) ?? (await versionOfIdleMembers(pass, own));
    if (!running) continue;
    const [{ spec, to }] = own;
    const values = own.flatMap((move) => valuesInFiles(plan, changeOf(move)));
    const question: Question = { running, values, lookup: (image) => pass.lookup(entryForWayBack(spec, image, to)) };
    const name = (await repositoryInFiles(question)) ?? splitReference(running.image).name;
    const tag = running.tag ?? (await tagInFiles(question));
    versions.set(imageName, { ...running, tag, image: joinReference({ name, tag, digest: running.digest }) });
  }
  return versions;
}
