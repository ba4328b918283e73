import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { assemblePorts } from '../../rollout/assemble.ts';
import { type Feature, reads, rule } from '../../runtime/feature.ts';
import { Claims } from './claims.ts';
import { operatorRules } from './operator-rules.ts';

import { reconcileRollout } from './reconcile.ts';

export const rolloutFeature: Feature = {
  rules: [
    rule('landfall.dev', ['imagerollouts'], reads),
    rule('landfall.dev', ['imagerollouts/status'], ['update']),
    rule('apps', ['deployments', 'statefulsets', 'daemonsets'], [...reads, 'patch']),
    rule('batch', ['cronjobs'], [...reads, 'patch']),
    rule('batch', ['jobs'], reads),
    rule('', ['pods'], [...reads, 'create', 'delete']),
    rule('', ['nodes', 'serviceaccounts'], reads),
    rule('', ['secrets'], ['get']),
    rule('', ['events'], ['list', 'create']),
    ...operatorRules,
    // To tell whether a live write would be undone.
    rule('argoproj.io', ['applications'], ['get', 'list']),
    rule('kustomize.toolkit.fluxcd.io', ['kustomizations'], ['get']),
    rule('helm.toolkit.fluxcd.io', ['helmreleases'], ['get']),
  ],

  async start(runtime) {
    const claims = new Claims();
    const informer = await runtime.cache.informer(imageRollouts, runtime.namespace);
    for (const rollout of informer.store.all()) claims.update(undefined, rollout);
    informer.onChange((before, after) => {
      for (const key of claims.update(before, after)) runtime.queues.get(imageRollouts.plural)?.add(key);
    });
    const { api, services, puller, gates, outcomeObservers } = runtime;
    const driver = { api, services, puller, gates, outcomeObservers, claims, assemble: assemblePorts };
    const { queue } = await runtime.reconcile(imageRollouts, (rollout, cluster) =>
      reconcileRollout(driver, rollout, cluster),
    );
    void queue
      .idle()
      .then(() => runtime.services.log.info({ rollouts: informer.store.all().length }, 'rollouts caught up'));
  },
};
