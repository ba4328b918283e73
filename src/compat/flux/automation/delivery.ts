import type { Problem } from '../../../base/problem.ts';
import { commitIn } from '../../../model/api/flux.ts';
import { isTrue } from '../../../model/api/objects.ts';
import { hasApplied, hasSeenSpec } from '../../../model/diagnose/flux-conditions.ts';
import { troubleOf } from '../../../model/diagnose/flux-delivery.ts';
import type { Source } from '../../../ports/target.ts';
import type { Consumer, GitSync } from './deployers.ts';
import type { MarkedImage } from './marked-images.ts';

/** Decides how far Flux has brought the commit that a marker was read from. */

interface Delivery {
  image: MarkedImage;
  sync: GitSync;
  commit: string;
  consumer: Consumer;
}

/** The Kustomization is well, and has yet to apply the commit. */
export function isCatchingUp({ sync: { deployer, source }, commit }: Pick<Delivery, 'sync' | 'commit'>): boolean {
  const isBehind = deployer.kind === 'Kustomization' && commitIn(deployer.status?.lastAppliedRevision) !== commit;
  return isBehind && !troubleOf(source) && !troubleOf(deployer);
}

/** The commit is applied, and a HelmRelease that makes the workload is done with the spec that it has now. */
export function hasCaughtUp({ sync, commit, consumer: { writer } }: Delivery): boolean {
  const revision = sync.deployer.status?.lastAppliedRevision;
  // A release of a chart in Git does not say which commit it has.
  const isApplied =
    sync.deployer.kind === 'HelmRelease' || (commitIn(revision) === commit && hasApplied(sync.deployer, revision));
  if (!isApplied) return false;
  return writer.kind !== 'HelmRelease' || (hasSeenSpec(writer) && isTrue(writer.status?.conditions, 'Ready'));
}

/** A value in a ConfigMap, or for another Kustomization, may be read at any later time. */
export function isDelivered(delivery: Delivery): boolean {
  const { image, sync, consumer } = delivery;
  const { kind } = image.markers[0].object;
  const isReadAtOnce =
    consumer.writer.kind === 'HelmRelease'
      ? kind === 'HelmRelease'
      : kind !== 'ConfigMap' && consumer.writer.metadata.uid === sync.deployer.metadata.uid;
  return isReadAtOnce && hasCaughtUp(delivery);
}

/** Names a marked value at one Kustomization or HelmRelease. */
export const deliveryKey = ({ image, consumer }: Delivery): string => `${consumer.writer.metadata.uid} ${image.key}`;

/** A tool that deployed it before Flux did stays a manager too, for as long as the value is the same. */
export const isWrittenByFlux = ({ source }: { source: Source }): boolean =>
  source.managers?.some((manager) => manager === 'kustomize-controller' || manager === 'helm-controller') === true;

/** What is suspended or fails, on the way from Git to the workload. */
export function deliveryTrouble({ sync, consumer }: Pick<Delivery, 'sync' | 'consumer'>): Problem | undefined {
  return [sync.source, sync.deployer, consumer.deployer, consumer.writer].map(troubleOf).find(Boolean)?.problem;
}
