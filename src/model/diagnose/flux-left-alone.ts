import type { Problem } from '../../base/problem.ts';
import { type FluxDeployer, type FluxLink, fluxTitle } from '../api/flux.ts';
import { keyOf } from '../api/objects.ts';
import * as tools from '../commands/tools.ts';
import { nameOf, type Obstacle, type Workload } from './workload.ts';

/** Why a workload lacks an image that Flux has applied, where Flux's own settings tell. */

export interface LaggingPlace {
  workload: Workload;
  writtenBy?: string;
  fluxOptOut?: string;
}

const orLive = 'or write to the live workload, without Git';

/** Another writer has edited the live object since Helm did, so its image is newer than any release. */
export function isHotfix({ writtenBy = 'helm-controller' }: { writtenBy?: string }): boolean {
  return writtenBy !== 'helm-controller';
}

/** Before the commit. It is no refusal, as an opt-out is often set for the length of an incident. */
export function optOutWarning(place: string, optOut: string): Problem {
  const cause = `Flux will not bring the commit to ${place}, whose object has ${optOut}.`;
  return { reason: 'NotPropagated', cause, fix: `Remove that, ${orLive}.` };
}

/** A JSON pointer to a container's image, or to anything that holds one. */
const aboveImage = /^(\/(spec|jobTemplate|template))*(\/(containers|initContainers)(\/[^/]+(\/image)?)?)?$/;

export function mayIgnoreImages({ spec: { ignore = [] } }: FluxDeployer): boolean {
  return ignore.some(({ paths = [] }) => paths.some((path) => aboveImage.test(path)));
}

function deployerFor(links: readonly FluxLink[], { workload: { release } }: LaggingPlace): FluxDeployer | undefined {
  const isIts = ({ kind, metadata }: FluxDeployer): boolean =>
    release ? kind === 'HelmRelease' && keyOf(metadata) === keyOf(release) : kind === 'Kustomization';
  return links.map(({ deployer }) => deployer).find(isIts);
}

/** `links` go outwards from the deployers of the workloads. */
export function whyLeftAlone(links: readonly FluxLink[], places: readonly LaggingPlace[]): Obstacle | undefined {
  const place = places.find(({ fluxOptOut }) => fluxOptOut) ?? places[0];
  const deployer = place && deployerFor(links, place);
  if (!deployer || !place) return undefined;
  const { workload, writtenBy, fluxOptOut } = place;
  const saying = (weight: Obstacle['weight'], why: string, fix: string): Obstacle => {
    const cause = `${fluxTitle(deployer)} has applied the commit, and leaves the image of ${nameOf(workload)}: ${why}.`;
    return { weight, problem: { reason: 'NotPropagated', cause, fix } };
  };
  if (deployer.kind === 'HelmRelease') {
    if (!writtenBy || !isHotfix(place) || deployer.spec.driftDetection?.mode === 'enabled') return undefined;
    return saying(
      'failing',
      `${writtenBy} has changed it, and drift is not corrected`,
      tools.fluxReconcile(deployer, '--force'),
    );
  }
  if (fluxOptOut) return saying('failing', `it has ${fluxOptOut}`, `Remove that, ${orLive}.`);
  if (!mayIgnoreImages(deployer)) return undefined;
  return saying('stuck', 'a rule in its spec.ignore may cover it', `Narrow the rule, ${orLive}.`);
}
