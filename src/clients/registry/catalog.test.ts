import { expect, test } from 'vitest';
import { lookups } from '../../../test/support/lookups.ts';
import { minute } from '../../base/duration.ts';
import { unreachable } from './errors.ts';
import { anonymous } from './login.ts';
import { OutOfRoom } from './memory.ts';

test.for([
  ["one tenant's lack of memory is not shared", new OutOfRoom(), 'tags'],
  ["the registry's fault is shared", new Error('no answer'), expect.any(Error)],
])('%s', async ([, error, second]) => {
  const { catalog } = lookups().services;
  const repository = { registry: 'registry.example.com', repository: 'public/api' };
  const answer = async (tenant: string, ask) =>
    (await catalog.answer({ repository, login: anonymous, about: 'tags', maxAgeMs: minute, tenant, ask })).result;
  expect(await answer('greedy', () => Promise.reject(unreachable(repository, error)))).toBeInstanceOf(Error);
  expect(await answer('shop', async () => 'tags')).toEqual(second);
});
