import { unique } from '../../base/collections.ts';
import { hour, isoTime } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import type { Selection } from '../../model/api/selection.ts';
import { repositoryName } from '../../model/image/reference.ts';
import { flavourOf, flavourOfName } from '../../model/image/tag-shape.ts';
import { type Build, judgeMove } from '../../model/select/doubts.ts';
import { compileFilter } from '../../model/select/filter.ts';
import { ranksByVersion } from '../../model/select/rank.ts';
import { buildOf, unlessGone } from './build-dates.ts';
import type { Candidates, ChoiceRequest } from './candidates.ts';
import type { Lookup } from './lookup.ts';
import { ranked, shortlist } from './rankings.ts';

/** What runs may have no place in the order: `latest`, `main`, or a digest alone. Its content or its date stands in. */

const batchSize = 10;

export const allowDowngradeFix =
  'pass --allow-downgrade or set select.allowDowngrade. For Image Updater settings, annotate the Application with landfall.dev/allow-downgrade=true.';

/** The selection without its limits, as what runs may lie outside them. */
const unlimited = ({ allow, extract, flavour }: Selection): Selection => ({ allow, extract, flavour });

/** The versions that are likeliest to hold the running image: the candidates, the highest, then those of other flavours. */
async function* likelyVersions({ request, tags, list }: Candidates): AsyncGenerator<string[]> {
  const { running } = request;
  const selection = { ...unlimited(request.selection), flavour: undefined };
  yield (await shortlist(tags, { selection, running })).candidates;
  yield list.candidates;
  yield (await shortlist(tags, { selection: { ...selection, flavour: `*${flavourOfName(running ?? '')}` } }))
    .candidates;
}

/** The highest version that holds the running image. Each try costs one HEAD request an hour, and no pull. */
export async function versionByContent(lookup: Lookup, pool: Candidates): Promise<string | undefined> {
  const { repository, selection, runningDigest } = pool.request;
  if (runningDigest === undefined || !ranksByVersion(selection)) return undefined;
  for await (const tags of likelyVersions(pool)) {
    for (let at = 0; at < tags.length; at += batchSize) {
      const batch = tags.slice(at, at + batchSize);
      const digests = await Promise.all(batch.map((tag) => unlessGone(lookup.digestOf(repository, tag, hour))));
      if (digests.includes(runningDigest)) return batch[digests.indexOf(runningDigest)];
    }
  }
  return undefined;
}

function unreadable({ repository, running, runningDigest }: ChoiceRequest, doubt: string, fix: string): Problem {
  const name = repositoryName(repository);
  const what =
    running === undefined ? `${name}@${runningDigest} has no tag` : `${name}:${running} cannot be ranked by its name`;
  return { reason: 'RunningTagUnreadable', cause: `The running ${what}, and ${doubt}.`, fix };
}

export function nothingToBump(request: ChoiceRequest): Problem {
  const { repository, selection, running, runningDigest } = request;
  const fix =
    'Start from a tag that is a version, or give a range with --semver or select.semver in place of bump. With landfall.dev/follow, say digest to follow the tag itself.';
  const lack = `there is no version to take a ${selection.bump} step from`;
  if (running !== undefined || runningDigest !== undefined) return unreadable(request, lack, fix);
  return {
    reason: 'RunningTagUnreadable',
    cause: `${repositoryName(repository)} is given with no tag, so ${lack}.`,
    fix,
  };
}

/** The lowest version above `chosen`, which the selection must have left out. */
async function nextHigher({ request, tags }: Candidates, chosen: string): Promise<string | undefined> {
  if (!ranksByVersion(request.selection)) return undefined;
  return ranked('lowestAbove', tags, { selection: unlimited(request.selection), running: chosen });
}

/** A digest alone does not say which of them it is. */
function flavoursBeside({ request, tags }: Candidates, chosen: string): string[] {
  const { running, selection } = request;
  if (running !== undefined || selection.flavour !== undefined || selection.allow !== undefined) return [];
  return unique(tags.filter((tag) => tag.startsWith(`${chosen}-`)).map(flavourOf))
    .filter(Boolean)
    .sort();
}

function builtEarlier({ repository }: ChoiceRequest, running: Build, chosen: Build): Problem {
  const [from, to] = [running, chosen].map(({ builtAt = 0 }) => isoTime(builtAt));
  return {
    reason: 'WouldDowngrade',
    cause: `The best listed tag of ${repositoryName(repository)}, ${chosen.tag}, was built at ${to}, and the running ${running.tag} later, at ${from}.`,
    fix: `If going back is intended, ${allowDowngradeFix}`,
  };
}

/** A filter that leaves the running tag out of an order by the alphabet asks for another series of tags. */
function leavesItsSeries({ selection, running }: ChoiceRequest): boolean {
  return (
    selection.order === 'alphabetical' &&
    running !== undefined &&
    compileFilter(selection).objection(running) !== undefined
  );
}

/** Why the move to `chosen` would be a guess or a downgrade, if it would. */
export async function objectionToMove(lookup: Lookup, pool: Candidates, chosen: string): Promise<Problem | undefined> {
  const { request } = pool;
  const { repository, running, runningDigest, platforms } = request;
  if (chosen === running) return undefined;
  const source = { lookup, repository, platforms: await platforms() };
  const name = running ?? `${runningDigest}`;
  const higher = await nextHigher(pool, chosen);
  const [from, to, above] = await Promise.all([
    runningDigest === undefined ? { tag: name } : buildOf(source, name, runningDigest),
    pool.build(chosen),
    higher === undefined ? undefined : pool.build(higher),
  ]);
  const direction = judgeMove(from, to, above);
  if (direction === 'back') return builtEarlier(request, from, to);
  if (direction === 'unknown' && !leavesItsSeries(request)) {
    const doubt = `neither its content nor a build date shows that ${chosen} is newer`;
    return unreadable(request, doubt, `To move to ${chosen} all the same, ${allowDowngradeFix}`);
  }
  const [flavour] = flavoursBeside(pool, chosen);
  if (flavour === undefined) return undefined;
  const fix = `Name the flavour with --flavour or select.flavour: none for ${chosen}, or another, such as ${flavour}.`;
  return unreadable(request, 'its flavour is not known', fix);
}
