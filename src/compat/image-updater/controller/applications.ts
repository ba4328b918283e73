import { type Problem, problemOf } from '../../../base/problem.ts';
import { type Application, applications } from '../../../clients/argocd/application.ts';
import { hasStatus } from '../../../clients/kube/errors.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import type { GeneratedRollouts } from '../../../runtime/generated-rollouts.ts';
import { wantedRollout } from '../generated.ts';
import type { UpdaterSettings } from '../settings.ts';
import { translate } from '../translate.ts';
import type { Selectors } from './selectors.ts';

/** Keeps one generated rollout for each Application that declares images, and none for any other. */
export class RolloutGenerator {
  /** By Application: why it has no rollout, or one that is out of date. */
  readonly failures = new Map<string, Problem>();

  constructor(
    readonly settings: UpdaterSettings,
    readonly selectors: Selectors,
    private readonly rollouts: GeneratedRollouts,
  ) {}

  rolloutOf(app: Application): ImageRollout | undefined {
    return this.rollouts.of(applications, app)[0];
  }

  forget({ metadata }: Application): void {
    this.failures.delete(keyOf(metadata));
  }

  async reconcile(app: Application): Promise<undefined> {
    const { settings, selectors, rollouts } = this;
    const isServed = settings.serves(app) && !app.metadata.deletionTimestamp;
    const translation = isServed ? translate(app, selectors.in(app.metadata.namespace), settings.defaults) : undefined;
    const wanted = translation?.spec ? [wantedRollout(app, { ...translation, spec: translation.spec })] : [];
    try {
      await rollouts.keep(applications, app, wanted);
      this.failures.delete(keyOf(app.metadata));
    } catch (error) {
      if (hasStatus(error, 404, 409)) throw error;
      this.failures.set(keyOf(app.metadata), problemOf(error));
      rollouts.report(applications, app, [problemOf(error)], settings);
      throw error;
    }
    rollouts.report(applications, app, translation?.notes ?? [], settings);
    return undefined;
  }
}
