import { hour } from '../../base/duration.ts';
import type { WebhookSettings } from '../../model/api/registry-config.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import { listenAt } from '../../runtime/listen.ts';
import { counter } from '../../runtime/metrics.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { toLeader } from '../../runtime/to-leader.ts';
import { type HandlerOptions, webhookHandler } from './handler.ts';
import { concerns } from './match.ts';
import { Pacer } from './pacer.ts';
import { openReceiver } from './receivers.ts';
import { usesTls, webhookServer } from './server.ts';

export async function serveWebhooks(runtime: Runtime, settings: WebhookSettings): Promise<void> {
  const { catalog, config, log } = runtime.services;
  const { address = ':8082', pushesPerHour } = settings;
  const look = (repository: Repository): void => {
    log.info({ repository: repositoryName(repository) }, 'looking after a push');
    catalog.markChanged(repository);
  };
  const pacer = new Pacer(look, pushesPerHour && hour / pushesPerHour);
  const help = 'Push notifications, by receiver and result.';
  const deliveries = counter(runtime.metrics, 'landfall_webhooks_total', help, ['receiver', 'result']);
  const hooks: HandlerOptions = {
    receivers: await Promise.all(settings.receivers.map(openReceiver)),
    log,
    act(pushes, receiver) {
      let looks = 0;
      for (const repository of catalog.repositories()) {
        const concerning = pushes.filter((push) => concerns(push, repository, receiver, config.registries));
        if (concerning.length === 0) continue;
        pacer.request(repository, { isTagged: concerning.some(({ isTagged }) => isTagged) });
        looks++;
      }
      return looks;
    },
    forwarder: () => (runtime.state === 'standby' ? forward : undefined),
    onResponse(receiver, result) {
      deliveries.inc({ receiver, result });
      log.debug({ receiver, result }, 'webhook answered');
    },
  };
  const server = webhookServer(settings, webhookHandler(hooks), log);
  const { port, close } = await listenAt('webhooks.address', address, server);
  const forward = toLeader(runtime, { port, isSecure: usesTls(settings) });
  runtime.onStop(() => pacer.stop());
  runtime.onStop(close);
  for (const { type, name = type, unauthenticated } of settings.receivers) {
    if (unauthenticated) log.warn({ receiver: name }, 'webhook receiver has no secret');
  }
  log.info({ port, tls: usesTls(settings) }, 'serving webhooks');
}
