import { expect, test } from 'vitest';
import { servedImageKinds } from './served.ts';

test('each caller gets the same resources, and so shares their watches', async () => {
  const served = ['imagerepositories', 'imagepolicies', 'imageupdateautomations'].map((name) => ({ name }));
  const api = { recent: { get: async () => served } };
  const [first, second] = [await servedImageKinds(api), await servedImageKinds(api)];
  expect(first.policies.apiVersion).toBe('image.toolkit.fluxcd.io/v1');
  expect(second.policies).toBe(first.policies);
});
