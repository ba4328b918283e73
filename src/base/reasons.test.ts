import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { reasons } from './reasons.ts';

test('the manual gives a meaning and a fix for each reason, and names no other', () => {
  const rows = readFileSync('docs/reference/reasons.md', 'utf8').matchAll(/^\| `(\w+)` +\| \S.* \| \S.* \|$/gm);
  expect([...rows].map(([, reason]) => reason)).toEqual(reasons);
});
