import { unique } from '../../base/collections.ts';
import type { KubeApi, Scope } from '../../clients/kube/api.ts';
import { deployments, leases } from '../../clients/kube/builtin.ts';
import { unlessStatus } from '../../clients/kube/errors.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { fluxControllers, fluxLeases } from './names.ts';
import { type FluxControllers, usualFluxNamespace } from './standby.ts';

const byName = (name: string): Scope => ({ fieldSelector: `metadata.name=${name}` });

/** A fault is thrown, and never taken for Flux's absence. A controller of one namespace may lack the right to Flux's. */
export async function readControllers(api: KubeApi, served: string | undefined): Promise<FluxControllers> {
  const at = Date.now();
  const namespaces = served ? unique([served, usualFluxNamespace]) : [undefined];
  const find = async <T extends KubeObject>(resource: Resource<T>, queries: Scope[]): Promise<T[]> => {
    const listings = namespaces.flatMap((namespace) =>
      queries.map((query) =>
        unlessStatus(api.list(resource, { namespace, ...query }), ...(namespace === served ? [] : [403])),
      ),
    );
    return (await Promise.all(listings)).flatMap((listing) => listing?.items ?? []);
  };
  // A shard has a name of its own, and keeps the label.
  const labelled = { labelSelector: `app.kubernetes.io/component in (${fluxControllers.join(',')})` };
  const [running, held] = await Promise.all([
    find(deployments, [...fluxControllers.map(byName), labelled]),
    find(leases, fluxLeases.map(byName)),
  ]);
  return { deployments: running, leases: held, at };
}
