import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseDuration, second } from '../base/duration.ts';
import { invalidArgument } from '../base/problem.ts';
import { KubeApi } from '../clients/kube/api.ts';
import { ApiError } from '../clients/kube/errors.ts';
import { groupOf } from '../clients/kube/resource.ts';
import type { Services } from '../clients/services.ts';
import { Election } from '../runtime/election.ts';
import type { ControllerFlags } from '../runtime/feature.ts';
import { thisProcess } from '../runtime/holder.ts';
import { gauge } from '../runtime/metrics.ts';
import { Runtime } from '../runtime/runtime.ts';
import { chosenFeatures, type Switches } from './features.ts';

export type ControllerOptions = ControllerFlags & Switches;

/** Leaves time to release the Lease within a pod's usual 30 s. */
const shutdownMs = 20 * second;
/** Reviews are sent as writes, and change nothing. */
const reviewGroups = ['authentication.k8s.io', 'authorization.k8s.io'];

export function homeOf(api: KubeApi, { leaseNamespace, namespace }: ControllerFlags): string {
  return leaseNamespace ?? namespace ?? api.connection.namespace;
}

function electionFor(runtime: Runtime, { namespace, leaseDuration = '15s' }: ControllerOptions): Election {
  const durationMs = parseDuration(leaseDuration);
  if (durationMs < second) throw invalidArgument(`--lease-duration ${leaseDuration} is too short.`, 'Give 1s or more.');
  return new Election(new KubeApi(runtime.api.connection), {
    namespace: runtime.home,
    name: namespace ? `landfall-${namespace}` : 'landfall',
    durationMs,
    holder: thisProcess(),
    log: runtime.services.log,
  });
}

/** Every write asks first, Git's and the notifiers' too. The refusal is a passing fault, so it changes no status. */
function fence({ api, metrics }: Runtime, mayWrite: () => boolean): void {
  api.beforeWrite = (resource) => {
    if (mayWrite() || (resource && reviewGroups.includes(groupOf(resource)))) return;
    const cause = 'This replica holds no fresh Lease, so it writes nothing.';
    throw new ApiError(0, cause, { reason: 'LeaseLost', cause, fix: 'Wait for it to renew, or for another to lead.' });
  };
  gauge(metrics, 'landfall_leader', '1 while this replica leads and may write.', [], () => [[{}, Number(mayWrite())]]);
}

/** All state is in the cluster, so work that will not end can be left to the next leader. */
async function windDown(runtime: Runtime): Promise<void> {
  runtime.services.log.info({}, 'controller stopping');
  const isLate = await Promise.race([runtime.stop(), sleep(shutdownMs, true, { ref: false })]);
  if (isLate) runtime.services.log.warn({}, 'work left unfinished');
}

/** Stands by until it leads, runs until the signal, then finishes what is under way. Throws if it loses its Lease. */
export async function runController(
  api: KubeApi,
  services: Services,
  options: ControllerOptions,
  signal: AbortSignal,
): Promise<void> {
  const { log, config } = services;
  const features = chosenFeatures(options);
  // A controller of one namespace takes Argo CD to be there.
  config.argocd = { ...config.argocd, namespace: config.argocd?.namespace ?? options.namespace };
  const runtime = new Runtime(api, services, options.namespace, homeOf(api, options));
  const election = options.leaderElect === false ? undefined : electionFor(runtime, options);
  const interrupted = signal.aborted ? Promise.resolve() : once(signal, 'abort');
  const stopRenewing = new AbortController();
  let holding: Promise<void> | undefined;
  fence(runtime, () => election?.mayWrite ?? true);

  const standBy = (leader: string | undefined): void => {
    if (runtime.state !== 'standby') log.info({ leader }, 'standing by');
    runtime.state = 'standby';
    runtime.leader = leader;
  };
  const runHook = async (hook: 'serve' | 'setUp' | 'start'): Promise<void> => {
    for (const feature of features) if (runtime.state !== 'stopping') await feature[hook]?.(runtime, options);
  };
  const lead = async (): Promise<void> => {
    await runHook('setUp');
    await runHook('start');
    if (runtime.state === 'stopping') return;
    runtime.state = 'running';
    log.info({ server: api.connection.server, namespace: options.namespace }, 'controller started');
    await interrupted;
  };
  try {
    await runHook('serve');
    if (!election || (await election.acquire(signal, standBy))) {
      holding = election?.hold(stopRenewing.signal);
      await Promise.race([lead(), interrupted, holding ?? interrupted]);
    }
  } finally {
    // The Lease is kept until the last write has its status.
    await windDown(runtime);
    stopRenewing.abort();
    await holding?.catch(() => undefined);
    await election?.release();
  }
  log.info({}, 'controller stopped');
}
