import { sameJson, valueAt } from '../../src/base/json.ts';
import type { ApiRequest } from '../../src/clients/kube/api.ts';
import { apiError, unreachable } from '../../src/clients/kube/errors.ts';
import type { Container, KubeObject, Pod } from '../../src/model/api/objects.ts';
import type { ImageRollout } from '../../src/model/api/rollout.ts';
import { type RolloutStatus, rolloutStatusSchema } from '../../src/model/api/rollout-status.ts';
import { parseSelector, selects } from '../../src/model/api/selector.ts';
import type { Effect } from '../history/history.ts';
import type { Cluster } from '../world/cluster.ts';
import type { Change } from '../world/store.ts';
import type { Effects } from './effects.ts';

const targetPlurals = ['deployments', 'statefulsets', 'daemonsets', 'cronjobs'];
const kindsOf = (plural: string): string => (targetPlurals.includes(plural) ? 'workloads' : plural);

function nameIn({ path, resource }: ApiRequest): string | undefined {
  const parts = path.split('/');
  return parts[parts.lastIndexOf(resource?.plural ?? '') + 1];
}

function filterOf({ query: { labelSelector, fieldSelector } = {} }: ApiRequest): (object: KubeObject) => boolean {
  const selector = labelSelector ? parseSelector(labelSelector) : undefined;
  const name = fieldSelector && /^metadata\.name=(.*)/.exec(fieldSelector)?.[1];
  return ({ metadata }) => (!name || metadata.name === name) && selects(selector, metadata.labels);
}

function effectOf({ method, resource, subresource, path, body }: ApiRequest): Effect | undefined {
  if (method === 'GET') return resource && 'read';
  if (subresource === 'status') return 'status';
  if (method === 'POST' && resource?.plural === 'pods') return 'pull';
  const isStepJob = resource?.plural === 'jobs' && !JSON.stringify([path, body]).includes('landfall-pull');
  if (isStepJob && method !== 'DELETE') return method === 'POST' ? 'makeJob' : 'patchJob';
  return targetPlurals.includes(resource?.plural ?? '') ? 'write' : undefined;
}

/** Answers the requests of the real `KubeApi` from a cluster of the world. */
export class ApiServer {
  /** Statuses that a process has had as answers. Its cache has them, so their echo in a watch would only cost time. */
  readonly #answeredIn = new WeakMap<KubeObject, number>();

  constructor(
    private readonly cluster: Cluster,
    private readonly effects: Effects,
    readonly address = cluster.server,
  ) {}

  async send(request: ApiRequest): Promise<unknown> {
    const { method, verb, resource } = request;
    const isHome = this.cluster === this.effects.world.home;
    if (method !== 'GET')
      this.effects.witness.sends(`${verb} ${resource?.plural}${isHome ? '' : ' in another cluster'}`);
    const answer = await this.effects.perform(
      effectOf(request),
      () => (method === 'GET' ? this.#read(request) : this.#write(request)),
      () => unreachable(this.cluster.server, 'the connection was reset'),
    );
    if (request.subresource === 'status') this.#answeredIn.set(answer as KubeObject, this.cluster.clock.life);
    return answer;
  }

  log(request: ApiRequest): Promise<Buffer[]> {
    return this.send(request).then(() => [Buffer.from('connecting\nno such table\n')]);
  }

  /** The lines of a watch. It lasts until it is aborted, and holds its events back while its kind is stale. */
  async *watch(request: ApiRequest): AsyncGenerator<string> {
    const { store, clock } = this.cluster;
    const [{ life }, plural, matches] = [clock, request.resource?.plural ?? '', filterOf(request)];
    const {
      setup: { watchEveryMs },
      troubles,
    } = this.effects.world;
    /** By uid. Landfall looks only between batches, so each object's last change is all that it could see. */
    const batch = new Map<string | undefined, Change>();
    let wake: (() => void) | undefined;
    const deliver = (): void => {
      if (troubles.has(`stale ${kindsOf(plural)}`) || troubles.has(this.address)) clock.inProcess(500, deliver);
      else wake?.();
    };
    const watcher = (change: Change): void => {
      if (clock.life !== life || request.signal?.aborted) store.watchers.delete(watcher);
      else if (change.plural === plural && matches(change.object)) {
        if (batch.size === 0) clock.inProcess(watchEveryMs - (clock.now % watchEveryMs), deliver);
        batch.delete(change.object.metadata.uid);
        batch.set(change.object.metadata.uid, change);
      }
    };
    store.changes.slice(Number(request.query?.resourceVersion)).forEach(watcher);
    store.watchers.add(watcher);
    for (;;) {
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
      if (request.signal?.aborted) return;
      const news = [...batch.values()].filter(({ object }) => this.#answeredIn.get(object) !== life);
      batch.clear();
      yield news.map((change) => `${JSON.stringify(change)}\n`).join('');
    }
  }

  #read(request: ApiRequest): unknown {
    const { store } = this.cluster;
    const plural = request.resource?.plural;
    if (this.effects.world.troubles.has(this.address)) throw unreachable(this.address, 'the connection was refused');
    const hasRollouts = request.path === '/apis/argoproj.io/v1alpha1' && store.list('rollouts').length > 0;
    if (hasRollouts) return { resources: [{ name: 'rollouts', kind: 'Rollout', namespaced: true }] };
    if (!plural) throw apiError(404, 'the server could not find the requested resource', request);
    for (const status of [403, 500]) {
      if (this.effects.world.troubles.has(`refuse ${kindsOf(plural)} ${status}`))
        throw apiError(
          status,
          status === 403 ? `User "landfall" cannot ${request.verb} resource "${plural}"` : 'etcd is unavailable',
          request,
        );
    }
    if (request.verb === 'list')
      return {
        items: store.list(plural).filter(filterOf(request)),
        metadata: { resourceVersion: String(store.changes.length) },
      };
    return this.#existing(request);
  }

  #existing<T extends KubeObject>(request: ApiRequest): T {
    const [plural, name] = [request.resource?.plural ?? '', nameIn(request) ?? ''];
    const object = this.cluster.store.get<T>(plural, name);
    if (!object) throw apiError(404, `${plural} "${name}" not found`, request);
    const version = valueAt(request.body, ['metadata', 'resourceVersion']);
    if (version && version !== object.metadata.resourceVersion)
      throw apiError(409, 'the object has been modified', request);
    return object;
  }

