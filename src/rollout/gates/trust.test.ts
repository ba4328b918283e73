import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { sigstoreAuthority } from '../../../test/support/sigstore.ts';
import { configSchema } from '../../model/api/config.ts';
import { validate } from '../../model/api/fields.ts';
import { readTrust } from './trust.ts';

const { root } = await sigstoreAuthority();
const [line, pretty] = [JSON.stringify(root), JSON.stringify(root, null, 2)];
const folder = mkdtempSync(join(tmpdir(), 'landfall-roots-'));
const file = join(folder, 'trusted_root.json');
afterAll(() => rmSync(folder, { recursive: true }));

function readSaved(content, ...others) {
  writeFileSync(file, content);
  return readTrust([{ file }, ...others]);
}

test.each([
  ['one root', pretty, 1],
  ['JSON Lines from Windows', `\uFEFF${line}\r\n\r\n${line}\r\n`, 2],
  ['what PowerShell redirects', Buffer.from(`\uFEFF${line}\r\n`, 'utf16le'), 1],
])('reads %s', async (_what, content, count) => {
  const { roots, fault } = await readSaved(content);
  expect([roots.length, fault]).toEqual([count, undefined]);
});

test.each([
  ['an empty file', '', 'no trusted root'],
  ['a file that is cut short', `${line}\n${line.slice(0, 100)}`, 'no trusted root'],
  ["TUF's own root.json", '{"signed":{"_type":"root"}}', 'no trusted root'],
  ['a root with no clock', JSON.stringify({ ...root, tlogs: [], timestampAuthorities: [] }), 'no signing time'],
  ['a log in place of a list', JSON.stringify({ ...root, tlogs: root.tlogs[0] }), 'tlogs is not a list'],
])('names %s, and keeps the other roots', async (_what, content, why) => {
  const { roots, fault } = await readSaved(content, { content: line });
  expect(roots).toHaveLength(1);
  expect(fault).toContain(`trustedRoots[0], ${file}, cannot be used: `);
  expect(fault).toContain(why);
});

test.each([
  ['tlogs', { ...root.tlogs[0], publicKey: { rawBytes: 'AAAA' } }],
  ['tlogs', { ...root.tlogs[0], publicKey: { rawBytes: 'AAAA', keyDetails: 'A_NEW_TYPE' } }],
  ['ctlogs', {}],
  ['certificateAuthorities', { certChain: { certificates: [{ rawBytes: 'AAAA' }] } }],
  ['timestampAuthorities', {}],
])('skips and names one of %s that cannot be read, and keeps the rest', async (list, entry) => {
  const { roots, fault } = await readSaved(`${line}\n${JSON.stringify({ ...root, [list]: [entry, ...root[list]] })}`);
  expect(roots.map((one) => one[list].length)).toEqual([root[list].length, root[list].length]);
  expect(fault).toBe(`trustedRoots[0], ${file}, is used without ${list}[0] of root 2, which Landfall cannot read.`);
});

test('the id follows the content, and is gone with the file', async () => {
  const ids = [await readSaved(line), await readSaved(line), await readSaved(`${line}\n${line}`)].map(({ id }) => id);
  expect(new Set(ids).size).toBe(2);
  rmSync(file);
  expect(await readTrust([{ file }])).toEqual({ roots: [], id: '', fault: expect.stringContaining('ENOENT') });
});

test.each([
  [{}, 'trustedRoots[0]: expected exactly one of file, content'],
  [{ file: 'a', content: line }, 'trustedRoots[0]: expected exactly one of file, content'],
  [{ content: 'trusted_root.json' }, 'trustedRoots[0].content: expected a trusted root'],
])('a configuration is refused for entry %#', (entry, cause) => {
  expect(() => validate(configSchema, { trustedRoots: [entry] }, 'It')).toThrow(cause);
});
