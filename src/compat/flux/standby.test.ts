import { expect, test } from 'vitest';
import { standbyReason } from './standby.ts';

const at = Date.parse('2027-01-01T12:00:00Z');
const ago = (seconds: number) => new Date(at - 1000 * seconds).toISOString();
const name = 'image-automation-controller';

const deployment = (namespace: string, replicas = 1, status = {}) => ({
  metadata: { namespace, name },
  spec: { replicas },
  status,
});
const lease = (namespace: string, age: number, holderIdentity = 'pod') => ({
  metadata: { namespace, name: `${name}-leader-election` },
  spec: { holderIdentity, leaseDurationSeconds: 35, renewTime: ago(age) },
});
const claimed = (age = 9999) => ({
  finalizers: ['finalizers.fluxcd.io'],
  managedFields: [{ manager: name, time: ago(age) }],
});

test.each([
  ['its Deployment runs', {}, { deployments: [deployment('flux-system')] }, /Deployment flux-system\/image-auto/],
  ['its last pod is still there', {}, { deployments: [deployment('flux-system', 0, { replicas: 1 })] }, /Deployment/],
  ['it is scaled to zero', claimed(), { deployments: [deployment('flux-system', 0)] }, undefined],
  ["it runs in the object's namespace", {}, { deployments: [deployment('shop')] }, /Deployment shop/],
  ['it runs elsewhere, and has claimed the object', claimed(), { leases: [lease('gitops', 5)] }, /Lease gitops/],
  ['another tenant uses its name', {}, { deployments: [deployment('other')], leases: [lease('other', 1)] }, undefined],
  ['its Lease has run out', claimed(), { leases: [lease('flux-system', 40)] }, undefined],
  ['it has given its Lease up', claimed(3), { leases: [lease('flux-system', 1, '')] }, undefined],
  ['only its writes show it', claimed(300), {}, /a recent write by image-automation-controller/],
  ['it has missed its interval', claimed(400), {}, undefined],
  ['it last wrote under a Lease that has run out', claimed(60), { leases: [lease('flux-system', 50)] }, undefined],
  ['it has written since that Lease', claimed(5), { leases: [lease('flux-system', 50)] }, /a recent write/],
])('whether Flux serves an object when %s', (_when, metadata, controllers, cause) => {
  const object = { metadata: { namespace: 'shop', name: 'images', ...metadata }, spec: { interval: '5m' } };
  const standby = standbyReason(object, { deployments: [], leases: [], at, ...controllers }, 'landfall');
  expect(standby?.cause).toEqual(cause && expect.stringMatching(cause));
});
