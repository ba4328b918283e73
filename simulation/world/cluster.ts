import type { KubeObject, Pod } from '../../src/model/api/objects.ts';
import { type Clock, second } from '../clock.ts';
import { type Build, publicKey, type Registry, registryHost } from './registry.ts';
import { Store } from './store.ts';

export const nodeNames = ['n1', 'n2', 'n3'];

export const notFound = (image: string): string => `failed to resolve reference "${image}": ${image}: not found`;

/** A cluster's objects and nodes, and what its controllers do for the pods that Landfall makes. */
export class Cluster {
  readonly store: Store;
  /** `node digest`, for each image that a node has. */
  readonly #pulled = new Set<string>();

  constructor(
    readonly clock: Clock,
    readonly registry: Registry,
    readonly server: string,
  ) {
    this.store = new Store(clock);
    const nodeInfo = { operatingSystem: 'linux', architecture: 'amd64' };
    const status = { nodeInfo, conditions: [{ type: 'Ready', status: 'True' }] };
    for (const name of nodeNames) this.store.put('nodes', { metadata: { name }, spec: {}, status });
    this.store.put('serviceaccounts', { metadata: { name: 'default' } });
    const data = { 'cosign.pub': Buffer.from(publicKey).toString('base64') };
    this.store.put('secrets', { metadata: { name: 'cosign' }, data });
  }

  /** `undefined` when the node cannot get the image. */
  pull(node: string, image: string): Build | undefined {
    const build = this.registry.resolve(image);
    const key = `${node} ${build?.digest}`;
    if (!build?.fitsNodes || (build.deletedAt && !this.#pulled.has(key))) return undefined;
    this.#pulled.add(key);
    return build;
  }

  /** The pods that Landfall has made and not yet deleted. */
  pullPods(): Pod[] {
    return this.store.list<Pod>('pods').filter(({ metadata }) => metadata.name.startsWith('landfall-pull-'));
  }

  runPullPod(given: Pod): Pod {
    const pod = this.store.put('pods', { ...given, status: { phase: 'Pending' } });
    const image = pod.spec.containers[0]?.image ?? '';
    const isLarge = this.registry.resolve(image)?.behaviour === 'slow';
    this.clock.after((isLarge ? 40 : 4) * second, () => {
      if (!this.store.get('pods', pod.metadata.name)) return;
      const build = this.pull(pod.spec.nodeName ?? '', image);
      const status = build
        ? { imageID: `${registryHost}/${build.path}@${build.digest}`, state: { terminated: { exitCode: 128 } } }
        : { state: { waiting: { reason: 'ErrImagePull', message: notFound(image) } } };
      const containerStatuses = [{ name: 'pull', ...status }];
      this.store.put('pods', { ...pod, status: { phase: build ? 'Failed' : 'Pending', containerStatuses } });
    });
    return pod;
  }

  /** A Job with no pods of its own, which goes when its deadline is no longer pushed back. */
  keepAnchor(given: KubeObject): KubeObject {
    const job = this.store.put('jobs', given);
    const { name } = job.metadata;
    this.clock.after(30 * second, () => this.store.get('jobs', name) === job && this.deleteWithPods('jobs', name));
    return job;
  }

  deleteWithPods(plural: string, name: string): void {
    const uid = this.store.get(plural, name)?.metadata.uid;
    this.store.remove(plural, name);
    for (const { metadata } of this.pullPods())
      if (metadata.ownerReferences?.some((owner) => owner.uid === uid)) this.store.remove('pods', metadata.name);
  }
}
