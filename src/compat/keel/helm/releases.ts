import { withinBudget } from '../../../base/budget.ts';
import { getOrCreate, unique } from '../../../base/collections.ts';
import { second } from '../../../base/duration.ts';
import { textAt } from '../../../base/json.ts';
import { messageOf, type Problem, problemOf, Refusal } from '../../../base/problem.ts';
import { asTenant } from '../../../base/tenant.ts';
import { listed } from '../../../base/text.ts';
import { fieldManager } from '../../../clients/kube/api.ts';
import { secrets } from '../../../clients/kube/builtin.ts';
import { hasStatus, isPassingFault } from '../../../clients/kube/errors.ts';
import { Informer } from '../../../clients/kube/informer.ts';
import { whole } from '../../../clients/kube/resource.ts';
import { type KubeObject, keyOf, type Secret } from '../../../model/api/objects.ts';
import { parseObjects } from '../../../render/images.ts';
import { Queue } from '../../../runtime/queue.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import type { LiveContainer, Workloads } from '../controller/workloads.ts';
import { isWrittenByLandfall } from '../workload.ts';
import { readBlock } from './block.ts';
import { type HelmRecord, type KeelRelease, type ReleaseImage, readRelease, type Update, valuesOf } from './release.ts';
import { addRevision, liveRevisions, revisions, statusOf, unpack, versionOf } from './storage.ts';

export interface KnownRelease extends KeelRelease {
  /** Why its values do not have the images that run. */
  unrecorded?: Problem;
  /** When only some of an image's workloads were first seen to have a write. */
  partlyWrittenSince?: number;
}

export interface ReleaseListener {
  changed(release: KeelRelease): void;
  /** For what concerns no workload. */
  report(revision: KubeObject, problems: Problem[]): void;
}

/** Each workload has a rollout of its own, so in every update one is written a moment before another. */
const partialWriteGraceMs = 20 * second;

const releaseKey = ({ metadata }: KubeObject): string => keyOf({ ...metadata, name: metadata.labels?.name ?? '' });

function notRecorded({ name }: KeelRelease, why: string): Problem {
  const cause = `The values of Helm release ${name} lack the image that runs, so its next upgrade will undo the write. ${why}`;
  return { reason: 'WriteWouldBeReverted', cause, fix: 'Set the tag in that upgrade, or wait for the cause to pass.' };
}

/** The Helm releases that have a `keel:` block. It keeps their values in step with what Landfall writes. */
export class Releases {
  /** By release, the Secrets of the revisions that are not superseded. */
  readonly #revisions = new Map<string, Map<string, KubeObject>>();
  /** By release, what was read from which Secret. */
  readonly #read = new Map<string, { uid?: string; release?: KnownRelease }>();
  readonly #queue: Queue;

  constructor(
    private readonly runtime: Runtime,
    private readonly workloads: Workloads,
    private readonly listener: ReleaseListener,
  ) {
    this.#queue = new Queue(
      (key) => asTenant(key.split('/')[0] ?? '', () => this.#reconcile(key)),
      (key, error) => runtime.services.log.warn({ release: key, error: messageOf(error) }, 'release not in step'),
    );
  }

