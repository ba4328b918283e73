import { expect, test, vi } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { newKeyPair } from '../../adapters/pullers/sealing.ts';
import { silentLog } from '../../base/log.ts';
import { CriError } from '../../clients/cri/client.ts';
import { carryOut } from './pull.ts';
import { Worklist } from './worklist.ts';

const task = (image: string, more = {}) => ({
  namespace: 'shop',
  image,
  policy: 'Always',
  timeoutSeconds: 60,
  batch: image,
  ...more,
});
const held = { id: digest('c'), repoDigests: [`other@${digest('0')}`, `api@${digest('a')}`, `api@${digest('b')}`] };
const hangs = (_request, signal) => new Promise((_resolve, reject) => signal.addEventListener('abort', reject));

test('a node makes only so many pulls at once, one of each batch, and reports a batch as a whole', async () => {
  const running = new Map();
  const pull = ({ image }) => new Promise((resolve) => running.set(image, () => resolve(running.delete(image))));
  const work = new Worklist({ pull, status: async () => held }, 2, silentLog, () => undefined);
  const tasks = { a: task('a'), b: task('b', { batch: 'a' }), c: task('c'), d: task('d') };
  const runs = (...images) => vi.waitFor(() => expect([...running.keys()]).toEqual(images), { interval: 1 });
  work.take({ spec: { tasks } }, newKeyPair(), 0);
  await runs('a', 'c');
  running.get('a')();
  await runs('c', 'b');
  expect(work.report(0).results).toEqual({});
  running.get('b')();
  await runs('c', 'd');
  const states = Object.values(work.report(60_000).results).map(({ state }) => state);
  expect(states).toEqual(['Pulled', 'Pulled', 'Accepted', 'Accepted']);
  for (const end of running.values()) end();
});

const refuses = (error) => () => Promise.reject(error);

test.each([
  { when: 'the content has several digests', more: { digest: digest('b') }, result: { imageId: `api@${digest('b')}` } },
  { when: 'it is other content', more: { digest: digest('f') }, result: { imageId: `api@${digest('a')}` } },
  {
    when: 'it is there already',
    more: { policy: 'IfNotPresent' },
    pull: refuses(new Error()),
    result: { state: 'Pulled' },
  },
  {
    when: 'only the second login works',
    pull: async ({ login }) => expect(login.username).toBe('two'),
    result: { state: 'Pulled' },
  },
  {
    when: 'the registry quotes a password',
    pull: refuses(new Error('not hunter2')),
    result: { state: 'Failed', message: 'not ***; not ***' },
  },
  { when: 'the runtime dies', pull: refuses(new CriError('gone', true)), result: { state: 'RuntimeDown' } },
  { when: 'the pull hangs', more: { timeoutSeconds: 0 }, pull: hangs, result: { state: 'TimedOut' } },
  { when: 'the image is gone at once', status: async () => undefined, result: { state: 'Failed' } },
])('reports $result when $when', async ({ more, result, pull = async () => undefined, status = async () => held }) => {
  const logins = ['one', 'two'].map((username) => ({ username, password: 'hunter2' }));
  expect(await carryOut({ pull, status }, task('api:1', more), logins, new AbortController().signal)).toMatchObject(
    result,
  );
});
