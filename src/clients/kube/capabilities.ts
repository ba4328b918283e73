import { unique } from '../../base/collections.ts';
import { minute } from '../../base/duration.ts';
import type { KubeApi } from './api.ts';

/** What a chart sees of a cluster, as `.Capabilities`. */
export interface Capabilities {
  kubeVersion?: string;
  /** Such as `apps/v1` and `apps/v1/Deployment`. */
  apiVersions?: string[];
}

/** Aggregated discovery has `items`. Before Kubernetes 1.27 there are only `groups`, with no kinds. */
interface Discovery {
  items?: {
    metadata?: { name?: string };
    versions?: { version: string; resources?: { responseKind?: { kind?: string } }[] }[];
  }[];
  groups?: { versions: { groupVersion: string }[] }[];
}

const aggregated = (version: string): string =>
  `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`;
const accept = [aggregated('v2'), aggregated('v2beta1'), 'application/json'].join(',');

function apiVersionsIn({ items = [], groups = [] }: Discovery): string[] {
  const withKinds = items.flatMap(({ metadata, versions = [] }) =>
    versions.flatMap(({ version, resources = [] }) => {
      const name = metadata?.name ? `${metadata.name}/${version}` : version;
      return [
        name,
        ...resources.flatMap(({ responseKind }) => (responseKind?.kind ? `${name}/${responseKind.kind}` : [])),
      ];
    }),
  );
  return [...withKinds, ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
}

export function capabilitiesOf(api: KubeApi): Promise<Capabilities> {
  const get = <T>(path: string): Promise<T> =>
    api.json<T>({ verb: 'get', method: 'GET', path, accept: path === '/version' ? undefined : accept });
  return api.recent.get('capabilities', minute, async () => {
    const [{ gitVersion = '' }, ...lists] = await Promise.all([
      get<{ gitVersion?: string }>('/version'),
      get<Discovery>('/api'),
      get<Discovery>('/apis'),
    ]);
    // A vendor's suffix would count as a prerelease, which few charts admit.
    const kubeVersion = /[0-9]+\.[0-9]+\.[0-9]+/.exec(gitVersion)?.[0];
    return { kubeVersion, apiVersions: unique(lists.flatMap(apiVersionsIn)).sort() };
  });
}
