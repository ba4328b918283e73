import { expect, test } from 'vitest';
import { objectionTo } from './guard.ts';

const json = { 'content-type': 'application/json' };

test.for([
  ['its own page', 'GET /api/updates', { 'sec-fetch-site': 'same-origin' }, true],
  ['curl', 'GET /api/updates', {}, true],
  ['a link from a chat', 'GET /', { 'sec-fetch-site': 'cross-site' }, true],
  ['an IPv6 address', 'GET /', { host: '[::1]:7428' }, true],
  ['a listed name', 'GET /', { host: 'Landfall.example.com' }, true],
  ['its own button', 'POST /api/steer', { ...json, origin: 'http://localhost:7428' }, true],
  ['a name that was pointed here', 'GET /', { host: 'localhost.example.com:7428' }, false],
  ['no name', 'GET /', { host: '' }, false],
  ['another port of this machine', 'GET /api/updates', { 'sec-fetch-site': 'same-site' }, false],
  ['another site, in an old browser', 'POST /api/steer', { ...json, origin: 'http://localhost:1' }, false],
  ['a sandboxed frame', 'POST /api/steer', { ...json, origin: 'null' }, false],
  ['a form', 'POST /api/steer', { 'content-type': 'text/plain' }, false],
])('%s', ([, request, given, isAllowed]) => {
  const [method, path] = request.split(' ');
  const headers = { host: 'localhost:7428', ...given };
  const objection = objectionTo({ method, path, header: (name) => headers[name] }, ['landfall.example.com']);
  expect(objection === undefined).toBe(isAllowed);
});
