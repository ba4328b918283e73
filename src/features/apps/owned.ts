import { fingerprint, valueAt } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { ownerReference } from '../../clients/kube/events.ts';
import { managedApps } from '../../clients/kube/landfall-kinds.ts';
import { qualifiedName, type Resource, whole } from '../../clients/kube/resource.ts';
import type { ManagedApp } from '../../model/api/managed-app.ts';
import { controllerOf, type KubeObject, type PodTemplate, type WorkloadObject } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { appLabel } from './components.ts';
import type { DesiredManifest } from './manifests.ts';

const revisionAnnotation = 'landfall.dev/revision';

/** Names what was last applied, so that an unchanged object costs no request. */
export const revisionOf = (object: KubeObject | undefined): string | undefined =>
  object?.metadata.annotations?.[revisionAnnotation];

/** The server answers 500 to an apply with an unknown field or a value that it cannot read, and no retry mends that. */
function decodingFault(detail: string): string | undefined {
  const [, fault] =
    /(?:typed patch object \(.*?\)|unable to convert unstructured object to .*?): (.*)/s.exec(detail) ?? [];
  return fault?.replace(/&value\.\w+\{Value:(.*?)\}/g, '$1');
}

/** The objects of one app. It writes and deletes only those that it made. */
export class OwnedObjects {
  constructor(
    private readonly cluster: Cluster,
    private readonly app: ManagedApp,
  ) {}

  /** Refuses an object of that name that is someone else's. */
  async read<T extends KubeObject>(resource: Resource<T>, name: string): Promise<T | undefined> {
    const { namespace } = this.app.metadata;
    const object = await this.cluster.read.get(resource, { namespace, name });
    if (!object || this.#owns(object)) return object;
    const owner = controllerOf(object);
    const cause = `${resource.kind} ${name} exists${owner ? `, belongs to ${owner.kind} ${owner.name}` : ''} and was not made by this app, which adopts nothing.`;
    const fix = `Give the app another name, or remove it: ${kubectl.remove(namespace, qualifiedName(resource), [name])}`;
    throw new Refusal({ reason: 'TargetConflict', cause, fix });
  }

  /** The workload's pod template with every field, which the cache does not keep. */
  async wholeTemplate(resource: Resource<WorkloadObject>, live: WorkloadObject): Promise<PodTemplate | undefined> {
    const found = await this.cluster.api.get(whole(resource), live.metadata);
    return found?.metadata.generation === live.metadata.generation ? found?.spec.template : undefined;
  }

  /** `live` is the object as it was read. The write fails if another has taken its name since. */
  async apply(manifest: DesiredManifest, revision: string, live: KubeObject | undefined): Promise<void> {
    const { resource, name, labels, annotations, spec } = manifest;
    const { app } = this;
    const { namespace } = app.metadata;
    const metadata = {
      ...{ name, namespace, annotations: { ...annotations, [revisionAnnotation]: revision } },
      labels: { ...labels, [appLabel]: app.metadata.name, 'app.kubernetes.io/managed-by': 'landfall' },
      ownerReferences: [ownerReference(managedApps, app)],
      // An apply that creates ignores the version, and one that finds an object fails on it.
      ...(live ? { uid: live.metadata.uid } : { resourceVersion: '1' }),
    };
    const body = { apiVersion: resource.apiVersion, kind: resource.kind, metadata, spec };
    try {
      await this.cluster.api.patch(resource, metadata, body, { type: 'apply', force: true });
    } catch (error) {
      const fault = hasStatus(error, 500) && decodingFault(error.detail);
      if (!fault) throw error;
      const cause = sentence(`${resource.kind} ${name} is not valid: ${fault}`);
      throw new Refusal({ reason: 'WriteRejected', cause, fix: 'Correct that field in the app or its class.' });
    }
  }

  async ensure(manifest: DesiredManifest): Promise<void> {
    const { resource, name, spec } = manifest;
    const live = await this.read(resource, name);
    const revision = fingerprint([manifest.labels, spec]);
    if (revisionOf(live) === revision) return;
    // A Service cannot gain or lose its address.
    const mustReplace = live && (valueAt(live, ['spec', 'clusterIP']) === 'None') !== (spec?.clusterIP === 'None');
    if (mustReplace) await this.cluster.api.delete(resource, live.metadata);
    await this.apply(manifest, revision, mustReplace ? undefined : live);
  }

  /** Deletes the app's objects of a kind, apart from those that are still wanted. */
  async prune(resource: Resource, isWanted: (name: string) => boolean): Promise<void> {
    const { name, namespace } = this.app.metadata;
    for (const object of await this.cluster.read.list(resource, namespace, { matchLabels: { [appLabel]: name } })) {
      const { metadata } = object;
      if (this.#owns(object) && !metadata.deletionTimestamp && !isWanted(metadata.name))
        await this.cluster.api.delete(resource, metadata);
    }
  }

  #owns(object: KubeObject): boolean {
    return controllerOf(object)?.uid === this.app.metadata.uid;
  }
}
