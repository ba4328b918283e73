export const rolloutFreeze = (name: string, spec = {}, metadata = {}) => ({
  apiVersion: 'landfall.dev/v1alpha1',
  kind: 'RolloutFreeze',
  metadata: { name, ...metadata },
  spec: { reason: 'Year end', ...spec },
});
