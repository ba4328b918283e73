import { expect, test } from 'vitest';
import { listenAt, parseAddress } from './listen.ts';

test.each([
  [':8080', { host: undefined, port: 8080 }],
  ['127.0.0.1:0', { host: '127.0.0.1', port: 0 }],
  ['[::1]:9090', { host: '::1', port: 9090 }],
])('%s is an address', (text, address) => {
  expect(parseAddress('--flag', text)).toEqual(address);
});

test.each(['8080', 'localhost', ':65536', 'http://localhost:80', ''])('"%s" is refused', (text) => {
  expect(() => parseAddress('--flag', text)).toThrow(`--flag does not take "${text}"`);
});

test('a port that is taken is refused, naming the flag', async () => {
  const first = await listenAt('--one', '127.0.0.1:0', () => undefined);
  await expect(listenAt('--two', `127.0.0.1:${first.port}`, () => undefined)).rejects.toThrow(/--two .*EADDRINUSE/);
  await first.close();
});
