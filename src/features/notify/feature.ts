import type { Feature } from '../../runtime/feature.ts';

/** Tells Slack and webhooks of each change of outcome, off the rollouts' path. It needs no right but theirs. */
export const notificationFeature = {
  setUp: async (runtime) => (await import('./start.ts')).startNotifying(runtime),
} satisfies Feature;
