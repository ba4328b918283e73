import { parseDuration, second } from '../../../base/duration.ts';
import { sameJson } from '../../../base/json.ts';
import type { Listener, Signals } from '../../../base/signals.ts';
import type { Poll } from '../../../clients/registry/lookup.ts';
import type { Requeue } from '../../../runtime/queue.ts';
import { parseSpec } from '../../foreign-spec.ts';
import type { ImageContext } from '../context.ts';
import { withFluxFixes } from '../fixes.ts';
import { type ImageRepository, repositorySpecSchema } from '../kinds.ts';
import { compileExclusions, defaultExclusions } from '../ranking.ts';
import { failingAs, failureOf, isRequested, type Report, saveReport, statusTime } from '../status.ts';
import { askRegistry, ignoredSettings, repositoryOf } from './registry.ts';
import { canonicalName, checksumOf, forEachTag } from './tags.ts';

/** What an ImageRepository last found. */
export interface Scan {
  image: string;
  exclusions: string[];
  /** The catalog's own array, which stays the same for as long as the listing does. */
  listing: readonly string[];
  /** Those that are not excluded, the greatest first. */
  tags: string[];
  revision: string;
  at: number;
  /** When the catalog's answer goes stale. Another answer has another time. */
  staleAt: number;
}

/** Policies choose from these. They are not stored: a new process lists the tags again. */
export class Scans {
  readonly #byUid = new Map<string | undefined, Scan>();

  constructor(private readonly signals: Signals) {}

  /** The listener is woken when the tags change. */
  of({ metadata, spec }: ImageRepository, listener?: Listener): Scan | undefined {
    listener?.follow(`scan of ${metadata.uid}`);
    const scan = this.#byUid.get(metadata.uid);
    return scan?.image === spec.image ? scan : undefined;
  }

  keep({ metadata: { uid } }: ImageRepository, scan: Scan): void {
    const isNews = this.#byUid.get(uid)?.tags !== scan.tags;
    this.#byUid.set(uid, scan);
    if (isNews) this.signals.publish(`scan of ${uid}`);
  }

  forget({ metadata }: ImageRepository): void {
    this.#byUid.delete(metadata.uid);
  }
}

/** Secrets are not watched. A refusal that still stands comes from the catalog, and costs no request. */
export const retryMs = 10 * second;

export const intervalMs = (interval: string): number => Math.max(second, parseDuration(interval));

async function scan(context: ImageContext, object: ImageRepository, last: Scan | undefined): Promise<Scan> {
  const { image, interval, exclusionList } = await failingAs(
    'InvalidSpec',
    () => parseSpec(repositorySpecSchema, object.spec, 'It cannot be used'),
    true,
  );
  const repository = await failingAs('ImageURLInvalid', () => repositoryOf(object), true);
  const isKept = await failingAs('ReadOperationFailed', () => compileExclusions(exclusionList), true);
  // A Receiver's request tells of a push, so whoever else follows this repository looks again too.
  if (isRequested(object)) context.runtime.services.catalog.markChanged(repository);
  let staleAt = 0;
  const onPoll = (_repository: unknown, poll: Poll): void => {
    staleAt = poll.staleAt;
  };
  const listing = await failingAs('ReadOperationFailed', () =>
    askRegistry(context, object, { maxAgeMs: intervalMs(interval), onPoll }, (lookup) =>
      withFluxFixes(lookup.tagsOf(repository)),
    ),
  );
  const exclusions = exclusionList?.length ? exclusionList : defaultExclusions;
  const times = { staleAt, at: last?.staleAt === staleAt ? last.at : Date.now() };
  if (last?.listing === listing && sameJson(last.exclusions, exclusions)) return { ...last, ...times };
  const tags: string[] = [];
  await forEachTag(listing, (tag) => isKept(tag) && tags.push(tag));
  tags.sort().reverse();
  return { image, exclusions, listing, tags, revision: checksumOf(tags), ...times };
}

function reportOf(object: ImageRepository, { tags, revision, at, exclusions }: Scan): Report<ImageRepository> {
  const latestTags = tags.length > 0 ? tags.slice(0, 10) : undefined;
  return {
    outcome: `successful scan: found ${tags.length} tags with checksum ${revision}`,
    fields: {
      canonicalImageName: canonicalName(repositoryOf(object)),
      observedExclusionList: exclusions,
      lastScanResult: { revision, tagCount: tags.length, scanTime: statusTime(at), latestTags },
    },
  };
}

export async function reconcileRepository(
  context: ImageContext,
  scans: Scans,
  object: ImageRepository,
): Promise<Requeue> {
  const { runtime, kinds } = context;
  if (object.spec.suspend) return undefined;
  const found = await scan(context, object, scans.of(object)).catch((error: unknown) => failureOf(runtime, error));
  if ('tags' in found) scans.keep(object, found);
  const report = 'tags' in found ? reportOf(object, found) : { outcome: found };
  await saveReport(context, kinds.repositories, object, { ...report, warnings: ignoredSettings(object) });
  return 'tags' in found ? found.staleAt : found.isStalled ? undefined : Date.now() + retryMs;
}
