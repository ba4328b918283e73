import { type Feature, rule } from '../../runtime/feature.ts';

/** Takes registries' push notifications, on every replica. With no receiver it loads nothing and opens no port. */
export const webhookFeature = {
  // A standby finds the leader's pod, to pass notifications on.
  rules: [rule('', ['pods'], ['get'])],

  async serve(runtime) {
    const { webhooks } = runtime.services.config;
    if (webhooks?.receivers.length) await (await import('./serve.ts')).serveWebhooks(runtime, webhooks);
  },
} satisfies Feature;
