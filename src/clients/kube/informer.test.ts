import { expect, onTestFinished, test } from 'vitest';
import { until } from '../../../sandbox/exec.ts';
import { serve } from '../../../test/support/servers.ts';
import { KubeApi } from './api.ts';
import { configMaps } from './builtin.ts';
import { Informer } from './informer.ts';
import { fixedLogin } from './login.ts';

const object = (name, version) => ({
  metadata: { name, namespace: 'shop', resourceVersion: `${version}` },
  data: { version },
});
const line = (type, body) => `${JSON.stringify({ type, object: body })}\n`;

/** The first listing has `old`, in the second of two pages. Later ones, and the watch after the fault, have `new`. */
async function watchThrough(fault) {
  let [lists, watches] = [0, 0];
  const server = await serve((request, response) => {
    const query = new URL(request.url, server.url).searchParams;
    if (query.has('watch')) return ++watches === 1 ? fault(response) : response.write(line('ADDED', object('new', 9)));
    if (!query.has('continue')) return response.end(JSON.stringify({ items: [], metadata: { continue: 'more' } }));
    response.end(
      JSON.stringify({
        items: [++lists === 1 ? object('old', 1) : object('new', 9)],
        metadata: { resourceVersion: '5' },
      }),
    );
  });
  const api = new KubeApi({ server: server.url, tls: {}, login: fixedLogin({}) });
  const informer = new Informer(api, configMaps, {}, { watchMs: 400 });
  informer.onChange(() => {
    throw new Error('a broken handler must not end the watch');
  });
  onTestFinished(() => [informer.stop(), server.close()]);
  await until('the new object', () => informer.store.get('shop/new'), 30_000, 10);
  return { informer, server, names: informer.store.all().map(({ metadata }) => metadata.name) };
}

test.each([
  { fault: '410 as a status', cause: (response) => response.writeHead(410).end(), names: ['new'] },
  { fault: '410 as an event', cause: (response) => response.end(line('ERROR', { code: 410 })), names: ['new'] },
  { fault: '500', cause: (response) => response.writeHead(500).end('<html>'), names: ['old', 'new'] },
  { fault: 'silence before the headers', cause: () => undefined, names: ['old', 'new'] },
  { fault: 'silence after them', cause: (response) => response.flushHeaders(), names: ['old', 'new'] },
  {
    fault: 'a cut in the middle of an event',
    cause: (response) => response.write('{"type":"ADD', () => response.destroy()),
    names: ['old', 'new'],
  },
])('a watch survives $fault', async ({ cause, names }) => {
  expect((await watchThrough(cause)).names).toEqual(names);
});

test('a watch goes on from its last bookmark, and an older copy never replaces a newer one', async () => {
  const { informer, server } = await watchThrough((response) =>
    response.end(line('BOOKMARK', { metadata: { resourceVersion: '7' } })),
  );
  expect(server.requests.filter(({ url }) => url.includes('watch'))[1].url).toContain('resourceVersion=7');
  informer.offer(object('new', 10));
  informer.offer(object('new', 9));
  expect(informer.store.get('shop/new').data.version).toBe(10);
});

/** The second listing waits for `meanwhile`. It is at version 20, and has `kept` alone. */
async function listAgain(meanwhile) {
  let [lists, watches] = [0, 0];
  const server = await serve((request, response) => {
    if (request.url.includes('watch='))
      return ++watches === 1 ? response.writeHead(410).end() : response.flushHeaders();
    if (++lists > 1) meanwhile(informer);
    const items = lists === 1 ? [object('kept', 1), object('deleted', 2)] : [object('kept', 1)];
    response.end(JSON.stringify({ items, metadata: { resourceVersion: lists === 1 ? '5' : '20' } }));
  });
  const informer = new Informer(new KubeApi({ server: server.url, tls: {}, login: fixedLogin({}) }), configMaps, {});
  onTestFinished(() => [informer.stop(), server.close()]);
  await until('the second watch', () => watches === 2, 30_000, 10);
  return informer;
}

const versions = ({ store }) =>
  Object.fromEntries(store.all().map(({ metadata, data }) => [metadata.name, data.version]));

test.each([
  { when: 'during', write: object('deleted', 10), left: { kept: 1 } },
  { when: 'after', write: object('deleted', 10), left: { kept: 1 } },
  { when: 'during', write: object('kept', 21), left: { kept: 21 } },
  { when: 'during', write: object('made', 21), left: { kept: 1, made: 21 } },
  { when: 'after', write: object('made', 21), left: { kept: 1, made: 21 } },
])('a write to $write.metadata.name that is offered $when a listing leaves $left', async ({ when, write, left }) => {
  const informer = await listAgain((listing) => when === 'during' && listing.offer(write));
  if (when === 'after') informer.offer(write);
  expect(versions(informer)).toEqual(left);
});

test('a write that is offered after the watch saw the deletion does not bring the object back', async () => {
  const { informer } = await watchThrough((response) => response.end(line('DELETED', object('old', 8))));
  informer.offer(object('old', 7));
  expect(versions(informer)).toEqual({ new: 9 });
});