  /** Resolves once each release has been read. */
  async start(): Promise<void> {
    const { api, namespace, services } = this.runtime;
    const informer = new Informer(api, revisions, { namespace, ...liveRevisions }, { log: services.log });
    this.runtime.queues.set('helm-revisions', this.#queue);
    this.runtime.onStop(() => informer.stop());
    await informer.ready;
    informer.follow((_before, after, revision) => {
      const key = releaseKey(revision);
      const known = getOrCreate(this.#revisions, key, () => new Map<string, KubeObject>());
      if (after) known.set(revision.metadata.name, after);
      else known.delete(revision.metadata.name);
      if (known.size === 0) this.#revisions.delete(key);
      this.#queue.add(key);
    });
    await this.#queue.idle();
  }

  /** `key` is the namespace of its record, and its name. */
  get(key: string): KnownRelease | undefined {
    return this.#read.get(key)?.release;
  }

  /** It exists, and could not be read yet. What was generated from it must then be left as it is. */
  isUnread(key: string): boolean {
    return this.#revisions.has(key) && !this.#read.has(key);
  }

  /** Helm is at work on it. */
  isBusy(key: string): boolean {
    const [latest] = this.#newestFirst(key);
    return latest !== undefined && /^(pending|uninstalling)/.test(statusOf(latest));
  }

  workloadChanged(key: string): void {
    if (this.get(key)) this.#queue.add(key);
  }

  #newestFirst(key: string): KubeObject[] {
    return [...(this.#revisions.get(key)?.values() ?? [])].sort((a, b) => versionOf(b) - versionOf(a));
  }

  async #reconcile(key: string): Promise<number | undefined> {
    const all = this.#newestFirst(key);
    const [latest] = all;
    // It is the one whose values `--reuse-values` takes.
    const current = all.find((revision) => statusOf(revision) === 'deployed') ?? latest;
    const before = this.get(key);
    if (!current) this.#read.delete(key);
    else if (this.#read.get(key)?.uid !== current.metadata.uid)
      this.#read.set(key, { uid: current.metadata.uid, release: await this.#readRevision(current) });
    const release = this.get(key);
    try {
      if (!release || release.helmRelease || !current || !latest || this.isBusy(key)) return undefined;
      return await this.#record(release, current, versionOf(latest) + 1);
    } finally {
      for (const one of unique([before, release])) if (one) this.listener.changed(one);
    }
  }

  async #open({ metadata }: KubeObject): Promise<{ secret: Secret; record: HelmRecord } | undefined> {
    const secret = await this.runtime.api.get(secrets, metadata);
    const record = secret && (await withinBudget(() => unpack(secret)));
    return secret && record && { secret, record };
  }

  async #readRevision(revision: KubeObject): Promise<KeelRelease | undefined> {
    try {
      const { record } = (await this.#open(revision)) ?? {};
      const release = await withinBudget(async () => {
        const block = record && readBlock(valuesOf(record));
        return block && readRelease(record, block, await parseObjects(textAt(record, 'manifest') ?? '', 'helm'));
      });
      // A Secret speaks for its own namespace. Only a HelmRelease's status can vouch for another.
      if (!release || !(release.helmRelease || release.namespace === revision.metadata.namespace)) return undefined;
      const { settings, images, notes } = release;
      if (images.length === 0) this.listener.report(revision, settings instanceof Refusal ? [settings.problem] : notes);
      return release;
    } catch (error) {
      if (isPassingFault(error) || hasStatus(error, 403)) throw error;
      this.listener.report(revision, [problemOf(error)]);
      return undefined;
    }
  }

  /** The containers of an image that hold a write of Landfall's which the release lacks. */
  #ahead(release: KeelRelease, image: ReleaseImage): LiveContainer[] {
    return this.workloads
      .containersOf(release, image)
      .filter(({ object, slot }) => isWrittenByLandfall(object, slot))
      .filter(({ slot }) => !image.containers.some((container) => container.image === slot.image));
  }

  /** Gives when to look again, if nothing changes before. */
  async #record(release: KnownRelease, deployed: KubeObject, version: number): Promise<number | undefined> {
    const moved = release.images.filter((image) => this.#ahead(release, image).length > 0);
    const updates = moved.flatMap((image): Update[] => {
      const [running, other] = unique(this.workloads.containersOf(release, image).map(({ slot }) => slot.image));
      return running && !other ? [{ image, running }] : [];
    });
    if (moved.length === 0) {
      release.unrecorded = undefined;
      release.partlyWrittenSince = undefined;
      await this.#handBackImages(release);
    } else if (statusOf(deployed) !== 'deployed') {
      release.unrecorded = notRecorded(release, 'It has no deployed revision.');
    } else if (updates.length === 0) {
      return this.#warnOfPartialWrite(release, moved);
    } else {
      await this.#storeRevision(release, deployed, updates, version);
    }
    return undefined;
  }

  async #storeRevision(release: KnownRelease, deployed: KubeObject, updates: Update[], version: number): Promise<void> {
    try {
      const opened = await this.#open(deployed);
      if (opened) await addRevision(this.runtime.api, opened, updates, version);
    } catch (error) {
      if (!hasStatus(error, 404, 409)) release.unrecorded = notRecorded(release, problemOf(error).cause);
      throw error;
    }
  }

  /** One value cannot record a write that only some of its workloads have. Gives when it will warn, if not yet. */
  #warnOfPartialWrite(release: KnownRelease, images: readonly ReleaseImage[]): number | undefined {
    release.partlyWrittenSince ??= Date.now();
    const warnAt = release.partlyWrittenSince + partialWriteGraceMs;
    if (Date.now() < warnAt) return warnAt;
    const held = images
      .flatMap((image) => this.workloads.containersOf(release, image))
      .map(({ kind, object, slot }) => `${kind.resource.kind} ${object.metadata.name} has ${slot.image}`);
    release.unrecorded = notRecorded(release, `Its workloads differ: ${listed(held, 5)}.`);
    return undefined;
  }

  /** Helm 4 applies on the server, and could not change an image for as long as Landfall is its manager. */
  async #handBackImages(release: KeelRelease): Promise<void> {
    const { api } = this.runtime;
    const containers = release.images.flatMap((image) => this.workloads.containersOf(release, image));
    const written = containers.filter(({ object, slot }) => isWrittenByLandfall(object, slot));
    for (const [object, { resource }] of new Map(written.map(({ object, kind }) => [object, kind]))) {
      const { metadata } = (await api.get(whole(resource), object.metadata)) ?? {};
      if (metadata?.generation !== object.metadata.generation) continue;
      const managedFields = metadata?.managedFields?.filter(({ manager }) => manager !== fieldManager);
      if (!managedFields?.some(({ manager, operation }) => manager === 'helm' && operation === 'Apply')) continue;
      const body = { metadata: { resourceVersion: metadata?.resourceVersion, managedFields } };
      await api.patch(resource, object.metadata, body, { type: 'merge' });
    }
  }
}
