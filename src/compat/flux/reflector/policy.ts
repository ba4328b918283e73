import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../../base/collections.ts';
import { second } from '../../../base/duration.ts';
import { fingerprint, sameJson } from '../../../base/json.ts';
import type { Problem } from '../../../base/problem.ts';
import type { Poll } from '../../../clients/registry/lookup.ts';
import { conditionOf, isTrue, keyOf } from '../../../model/api/objects.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import { splitReference } from '../../../model/image/reference.ts';
import type { Requeue } from '../../../runtime/queue.ts';
import { parseSpec } from '../../foreign-spec.ts';
import type { ImageContext } from '../context.ts';
import { withFluxFixes } from '../fixes.ts';
import { type ImagePolicy, type ImageRepository, policySpecSchema } from '../kinds.ts';
import { type ImageRef, referenceOf } from '../markers.ts';
import { type Ranking, rankingFor } from '../ranking.ts';
import { failed, failingAs, failureOf, isRequested, type Report, saveReport } from '../status.ts';
import { repositoryFor } from './access.ts';
import { askRegistry, repositoryOf } from './registry.ts';
import { intervalMs, retryMs, type Scan, type Scans } from './repository.ts';
import { forEachTag } from './tags.ts';

/** The CRD of Flux 2.5 and before keeps only `latestImage`. */
export function latestRefOf({ status }: ImagePolicy): ImageRef | undefined {
  const { name, tag } = splitReference(status?.latestImage ?? '');
  return status?.latestRef ?? (tag ? { name, tag } : undefined);
}

/** Each scan wakes the policies, and most find the same tags. */
const rankings = new WeakMap<string[], LRUCache<string, Promise<Ranking>>>();

async function rank({ spec: { policy, filterTags } }: ImagePolicy, { tags }: Scan): Promise<string> {
  const known = getOrCreate(rankings, tags, () => new LRUCache<string, Promise<Ranking>>({ max: 200 }));
  const ranking = getOrCreate(known, fingerprint([policy, filterTags], 32), async () => {
    const fresh = rankingFor({ policy, filterTags });
    await forEachTag(tags, fresh.offer);
    return fresh;
  });
  return (await ranking).choice();
}

function notScanned(repository: ImageRepository): Problem {
  const { metadata, spec, status } = repository;
  const ready = conditionOf(status?.conditions, 'Ready');
  const state = spec.suspend
    ? 'is suspended, and has not been scanned since Landfall started'
    : ready?.status === 'False'
      ? 'cannot be scanned'
      : 'has not been scanned yet';
  const fix = kubectl.describe(metadata.namespace, 'imagerepository', metadata.name);
  return { reason: 'NotSynced', cause: `ImageRepository ${keyOf(metadata)} ${state}.`, fix };
}

interface Choice {
  ref: ImageRef;
  /** When the digest is due to be looked up again. */
  staleAt?: number;
}

async function withDigest(
  context: ImageContext,
  policy: ImagePolicy,
  repository: ImageRepository,
  tag: string,
): Promise<Choice> {
  const { digestReflectionPolicy: reflection = 'Never', interval } = policy.spec;
  const [ref, last] = [{ name: repository.spec.image, tag }, latestRefOf(policy)];
  if (reflection === 'Never') return { ref };
  if (reflection === 'IfNotPresent' && last?.digest && last.name === ref.name && last.tag === tag) return { ref: last };
  const everyMs = reflection === 'Always' && interval ? intervalMs(interval) : undefined;
  const maxAgeMs = everyMs && !isRequested(policy) ? everyMs : second / 10;
  let staleAt = 0;
  const onPoll = (_repository: unknown, poll: Poll): void => {
    staleAt = poll.staleAt;
  };
  const digest = await askRegistry(context, repository, { maxAgeMs, onPoll }, (lookup) =>
    withFluxFixes(lookup.digestOf(repositoryOf(repository), tag)),
  );
  return { ref: { ...ref, digest }, staleAt: everyMs && staleAt + everyMs - maxAgeMs };
}

/** Nothing where the last choice stands, as the tags that it was made from have not been listed again yet. */
async function choose(context: ImageContext, scans: Scans, policy: ImagePolicy): Promise<Choice | undefined> {
  const { metadata, spec, status } = policy;
  await failingAs('InvalidPolicy', () => rankingFor(parseSpec(policySpecSchema, spec, 'It cannot be used')), true);
  if (spec.digestReflectionPolicy === 'Always' && !spec.interval) {
    const cause = 'spec.digestReflectionPolicy is Always, and spec.interval is not set.';
    throw failed('IntervalNotConfigured', { reason: 'InvalidSetting', cause, fix: 'Set it, such as to 10m.' }, true);
  }
  const repository = await repositoryFor(context, policy);
  await failingAs('ImageURLInvalid', () => repositoryOf(repository), true);
  const scan = scans.of(repository, context.cluster.listener);
  if (scan) return withDigest(context, policy, repository, await rank(policy, scan));
  const stands = isTrue(status?.conditions, 'Ready') && status?.observedGeneration === metadata.generation;
  const isDue = !repository.spec.suspend && conditionOf(repository.status?.conditions, 'Ready')?.status !== 'False';
  // The first scan is a moment away, and a failure meanwhile would be a false alarm.
  if (isDue || (stands && !isRequested(policy))) return undefined;
  throw failed('DependencyNotReady', notScanned(repository));
}

function reportOf(policy: ImagePolicy, latestRef: ImageRef, isBeta: boolean): Report<ImagePolicy> {
  const last = latestRefOf(policy);
  const previous = sameJson(last, latestRef) ? policy.status?.observedPreviousRef : last;
  const { name, tag, digest } = latestRef;
  const forOlderClients = (ref?: ImageRef): string | undefined =>
    isBeta && ref ? `${ref.name}:${ref.tag}` : undefined;
  const details = [digest && `with digest ${digest}`, previous && `(previously ${referenceOf(previous)})`];
  return {
    outcome: [`Latest image tag for ${name} resolved to ${tag}`, ...details].filter(Boolean).join(' '),
    fields: {
      latestRef,
      observedPreviousRef: previous,
      latestImage: forOlderClients(latestRef),
      observedPreviousImage: forOlderClients(previous),
    },
  };
}

function ignoredSettings({ spec }: ImagePolicy): Problem[] {
  if (!spec.interval || spec.digestReflectionPolicy === 'Always') return [];
  const cause = 'spec.interval has no effect unless spec.digestReflectionPolicy is Always.';
  return [{ reason: 'SettingIgnored', cause, fix: "Remove it. Tags are listed at the ImageRepository's interval." }];
}

export async function reconcilePolicy(context: ImageContext, scans: Scans, policy: ImagePolicy): Promise<Requeue> {
  const { runtime, kinds } = context;
  if (policy.spec.suspend) return undefined;
  const found = await choose(context, scans, policy).catch((error: unknown) => failureOf(runtime, error));
  if (!found) return undefined;
  const isBeta = kinds.policies.apiVersion.endsWith('v1beta2');
  const report = 'ref' in found ? reportOf(policy, found.ref, isBeta) : { outcome: found };
  await saveReport(context, kinds.policies, policy, { ...report, warnings: ignoredSettings(policy) });
  return 'ref' in found ? found.staleAt : found.isStalled ? undefined : Date.now() + retryMs;
}
