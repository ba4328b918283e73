import { expect, test } from 'vitest';
import { mayCarryLogin } from './redirects.ts';

test.each([
  ['https://git.example.com/a', 'https://git.example.com/b', true],
  ['http://git.example.com/a', 'https://git.example.com/a', true],
  ['https://git.example.com/a', 'http://git.example.com/a', false],
  ['https://git.example.com/a', 'https://git.example.com:8443/a', false],
  ['http://git.example.com:3000/a', 'https://git.example.com/a', false],
  ['https://git.example.com/a', 'https://pages.git.example.com/a', false],
])('from %s to %s: %s', (from, to, may) => {
  expect(mayCarryLogin(new URL(from), new URL(to))).toBe(may);
});
