import { expect } from 'vitest';
import { errorBody, type Handler, inTurn, type Row, readsMore, reply } from './scene.ts';

const hangUp: Handler = ({ socket }) => socket.destroy();
const reset: Handler = ({ socket }) => socket.resetAndDestroy();
const cutShort: Handler = ({ socket }, response) =>
  response.writeHead(200, { 'content-length': 1000 }).write('{"name":', () => socket.destroy()) || true;

function faults(when: string, kind: RegExp, handlers: Handler[], more: Partial<Row> = {}): Row {
  return { when, ask: 'ls', setUp: ({ registry }) => registry.on(kind, inTurn(...handlers)), ...more };
}

const limited = (headers = {}) => reply(429, headers, errorBody('TOOMANYREQUESTS', 'slow down'));

export const retries: Row[] = [
  ...[
    [408, 429],
    [499, 500],
    [502, 503],
    [504, 522],
  ].map((statuses) =>
    faults(
      `${statuses.join(', then ')}`,
      /tags/,
      statuses.map((status) => reply(status)),
    ),
  ),
  faults('two faults at a HEAD', /manifests/, [reply(503), reply(502)], {
    ask: 'digest',
    // A GET would count as a pull.
    saw: ({ registry }) => expect(registry.seen(/HEAD manifests/)).toHaveLength(3),
  }),
  faults('four faults at a manifest', /manifests/, Array(4).fill(reply(503)), { ask: 'digest' }),
  faults('two faults at a config', /blobs/, [reply(500), reply(500)], { ask: 'config' }),
  faults('two faults at whatever comes first', /./, [reply(503), reply(503)], { ask: 'digest' }),
  faults('two connections are reset', /tags/, [reset, reset]),
  faults('two connections are closed', /tags/, [hangUp, hangUp]),
  faults('a connection is closed, and then comes a 502', /manifests/, [hangUp, reply(502)], { ask: 'manifest' }),
  faults('a body is cut short', /tags/, [cutShort], readsMore(/unexpected EOF/)),
  faults('Retry-After is a second', /tags/, [limited({ 'retry-after': '1' })]),
  faults('Retry-After has passed', /tags/, [limited({ 'retry-after': 'Mon, 01 Jan 2001 00:00:00 GMT' })]),
  faults('Retry-After is nonsense', /tags/, [limited({ 'retry-after': 'soon' })]),
  faults('Retry-After is a minute', /tags/, [limited({ 'retry-after': '60' })], {
    landfall: /^RateLimited/,
    why: 'A client that asks again before Retry-After risks a ban for all who share its login or address.',
    saw: ({ registry }, tool) => expect(registry.seen(/tags/)).toHaveLength(tool === 'crane' ? 2 : 1),
  }),
  faults('HEAD alone is rate limited', /HEAD/, Array(9).fill(limited()), {
    ask: 'digest',
    landfall: /^RateLimited/,
    why: 'A GET counts as a pull, and would spend the quota that the nodes need.',
  }),
  faults('429 without end', /tags/, Array(9).fill(limited()), {
    landfall: /^RateLimited/,
    crane: /TOOMANYREQUESTS/,
    saw: ({ registry }) => expect(registry.seen(/tags/)).toHaveLength(3),
  }),
  faults('503 without end', /tags/, Array(9).fill(reply(503)), {
    landfall: /^RegistryUnreachable.*503/,
    crane: /503/,
    saw: ({ registry }) => expect(registry.seen(/tags/)).toHaveLength(3),
  }),
  faults('a 501 is final', /tags/, [reply(501)], {
    landfall: /^RegistryUnreachable.*501/,
    crane: /501/,
    saw: ({ registry }) => expect(registry.seen(/tags/)).toHaveLength(1),
  }),
  {
    when: 'every connection serves one request',
    ask: 'config',
    setUp: ({ registry }) => registry.on(/./, (_request, response) => void response.setHeader('connection', 'close')),
  },
];
