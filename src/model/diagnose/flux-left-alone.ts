import { type FluxLink, fluxTitle, settingFor } from '../api/flux.ts';
import type { KubeObject } from '../api/objects.ts';
import { fluxCommand } from './flux-conditions.ts';
import { nameOf, type Obstacle, type Workload } from './workload.ts';

/** Why a workload lacks an image that Flux has applied, where Flux's own settings tell. */

export interface LaggingPlace {
  workload: Workload;
  writtenBy?: string;
}

/** The label or annotation by which an object keeps its Kustomization from changing it. */
export function optOutOf(object: KubeObject): string | undefined {
  const settings = ['reconcile', 'ssa'].flatMap((key) =>
    settingFor(object, 'Kustomization', key).map((value) => `${key}: ${value}`),
  );
  return settings.find((setting) => /^(reconcile: disabled|ssa: (ignore|ifnotpresent))$/.test(setting));
}

/** `links` start at the workload's own deployer. `object` is the target. */
export function whyLeftAlone(
  links: readonly FluxLink[],
  [place]: readonly LaggingPlace[],
  object?: KubeObject,
): Obstacle | undefined {
  const { deployer } = links[0] ?? {};
  if (!deployer || !place) return undefined;
  const { workload, writtenBy } = place;
  const saying = (weight: Obstacle['weight'], why: string, fix: string): Obstacle => {
    const cause = `${fluxTitle(deployer)} has applied the commit, and leaves the image of ${nameOf(workload)}: ${why}.`;
    return { weight, problem: { reason: 'NotPropagated', cause, fix } };
  };
  if (deployer.kind === 'HelmRelease') {
    if (!writtenBy || writtenBy === 'helm-controller' || deployer.spec.driftDetection?.mode === 'enabled')
      return undefined;
    return saying(
      'failing',
      `${writtenBy} has changed it, and drift is not corrected`,
      `${fluxCommand('reconcile', deployer)} --force`,
    );
  }
  const optOut = object && optOutOf(object);
  const orLive = 'or write to the live workload, without Git';
  if (optOut) return saying('failing', `it has kustomize.toolkit.fluxcd.io/${optOut}`, `Remove that, ${orLive}.`);
  if (
    !deployer.spec.ignore?.some(({ paths = [] }) => paths.some((path) => /^(\/spec(\/template(\/.*)?)?)?$/.test(path)))
  )
    return undefined;
  return saying('stuck', 'a rule in its spec.ignore may cover it', `Narrow the rule, ${orLive}.`);
}
