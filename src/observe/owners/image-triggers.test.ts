import { expect, test } from 'vitest';
import { imageTriggerClaim } from './image-triggers.ts';

const containers = 'spec.template.spec.containers';

test.each([
  { trigger: { fieldPath: `${containers}[?(@.name=="app")].image` }, claims: true },
  { trigger: { fieldPath: `${containers}[0].image` }, claims: true },
  { trigger: { fieldPath: `${containers}[0].image`, paused: true }, claims: false },
  { trigger: { fieldPath: `${containers}[?(@.name=="proxy")].image` }, claims: false },
  { trigger: { fieldPath: 'spec.template.spec.initContainers[0].image' }, claims: false },
  { trigger: null, claims: false },
])('the trigger $trigger claims container app: $claims', ({ trigger, claims }) => {
  const annotations = { 'image.openshift.io/triggers': JSON.stringify([trigger]) };
  const write = {
    resource: { kind: 'Deployment' },
    object: { metadata: { name: 'api', namespace: 'shop', annotations } },
    fields: [{ path: [...containers.split('.'), 0, 'image'], element: 'app' }],
  };
  expect(imageTriggerClaim(write)?.refuses ?? false).toBe(claims);
});
