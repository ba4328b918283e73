import { expect, test } from 'vitest';
import { isOfEarlierRevision } from './progress.ts';

test.each([
  { status: { currentPodHash: 'b' }, labels: { 'rollouts-pod-template-hash': 'a' }, isEarlier: true },
  { status: { currentPodHash: 'b' }, labels: { 'rollouts-pod-template-hash': 'b' }, isEarlier: false },
  { status: { updateRevision: 'db-b' }, labels: { 'controller-revision-hash': 'db-a' }, isEarlier: true },
  { status: { updateRevision: 'db-b' }, labels: { 'controller-revision-hash': 'b' }, isEarlier: false },
  { status: {}, labels: { 'controller-revision-hash': 'a' }, isEarlier: false },
  { status: { observedGeneration: '1' }, labels: {}, isEarlier: true },
])(
  'under a custom $status, a pod with $labels is of an earlier revision: $isEarlier',
  ({ status, labels, isEarlier }) => {
    expect(isOfEarlierRevision({ metadata: { labels } }, { metadata: { generation: 2 }, status })).toBe(isEarlier);
  },
);
