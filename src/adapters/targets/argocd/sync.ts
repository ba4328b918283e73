import { sameJson } from '../../../base/json.ts';
import { listed, sentence } from '../../../base/text.ts';
import type { Application, ManagedResource, WithSources } from '../../../clients/argocd/application.ts';
import {
  refreshAnnotation,
  revisionsIn,
  sourcesIn,
  titleOf,
  withoutEmpties,
} from '../../../clients/argocd/application.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import * as tools from '../../../model/commands/tools.ts';
import { nameOf, type Obstacle } from '../../../model/diagnose/workload.ts';

const notSynced = (weight: Obstacle['weight'], cause: string, fix: string): Obstacle => ({
  weight,
  problem: { reason: 'NotSynced', cause, fix },
});

function describesSpec({ spec }: Application, copy: WithSources | undefined): boolean {
  // With a hydrator the status describes the hydrated branch, which the spec does not show.
  if (spec.sourceHydrator) return copy !== undefined;
  return sameJson(withoutEmpties(sourcesIn(spec)), withoutEmpties(sourcesIn(copy)));
}

/** Why the manifests that Argo CD syncs may not be those of the dry source. */
function hydrationLag(app: Application, look: string): Obstacle | undefined {
  const { sourceHydrator: wanted } = app.spec;
  if (!wanted) return undefined;
  const { phase, message = '', hydratedSHA, sourceHydrator } = app.status?.sourceHydrator?.currentOperation ?? {};
  const title = titleOf(app);
  if (phase === 'Hydrating' || !sameJson(withoutEmpties(wanted), withoutEmpties(sourceHydrator)))
    return notSynced('slow', `Argo CD has not yet hydrated ${title} as it is now.`, look);
  if (phase === 'Failed') return notSynced('stuck', `Argo CD cannot hydrate ${title}: ${sentence(message)}`, look);
  const [staged, synced] = [wanted.hydrateTo?.targetBranch, wanted.syncSource?.targetBranch];
  if (!staged || staged === synced || app.status?.sync?.revision === hydratedSHA) return undefined;
  return notSynced(
    'held',
    `${title} is hydrated to ${staged}, and synced from ${synced}.`,
    `Merge ${staged} into ${synced}.`,
  );
}

/**
 * Why the Application's workloads may not have what its sources state. Only the workloads that `matter` count, and
 * the Application's health never does.
 */
export function syncLag(app: Application, matters: (resource: ManagedResource) => boolean): Obstacle | undefined {
  const { metadata, spec, status = {} } = app;
  const { sync, operationState: last } = status;
  const title = titleOf(app);
  const look = kubectl.describe(metadata.namespace, 'application', metadata.name);
  const lag = (weight: Obstacle['weight'], cause: string, fix = look): Obstacle => notSynced(weight, cause, fix);
  const error = status.conditions?.find(({ type }) => type === 'ComparisonError' || type === 'InvalidSpecError');
  const hydrating = hydrationLag(app, look);
  if (hydrating && hydrating.weight !== 'held') return hydrating;
  if (error) return lag('stuck', `Argo CD cannot compare ${title}: ${sentence(error.message ?? error.type)}`);

  const automated = spec.syncPolicy?.automated;
  const isAutomatic = automated !== undefined && automated !== null && automated.enabled !== false;
  const syncByHand = tools.syncApplication(app);
  if (app.operation || last?.phase === 'Running' || last?.phase === 'Terminating')
    return lag('slow', `Argo CD is syncing ${title}${last?.message ? `: ${sentence(last.message)}` : '.'}`);
  if (!describesSpec(app, sync?.comparedTo) || metadata.annotations?.[refreshAnnotation]) {
    return isAutomatic
      ? lag('slow', `Argo CD has not yet compared ${title} as it is now.`)
      : lag('held', `${title} is synced by hand, and has not been synced since it changed.`, syncByHand);
  }
  const behind = (status.resources ?? []).filter(
    (resource) => resource.status === 'OutOfSync' && !resource.requiresPruning && matters(resource),
  );
  if (behind.length === 0) return hydrating;
  const what = `${listed(behind.map(nameOf))} ${behind.length === 1 ? 'is' : 'are'} out of sync`;
  const wasTried = describesSpec(app, last?.syncResult) && sameJson(revisionsIn(last?.syncResult), revisionsIn(sync));
  if (wasTried && (last?.phase === 'Failed' || last?.phase === 'Error')) {
    const cause = `The sync of ${title} failed: ${sentence(last.message ?? last.phase)}`;
    return lag('failing', cause, `Mend that, then: ${syncByHand}`);
  }
  if (!isAutomatic) return lag('held', `${title} is synced by hand, and ${what}.`, syncByHand);
  // Right after a sync the comparison is stale for a moment, so this is not yet a reason to stop waiting.
  if (wasTried && !automated.selfHeal)
    return lag('slow', `${what}, and without selfHeal Argo CD does not sync one revision twice.`, syncByHand);
  return lag('slow', `${what}, and Argo CD has not begun to sync ${title}. A sync window may be closed.`);
}
