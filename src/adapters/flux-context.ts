import { ifAvailable } from '../base/problem.ts';
import { type Borrower, chartLoginOf, remoteOf } from '../clients/flux/logins.ts';
import type { Remote } from '../clients/git/types.ts';
import { isSameServer, parseGitUrl } from '../clients/git/url.ts';
import { capabilitiesOf } from '../clients/kube/capabilities.ts';
import type { FluxSource } from '../model/api/flux.ts';
import type { RenderContext } from '../render/contract.ts';

/** A remote base on the same server is read with the same login. No other server sees it. */
export function remoteLike(own: Remote | undefined, url: string): Remote {
  return own && isSameServer(parseGitUrl(own.url), parseGitUrl(url)) ? { ...own, url } : { url };
}

/** Renders with the logins of the sources that the charts come from. Each is sent only to its own source's URL. */
export function renderContextOf(borrower: Borrower, chartSources: readonly FluxSource[], own?: Remote): RenderContext {
  const bare = (url = ''): string => url.replace(/(?<!\/)\/+$/, '');
  // An OCIRepository names the chart too.
  const urlOf = ({ kind, spec }: FluxSource): string =>
    kind === 'OCIRepository' ? bare(spec.url).replace(/\/[^/]*$/, '') : bare(spec.url);
  const sourceAt = (url: string): FluxSource | undefined => chartSources.find((source) => urlOf(source) === bare(url));
  return {
    services: borrower.services,
    capabilities: () => ifAvailable(capabilitiesOf(borrower.cluster.api)),
    async loginFor(url) {
      const source = sourceAt(url);
      return source && chartLoginOf(borrower, source);
    },
    async remoteFor(url) {
      const source = sourceAt(url);
      const remote = source && (await remoteOf(borrower, source));
      return remote?.credentials ? remote : remoteLike(own, url);
    },
  };
}
