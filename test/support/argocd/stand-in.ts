import { setTimeout as sleep } from 'node:timers/promises';
import { getOrCreate, unique } from '../../../src/base/collections.ts';
import { isRecord, sameJson, stableJson, valueAt } from '../../../src/base/json.ts';
import { pathOf } from '../../../src/clients/kube/resource.ts';
import { generated, revertPatch } from './application-set.ts';
import { capabilityFlags, renderApplication } from './render.ts';

const refresh = 'argocd.argoproj.io/refresh';
const hydrate = 'argocd.argoproj.io/hydrate';
const tickMs = 300;
/** How often live objects are compared with an Application that has not changed. */
const driftMs = 1000;

/** Whether the live value has all that was declared. A list must match item for item. */
function holds(live, declared) {
  if (Array.isArray(declared))
    return (live?.length ?? 0) === declared.length && declared.every((item, at) => holds(live[at], item));
  if (isRecord(declared)) return Object.entries(declared).every(([key, item]) => holds(live?.[key], item));
  return (live || undefined) === (declared || undefined);
}

/** The object with the live values in the fields that the Application ignores. */
function respecting({ spec }, declared, live) {
  const object = structuredClone(declared);
  const rules = (spec.ignoreDifferences ?? []).filter(
    ({ kind, name }) => kind === object.kind && name === live?.metadata.name,
  );
  for (const path of rules.flatMap(({ jsonPointers }) => jsonPointers.map((pointer) => pointer.split('/').slice(1)))) {
    const parent = valueAt(object, path.slice(0, -1));
    if (parent) parent[path.at(-1)] = valueAt(live, path);
  }
  return object;
}

const syncedSource = ({ drySource, syncSource: { path, targetBranch } }) => ({
  ...{ repoURL: drySource.repoURL, path, targetRevision: targetBranch },
});
const sourcesOf = ({ spec: { source, sources, sourceHydrator } }) =>
  sources ? { sources } : { source: sourceHydrator ? syncedSource(sourceHydrator) : source };

/** No hydrated branch is pushed. The status is as if the manifests had come by one. */
function hydrated({ spec: { sourceHydrator } }, [drySHA]) {
  if (!sourceHydrator) return {};
  const done = { drySHA, hydratedSHA: drySHA, sourceHydrator };
  return {
    sourceType: 'Directory',
    sourceHydrator: { lastSuccessfulOperation: done, currentOperation: { ...done, phase: 'Hydrated' } },
  };
}
const revisionsOf = ({ spec }, revisions) => (spec.sources ? { revisions } : { revision: revisions[0] });

/**
 * Argo CD's application and ApplicationSet controllers, for one namespace. Every destination is this cluster. It reads
 * Git only when an Application changes or asks for a refresh, and it neither prunes nor runs hooks.
 */
export class StandIn {
  readonly #resources = new Map();
  readonly #memory = new Map();
  readonly #running;
  #capabilities;
  #stopped = false;

  constructor(readonly site) {
    this.#running = this.#run();
  }

