import { unique } from '../base/collections.ts';
import { ifAvailable, orRefusal, Refusal, refusedWith } from '../base/problem.ts';
import type { Lookup } from '../clients/registry/lookup.ts';
import { slotInPod } from '../model/diagnose/workload.ts';
import type { Reference } from '../model/image/reference.ts';
import { splitReference } from '../model/image/reference.ts';
import { type ContainerAt, whatRuns } from '../observe/evidence.ts';

/** Names what some containers run by a digest that can be pulled. A runtime may report an index, a manifest or a config. */

/** A repository that may hold the content, with the tag that the containers were given. */
export interface ImageHome {
  lookup: Lookup;
  reference: Reference;
}

/** Without a digest, `reported` holds what the runtimes say: several for mixed content, and else what no registry knows. */
export type RunningDigest = { digest: string } | { digest?: undefined; reported: string[] };

async function runEverywhere(
  { lookup, reference }: ImageHome,
  digest: string,
  containers: readonly ContainerAt[],
): Promise<boolean> {
  for (const container of containers)
    if ((await whatRuns(lookup, { repository: reference, digest }, container)).match !== 'same') return false;
  return true;
}

/** The digests that a repository has for the reported ones, best first: an index has a build for each platform. */
async function* candidatesIn({ lookup, reference }: ImageHome, reported: readonly string[]): AsyncGenerator<string> {
  const manifests: string[] = [];
  for (const digest of reported) {
    const manifest = await ifAvailable(lookup.manifestOf(reference, digest));
    if (manifest?.kind === 'index') yield digest;
    else if (manifest) manifests.push(digest);
  }
  // It counts only where the pods turn out to run it, as the tag may have moved on.
  const tagged = reference.tag && (await ifAvailable(lookup.digestOf(reference, reference.tag)));
  if (tagged) yield tagged;
  yield* manifests;
}

/** `own` is the repository that the containers name, and `other` one that is asked where that has no answer. */
export async function runningDigest(
  containers: readonly ContainerAt[],
  own: ImageHome,
  other: ImageHome,
): Promise<RunningDigest> {
  const pins = containers.flatMap(({ pod, slot }) => splitReference(slotInPod(pod, slot)?.image ?? '').digest ?? []);
  for (const digest of unique(pins)) if (await runEverywhere(own, digest, containers)) return { digest };
  const ids = await Promise.all(containers.map(async (one) => (await whatRuns(own.lookup, undefined, one)).id));
  const reported = unique(ids.flatMap((id) => id?.digest ?? []));
  for (const home of [own, other]) {
    for await (const digest of candidatesIn(home, reported))
      if (await runEverywhere(home, digest, containers)) return { digest };
  }
  // Only the nodes may hold the login. A digest that they report with a repository is a manifest's.
  const [digest, another] = reported;
  if (!digest || another || !ids.every((id) => id?.repository)) return { reported };
  const answer = await orRefusal(own.lookup.confirm(own.reference, digest));
  return answer instanceof Refusal && !refusedWith(answer, 'DigestNotFound', 'NotAManifest')
    ? { digest }
    : { reported };
}