  #write(request: ApiRequest): unknown {
    const { cluster } = this;
    const [{ method }, plural] = [request, request.resource?.plural ?? ''];
    if (plural === 'events') return request.body;
    const job = plural === 'jobs' && this.effects.world.writeJob?.(request, nameIn(request) ?? '');
    if (job) return job;
    if (method === 'DELETE') return cluster.deleteWithPods(plural, this.#existing(request).metadata.name);
    if (plural === 'imagerollouts') return this.#updateStatus(request);
    if (targetPlurals.includes(plural)) return this.#patchWorkload(request);
    if (plural === 'pods') return cluster.runPullPod(request.body as Pod);
    if (plural === 'jobs')
      return cluster.keepAnchor(method === 'POST' ? (request.body as KubeObject) : this.#existing(request));
    throw new Error(`The model API server has no ${request.verb} for ${plural}.`);
  }

  #updateStatus(request: ApiRequest): ImageRollout {
    const { world, witness } = this.effects;
    const rollout = this.#existing<ImageRollout>(request);
    const app = world.subject(rollout.metadata.name);
    const known: Record<string, unknown> = rollout.status ?? {};
    const fields = Object.entries((request.body as ImageRollout).status ?? {}).filter(
      ([, value]) => value !== undefined,
    );
    const changed = fields.filter(([name, value]) => !sameJson(value, known[name]));
    // Through JSON and the CRD's schema, which drops what it does not know. What is stored has been through both.
    const { data, error } = rolloutStatusSchema.safeParse(JSON.parse(JSON.stringify(Object.fromEntries(changed))));
    if (!data) {
      if (app) witness.malformed(app, error.message);
      throw apiError(422, error.message, request);
    }
    const kept = fields.flatMap((field) => (changed.includes(field) ? [] : [[field[0], known[field[0]]]]));
    const status: RolloutStatus = { ...Object.fromEntries(kept), ...data };
    const stored = this.cluster.store.put('imagerollouts', { ...rollout, status });
    if (app) witness.reported(app, status);
    return stored;
  }

  #patchWorkload(request: ApiRequest): KubeObject {
    const { world, witness } = this.effects;
    const object = this.#existing(request);
    const app = world.places.find(({ name }) => name === object.metadata.name);
    const isDryRun = Boolean(request.query?.dryRun);
    if (!app || app.troubles.has('admissionRefuses') || (app.troubles.has('admissionRefusesLate') && !isDryRun))
      throw apiError(403, 'admission webhook "images.test" denied the request', request);
    const template = [...(app.workload.setup.kind === 'CronJob' ? ['spec', 'jobTemplate'] : []), 'spec', 'template'];
    const containersOf = (whole: unknown): Container[] =>
      valueAt(whole, [...template, 'spec', 'containers']) as Container[];
    const images = Object.fromEntries(containersOf(request.body).map(({ name, image = '' }) => [name, image]));
    if (isDryRun) {
      const tried: KubeObject = JSON.parse(JSON.stringify(object));
      for (const container of containersOf(tried)) container.image = images[container.name] ?? container.image;
      return tried;
    }
    witness.writes(app, images);
    app.displaced = undefined;
    app.setSource(images);
    return app.workload.object;
  }
}
