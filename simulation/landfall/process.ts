import { isOwnedByResource, sweep } from '../../src/adapters/pullers/leftovers.ts';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { ApiError } from '../../src/clients/kube/errors.ts';
import { fixedLogin } from '../../src/clients/kube/login.ts';
import { createServices, type Services } from '../../src/clients/services.ts';
import { reconcileRollout } from '../../src/features/rollouts/reconcile.ts';
import { addGates, startRollouts } from '../../src/features/rollouts/start.ts';
import type { RolloutStatus } from '../../src/model/api/rollout-status.ts';
import type { assemblePorts } from '../../src/rollout/assemble.ts';
import { runRollout } from '../../src/rollout/run.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { minute, second, type Timer } from '../clock.ts';
import type { App } from '../world/app.ts';
import type { Requests } from '../world/requests.ts';
import { namespace } from '../world/store.ts';
import type { Effects } from './effects.ts';

/** Landfall's process: a controller that is started again when it dies, or one command at a time. */
export class Process {
  isCommandRunning = false;
  #restart: Timer | undefined;

  constructor(
    private readonly effects: Effects,
    private readonly assemble: typeof assemblePorts,
  ) {}

  /** All that it held in memory is lost, and nothing more of it reaches the world. */
  kill(): void {
    this.effects.world.clock.killProcess();
    this.isCommandRunning = false;
  }

  startController(afterSeconds: number): void {
    const { clock } = this.effects.world;
    if (this.#restart) this.#restart.isCancelled = true;
    this.#restart = clock.after(afterSeconds * second, () => {
      this.#runController().catch(() => {
        // A controller that cannot start exits, and its pod is started again.
        this.#exit();
        this.startController(5);
      });
    });
  }

  startCommand(app: App, observeOnly: boolean): void {
    const { witness, world } = this.effects;
    const { rollout, intent } = app;
    if (!rollout) return;
    this.isCommandRunning = true;
    witness.began(app, rollout);
    const request = {
      namespace,
      spec: rollout.spec,
      deadline: world.clock.now + intent.settings.timeout * second,
      observeOnly,
    };
    const goOn = ({ phase }: RolloutStatus): boolean => phase === 'Progressing' || (observeOnly && phase === 'Waiting');
    const options = { goOn, onState: () => undefined, signal: new AbortController().signal };
    const exit = (error?: unknown): void => {
      witness.ended(app, error);
      this.#exit();
    };
    runRollout(request, { ...options, api: this.#api(), services: this.#services() }).then((state) => {
      witness.reported(app, state);
      exit();
    }, exit);
  }

  /** From a timer, when none of its promise jobs is left to set another. */
  #exit(): void {
    this.effects.world.clock.inProcess(0, () => this.kill());
  }

  #api(): KubeApi {
    const { home, troubles } = this.effects.world;
    const api = new KubeApi({ server: home.server, namespace, inCluster: false, tls: {}, login: fixedLogin({}) });
    api.beforeWrite = () => {
      if (!troubles.has('lease')) return;
      const cause = 'This replica holds no fresh Lease, so it writes nothing.';
      throw new ApiError(0, cause, { reason: 'LeaseLost', cause, fix: 'Wait for it to renew.' });
    };
    return api;
  }

  /** A controller's for a command too, as a person's would read this machine's Docker configuration. */
  #services(): Services {
    const destinations = [{ cluster: this.effects.world.remote.server, allowPods: true }];
    return createServices({ actor: 'controller', config: { argocd: { destinations } } });
  }

  /** The controller's own queue and watches decide when a pass runs. */
  async #runController(): Promise<void> {
    const { world, witness } = this.effects;
    const runtime = new Runtime(this.#api(), this.#services(), undefined, namespace);
    const { assemble } = this;
    await addGates(runtime, String(world.setup.limit));
    // As the feature for `ImagePull`s does.
    await sweep(runtime.api, undefined, isOwnedByResource);
    setInterval(() => void sweep(runtime.api, undefined), 10 * minute);
    await startRollouts(runtime, async (driver, rollout, cluster) => {
      const app = world.subject(rollout.metadata.name) as Requests;
      witness.began(app, rollout);
      try {
        const next = await reconcileRollout({ ...driver, assemble }, rollout, cluster);
        witness.ended(app);
        return next;
      } catch (error) {
        witness.ended(app, error);
        throw error;
      }
    });
  }
}
