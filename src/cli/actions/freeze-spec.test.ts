import { expect, test } from 'vitest';
import { freezeName, freezeSpecOf, reachKey, reachOf } from './freeze-spec.ts';

const now = Date.parse('2027-01-01T00:00:00Z');
const specOf = (flags) => freezeSpecOf({ reason: 'Sale', ...flags }, now);

test.each([
  [{}, { hotfixes: 'Allow', until: undefined }],
  [
    { for: '90m', hotfixes: false },
    { until: '2027-01-01T01:30:00Z', hotfixes: 'Deny' },
  ],
  [
    { start: '2027-01-02 UTC', for: '1d' },
    { start: '2027-01-02T00:00:00Z', until: '2027-01-03T00:00:00Z' },
  ],
  [
    { start: '2026-12-31 UTC', for: '2d' },
    { start: undefined, until: '2027-01-02T00:00:00Z' },
  ],
  [{ allNamespaces: true }, { namespaces: ['*'] }],
])('%j makes %j', (flags, spec) => {
  expect(specOf(flags)).toMatchObject(spec);
});

test.each([
  [{ reason: ' ' }, 'needs a --reason'],
  [{ reason: 'x'.repeat(501) }, '--reason is longer'],
  [{ for: '1h', until: '18:00' }, '--until and --for'],
  [{ for: '0' }, '--for ends the freeze'],
  [{ until: '2026-01-01' }, 'not after now'],
  [{ start: '2027-02-01', until: '2027-01-15' }, 'not after --start'],
  [{ selector: '' }, 'not a label selector'],
  [{ selector: 'tier in (a b)' }, '-l is malformed'],
  [{ namespaces: [] }, '--namespaces is empty'],
  [{ namespaces: ['Shop'] }, 'namespaces[0]'],
  [{ namespaces: ['shop'], allNamespaces: true }, '-A covers'],
])('refuses %j', (flags, text) => {
  expect(() => specOf(flags)).toThrow(text);
});

test('one reach has one name, however it is spelled', () => {
  const nameOf = (flags) => freezeName(flags, specOf(flags));
  const flags = [{}, { selector: 'a=b,c' }, { selector: 'a=b' }, { allNamespaces: true }, { start: '2027-02-01' }];
  expect(new Set(flags.map(nameOf)).size).toBe(flags.length);
  expect(nameOf({ selector: 'c, a in (b)', for: '1h' })).toBe(nameOf({ selector: 'a=b,c' }));
  expect(reachKey({ selector: { matchLabels: { a: 'b' } } })).toBe(reachKey(reachOf({ selector: 'a=b' })));
  expect(() => nameOf({ name: 'Year End' })).toThrow('--name');
});
