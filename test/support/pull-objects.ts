import { digest } from './objects.ts';

/** A Ready amd64 node. */
export const node = (name: string, { labels = {}, conditions = [], ...spec } = {}) => ({
  metadata: { name, uid: name, labels },
  spec,
  status: { conditions, nodeInfo: { operatingSystem: 'linux', architecture: 'amd64' } },
});

export const wanted = (name = 'registry.test/api:latest', more = {}) => ({
  ...{ name, reference: name, namespace: 'shop', as: {}, digest: digest('a') },
  ...more,
});

export const pull = (name: string, image = wanted()) => ({ image, node: name, object: node(name) });

export const entry = (name: string, state: string, { image = wanted(), ...more } = {}) => ({
  ...{ pull: pull(name, image), state, dueAt: 0, settledAt: 1000, failures: 0 },
  ...more,
});

export const problem = (reason: string) => ({ reason, cause: `${reason} happened.`, fix: 'Mend it.' });
