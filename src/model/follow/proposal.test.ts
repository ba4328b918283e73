import { expect, test } from 'vitest';
import { proposedNames, proposePolicies } from './proposal.ts';

const digest = `sha256:${'a'.repeat(64)}`;

test.for([
  [['r.example/shop/api:1.4', 'r.example/shop/web:v2.0.1'], [], { minor: ['r.example/shop/*'] }],
  [['redis:7', 'postgres:16-alpine'], [], { minor: ['docker.io/library/postgres', 'docker.io/library/redis'] }],
  [
    ['r.example/a:1', 'r.example/b:1', 'r.example/c'],
    [],
    { minor: ['r.example/a', 'r.example/b'], digest: ['r.example/c'] },
  ],
  [['r.example/a:1', 'r.example/b:1'], ['r.example/team/c:1'], { minor: ['r.example/a', 'r.example/b'] }],
  [['r.example/a:sha-1a77c3d', `r.example/b@${digest}`], [], { digest: ['r.example/a'] }],
])('%j beside %j', ([images, otherImages, wanted]) => {
  const policies = proposePolicies({ namespace: 'shop', names: ['a', 'b'], follow: 'minor', images, otherImages });
  expect(Object.fromEntries(policies.map(({ spec }) => [spec.follow, spec.images]))).toEqual(wanted);
});

test('each narrowing has names of its own', () => {
  const narrowings = [[], [{ matchLabels: { team: 'a' } }], [{ matchLabels: { team: 'b' } }], [undefined, ['a/*']]];
  expect(new Set(narrowings.flatMap(([selector, patterns]) => proposedNames(selector, patterns))).size).toBe(8);
});
