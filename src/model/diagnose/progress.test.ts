import { expect, test } from 'vitest';
import { crashing, pod } from '../../../test/support/objects.ts';
import { statefulSetProgress } from './progress.ts';

const [good, bad] = ['a', 'b'].map((letter) => `sha256:${letter.repeat(64)}`);

function onDeleteSet(pods) {
  const template = { spec: { containers: [{ name: 'app', image: `shop/db:1@${good}` }] } };
  const spec = { replicas: pods.length, updateStrategy: { type: 'OnDelete' } };
  const object = { metadata: { namespace: 'shop', name: 'db' }, spec, status: { availableReplicas: pods.length } };
  return statefulSetProgress({ kind: 'StatefulSet', object, template, pods });
}

test('a pod that runs the pinned digest by its bare tag need not be deleted', () => {
  const runs = (digest) => pod('db-0', 'shop/db:1', { imageID: `docker.io/shop/db@${digest}` });
  expect(onDeleteSet([runs(good)])).toBeUndefined();
  expect(onDeleteSet([runs(bad)]).problem.reason).toBe('ManualRollout');
});

test('the pod to delete first is one that serves nothing', () => {
  const pods = [pod('db-0', `shop/db:2@${bad}`, { status: crashing }), pod('db-1', `shop/db:2@${bad}`)];
  expect(onDeleteSet(pods).problem.fix).toMatch(/delete pod db-0$/);
});
