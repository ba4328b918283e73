import { fingerprint, sameJson } from '../../../base/json.ts';
import { type Problem, problemOf, Refusal } from '../../../base/problem.ts';
import { type Application, applications } from '../../../clients/argocd/application.ts';
import { hasStatus } from '../../../clients/kube/errors.ts';
import { imageRollouts } from '../../../clients/kube/landfall-kinds.ts';
import type { Store } from '../../../clients/kube/store.ts';
import { controllerOf, keyOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import { generatedName, generatedRollout, isGenerated } from '../generated.ts';
import type { UpdaterSettings } from '../settings.ts';
import { type Translation, translate } from '../translate.ts';
import type { Selectors } from './selectors.ts';

/** Keeps one generated rollout for each Application that declares images, and none for any other. */
export class RolloutGenerator {
  /** By Application: why it has no rollout, or one that is out of date. */
  readonly failures = new Map<string, Problem>();
  /** By Application: the notes that have been logged. */
  readonly #said = new Map<string, string>();

  constructor(
    private readonly runtime: Runtime,
    readonly settings: UpdaterSettings,
    readonly selectors: Selectors,
    private readonly rollouts: Store<ImageRollout>,
  ) {}

  rolloutOf({ metadata: { name, namespace } }: Application): ImageRollout | undefined {
    return this.rollouts.get(keyOf({ namespace, name: generatedName(name) }));
  }

  forget({ metadata }: Application): void {
    this.failures.delete(keyOf(metadata));
    this.#said.delete(keyOf(metadata));
  }

  async reconcile(app: Application): Promise<undefined> {
    const { settings, selectors } = this;
    const isServed = settings.serves(app) && !app.metadata.deletionTimestamp;
    const translation = isServed ? translate(app, selectors.in(app.metadata.namespace), settings.defaults) : undefined;
    try {
      await this.#store(app, translation);
      this.failures.delete(keyOf(app.metadata));
    } catch (error) {
      if (hasStatus(error, 404, 409)) throw error;
      this.failures.set(keyOf(app.metadata), problemOf(error));
      this.#warn(app, [problemOf(error)]);
      throw error;
    }
    this.#warn(app, translation?.notes ?? []);
    return undefined;
  }

  async #store(app: Application, translation: Translation | undefined): Promise<void> {
    const { api } = this.runtime;
    const present = this.rolloutOf(app);
    const spec = translation?.spec;
    // One that an earlier Application of this name left behind is on its way out.
    const isStale = present && isGenerated(present) && (!spec || controllerOf(present)?.uid !== app.metadata.uid);
    if (isStale) await api.delete(imageRollouts, present.metadata);
    if (!spec) return;
    if (!present || isStale)
      return void (await api.create(imageRollouts, generatedRollout(app, { ...translation, spec })));
    if (!isGenerated(present)) {
      const { name, namespace } = present.metadata;
      const cause = `ImageRollout ${name} exists, and was not generated for Application ${app.metadata.name}.`;
      const fix = `Give it another name, or remove it: ${kubectl.remove(namespace, 'imagerollout', [name])}`;
      throw new Refusal({ reason: 'TargetConflict', cause, fix });
    }
    const wanted = generatedRollout(app, { ...translation, spec }, present);
    if (!sameJson(wanted, present)) await api.replace(imageRollouts, wanted);
  }

  #warn(app: Application, problems: readonly Problem[]): void {
    const key = keyOf(app.metadata);
    if (problems.length === 0) return void this.#said.delete(key);
    if (this.#said.get(key) === fingerprint(problems)) return;
    this.#said.set(key, fingerprint(problems));
    for (const { reason, cause, fix } of problems) {
      this.runtime.services.log.warn({ application: key, reason, cause, fix }, 'settings not followed');
      const event = { type: 'Warning', reason, message: `${cause} ${fix}`, change: cause } as const;
      if (this.settings.events) this.runtime.recordEvent(applications, app, event);
    }
  }
}
