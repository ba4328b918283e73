import { ifEverAvailable } from '../base/problem.ts';
import { type Application, applications } from '../clients/argocd/application.ts';
import { deploysInCluster } from '../clients/argocd/destination.ts';
import { chainOf, deploys, isFluxDeployer } from '../clients/flux/chain.ts';
import { deployerKinds, fluxKustomizations } from '../clients/flux/kinds.ts';
import { type FluxLink, labelledDeployers } from '../model/api/flux.ts';
import { isBusy } from '../model/diagnose/flux-conditions.ts';
import { troubleOf } from '../model/diagnose/flux-delivery.ts';
import { isListedBy, markedApplication } from '../observe/owners/argocd.ts';
import type { FollowContext } from './context.ts';
import { type Subject, subjectOf } from './kinds.ts';

/** What deploys an object. An Application or a Kustomization is a target of its own, whatever applies it. */
export interface Deployers {
  /** Flux's deployers, innermost first. */
  chain: FluxLink[];
  application?: Application;
  /** The deployer that the object's own marks name, be it readable or not. */
  marked?: { tool: 'Flux' | 'Argo CD'; title: string };
}

async function byArgoCd({ cluster, services, kinds }: FollowContext, { kind, object }: Subject): Promise<Deployers> {
  const mark = markedApplication(kind, object);
  if (!mark) return { chain: [] };
  const [name = '', namespace = services.config.argocd?.namespace ?? 'argocd'] = mark.name.split('_').reverse();
  const named = kinds.includes(applications)
    ? await ifEverAvailable(cluster.read.get(applications, { namespace, name }))
    : undefined;
  // One for another cluster may list a namesake of the object.
  const found = named && deploysInCluster(named) ? named : undefined;
  const application = found && isListedBy(found, kind, object) ? found : undefined;
  // One that lists nothing has not been compared yet, or could not be rendered.
  const mayDeploy =
    application !== undefined || mark.isCertain || (found !== undefined && !found.status?.resources?.length);
  const marked = { tool: 'Argo CD', title: `Application ${namespace}/${name}` } as const;
  return { chain: [], application, marked: mayDeploy ? marked : undefined };
}

export async function deployersOf(context: FollowContext, subject: Subject): Promise<Deployers> {
  const { resource, object } = subject;
  if (resource === applications || resource === fluxKustomizations) return { chain: [] };
  const [labelled] = labelledDeployers(object);
  if (!labelled) return byArgoCd(context, subject);
  const chain = (await chainOf(context.cluster, resource, object)).filter(
    ({ deployer }) => deployer.metadata.uid !== object.metadata.uid,
  );
  return { chain, marked: { tool: 'Flux', title: `${labelled.kind} ${labelled.namespace}/${labelled.name}` } };
}

/** The deployers whose rollouts would cover the object: its HelmRelease, and the Kustomization or Application above. */
export function coveringDeployers({ chain, application }: Deployers): Subject[] {
  const last = chain.findIndex(({ deployer }) => deployer.kind === 'Kustomization');
  const covering = last < 0 ? chain : chain.slice(0, last + 1);
  const ofFlux = covering.map(({ deployer }) => subjectOf(deployerKinds[deployer.kind], deployer));
  return application ? [subjectOf(applications, application)] : ofFlux;
}

/**
 * Flux makes an object before it lists it, and a new deployer has yet to make its workloads. Until then, a rollout could
 * only say that something is missing.
 */
export async function isBeingDeployed({ cluster, kinds }: FollowContext, subject: Subject): Promise<boolean> {
  const { resource, kind, object } = subject;
  if (isFluxDeployer(resource)) {
    // Read again, so that a change of its status is a reason to plan anew.
    const own = await cluster.read.get(resource, object.metadata);
    if (own && !own.status?.inventory && !own.status?.history && !troubleOf(own)) return true;
  }
  const [labelled] = labelledDeployers(object);
  if (!labelled || !kinds.includes(deployerKinds[labelled.kind])) return false;
  const deployer = await ifEverAvailable(cluster.read.get(deployerKinds[labelled.kind], labelled));
  return deployer !== undefined && isBusy(deployer) && !deploys(deployer, { kind, ...object.metadata });
}