  async stop() {
    this.#stopped = true;
    await this.#running;
    await Promise.all([...this.#memory.values()].map(({ work }) => work));
  }

  async #run() {
    // A conflict or a passing fault is mended by the next round.
    for (; !this.#stopped; await sleep(tickMs)) await this.#round().catch(() => undefined);
  }

  async #round() {
    const isIdle = ([, { work }]) => !work;
    const [known, idle] = [new Set(this.#memory.keys()), new Map([...this.#memory].filter(isIdle))];
    const [apps, sets] = await Promise.all(['Application', 'ApplicationSet'].map((kind) => this.#list(kind)));
    // What was listed while an Application was being worked on is stale.
    for (const app of apps.filter(({ metadata: { uid } }) => idle.has(uid) || !known.has(uid))) {
      const memory = getOrCreate(this.#memory, app.metadata.uid, () => ({ applied: new Map(), comparedAt: 0 }));
      memory.work = this.#reconcile(app, memory)
        .catch(() => undefined)
        .finally(() => delete memory.work);
    }
    for (const set of sets) {
      for (const wanted of generated({ ...set, apiVersion: 'argoproj.io/v1alpha1', kind: 'ApplicationSet' })) {
        const live = apps.find(({ metadata }) => metadata.name === wanted.metadata.name);
        const patch = live ? revertPatch(set, live, wanted) : wanted;
        if (patch) await this.#send(wanted, patch, live ? 'merge' : 'apply', 'argocd-applicationset-controller');
      }
    }
  }

  #resource({ apiVersion = 'argoproj.io/v1alpha1', kind = 'Application' }) {
    const name = `${apiVersion}/${kind}`;
    return getOrCreate(this.#resources, name, () => this.site.resource(name));
  }

  async #list(kind: string) {
    return (await this.site.api.list(await this.#resource({ kind }), { namespace: this.site.namespace })).items;
  }

  async #send(object, body, type: 'merge' | 'apply', fieldManager = 'argocd-application-controller') {
    const { name, namespace = this.site.namespace } = object.metadata;
    const resource = await this.#resource(object);
    return this.site.api.json({
      ...{ verb: 'patch', method: 'PATCH', resource, body, path: pathOf(resource, namespace, name) },
      query: { fieldManager, force: type === 'apply' ? 'true' : undefined },
      contentType: type === 'apply' ? 'application/apply-patch+yaml' : 'application/merge-patch+json',
    });
  }

  async #render(app) {
    const secrets = await this.site.list('Secret', 'argocd.argoproj.io/secret-type in (repository,repo-creds)');
    const logins = secrets.map(({ data }) => Object.fromEntries(Object.entries(data).map(([k, v]) => [k, atob(v)])));
    this.#capabilities ??= capabilityFlags(this.site.sandbox);
    const rendering = await renderApplication(app, this.site.folder, logins, await this.#capabilities);
    for (const { apiVersion, kind, metadata } of rendering.objects) {
      metadata.namespace ??= app.spec.destination.namespace;
      const id = `${app.metadata.name}:${apiVersion.replace(/\/?[^/]*$/, '')}/${kind}:${metadata.namespace}/${metadata.name}`;
      metadata.annotations = { ...metadata.annotations, 'argocd.argoproj.io/tracking-id': id };
    }
    return rendering;
  }

  async #compare(app, { rendering: { objects, revisions, types }, applied }) {
    const resources = await Promise.all(
      objects.map(async (object) => {
        const {
          apiVersion,
          kind,
          metadata: { name, namespace },
        } = object;
        const live = await this.#live(object);
        const isSynced =
          holds(live, respecting(app, object, live)) && applied.get(`${kind} ${name}`) === stableJson(object);
        const [version, group] = apiVersion.split('/').reverse();
        return { group, version, kind, namespace, name, status: isSynced ? 'Synced' : 'OutOfSync' };
      }),
    );
    const images = (await this.site.list('Pod'))
      .filter(({ metadata }) => resources.some(({ name }) => name === metadata.labels?.app))
      .flatMap(({ spec }) => spec.containers.map(({ image }) => image));
    const status = resources.every((resource) => resource.status === 'Synced') ? 'Synced' : 'OutOfSync';
    const comparedTo = { ...sourcesOf(app), destination: app.spec.destination };
    return {
      ...{ resources, controllerNamespace: this.site.namespace, summary: { images: unique(images).sort() } },
      ...(app.spec.sources ? { sourceTypes: types } : { sourceType: types[0] }),
      ...hydrated(app, revisions),
      sync: { status, comparedTo, ...revisionsOf(app, revisions) },
    };
  }

  async #live(object) {
    return this.site.api.get(await this.#resource(object), object.metadata);
  }

  async #sync(app, { rendering, applied }) {
    // A sync that someone asks for has its own options, and none of the Application's.
    const respects = (app.operation?.sync ?? app.spec.syncPolicy)?.syncOptions?.includes(
      'RespectIgnoreDifferences=true',
    );
    try {
      for (const object of rendering.objects) {
        const body = respects ? respecting(app, object, await this.#live(object)) : object;
        await this.#send(object, body, 'apply', 'argocd-controller');
        applied.set(`${object.kind} ${object.metadata.name}`, stableJson(object));
      }
      return { phase: 'Succeeded', message: 'successfully synced' };
    } catch (error) {
      return { phase: 'Failed', message: `one or more objects failed to apply, reason: ${error.message}` };
    }
  }

  /** Replaces the status whole, and fails if the Application has changed meanwhile. */
  async #save(app, status) {
    const { [refresh]: asked, [hydrate]: _hydrate, ...annotations } = app.metadata.annotations ?? {};
    if (!asked && !app.operation && sameJson(app.status, status)) return;
    const resource = await this.#resource(app);
    await this.site.api.json({
      ...{ verb: 'update', method: 'PUT', resource, path: pathOf(resource, this.site.namespace, app.metadata.name) },
      query: { fieldManager: 'argocd-application-controller' },
      body: {
        ...{ apiVersion: resource.apiVersion, kind: resource.kind, spec: app.spec, status },
        metadata: { ...app.metadata, annotations },
      },
    });
  }

  async #reconcile(app, memory) {
    const spec = stableJson(app.spec);
    const isDue = memory.spec !== spec || app.metadata.annotations?.[refresh] || app.operation;
    if (!isDue && Date.now() < memory.comparedAt + driftMs) return;
    const readsGit = !app.spec.sourceHydrator || memory.spec !== spec || app.metadata.annotations?.[hydrate];
    if (isDue && readsGit) Object.assign(memory, { spec, rendering: await this.#render(app).catch((error) => error) });
    memory.comparedAt = Date.now();
    if (memory.rendering instanceof Error) {
      const conditions = [{ type: 'ComparisonError', message: memory.rendering.message }];
      const sync = { status: 'Unknown', comparedTo: sourcesOf(app) };
      return this.#save(app, { ...app.status, conditions, sync });
    }
    let status = await this.#compare(app, memory);
    const syncResult = { ...sourcesOf(app), ...revisionsOf(app, memory.rendering.revisions) };
    const { automated } = app.spec.syncPolicy ?? {};
    const { last } = memory;
    const mayTry = !sameJson(last?.syncResult, syncResult) || (automated?.selfHeal && last.phase === 'Succeeded');
    if (app.operation || (automated && automated.enabled !== false && mayTry && status.sync.status === 'OutOfSync')) {
      memory.last = { ...(await this.#sync(app, memory)), syncResult };
      status = await this.#compare(app, memory);
    }
    await this.#save(app, { ...status, operationState: memory.last });
  }
}
