import { podPuller } from '../adapters/pullers/pod-puller.ts';
import { Alarm } from '../base/alarm.ts';
import type { KubeApi } from '../clients/kube/api.ts';
import { directCluster } from '../clients/kube/cluster.ts';
import { WatchCache } from '../clients/kube/watch-cache.ts';
import type { Services } from '../clients/services.ts';
import type { ImagePullStatus } from '../model/api/image-pull.ts';
import { type ImagePullRequest, PullJob } from './job.ts';
import type { NodePullState } from './scheduler.ts';

export type PullStep = { status: ImagePullStatus; entries: readonly NodePullState[] };

export interface PullRunOptions {
  api: KubeApi;
  services: Services;
  onStep(step: PullStep): void;
  signal: AbortSignal;
}

/** The driver for the command: it keeps the state in memory, and needs nothing installed in the cluster. */
export async function runPull(request: ImagePullRequest, options: PullRunOptions): Promise<ImagePullStatus> {
  const { api, services, onStep, signal } = options;
  const alarm = new Alarm();
  const listener = services.signals.listener(alarm.ring);
  const cache = new WatchCache(api, services.signals, 'query');
  const cluster = { ...directCluster(api, cache.reader(listener)), listener };
  const puller = podPuller(services.signals);
  const job = new PullJob(request, services, puller);
  signal.addEventListener('abort', alarm.ring);
  try {
    for (;;) {
      listener.reset();
      const { status, wakeAt } = await job.step(cluster);
      onStep({ status, entries: job.entries });
      if (!status.finishedAt) await alarm.sleep(wakeAt);
      if (status.finishedAt || signal.aborted) return status;
    }
  } finally {
    cache.stop();
    await puller.close();
  }
}
