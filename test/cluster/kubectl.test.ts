import { readFileSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { openCompany } from '../support/kubectl/company.ts';
import { fileRows } from '../support/kubectl/files.ts';
import { loginRows } from '../support/kubectl/logins.ts';
import { proxyRows, serverRows, trustRows } from '../support/kubectl/networks.ts';
import { attempt, type Row, usual } from '../support/kubectl/row.ts';
import { hasPrivateNetworks } from '../support/private-network.ts';

// Each row is given to the real kubectl and to the built command. Both must do what the row states.

const idle = [];
afterAll(() => {
  for (const { network } of idle) network.close();
});

async function attemptBoth(row: Row) {
  const company = idle.pop() ?? (await openCompany());
  try {
    return [await attempt(company, row, 'kubectl'), await attempt(company, row, 'landfall')];
  } finally {
    idle.push(company);
  }
}

const reaches = (sees = {}) => ({ said: expect.any(String), seen: { ...usual, ...sees } });
const refuses = (words: RegExp) => ({ said: expect.stringMatching(words) });
const manual = readFileSync(new URL('../../docs/administration/connecting.md', import.meta.url), 'utf8');

describe.skipIf(!hasPrivateNetworks).each([
  ['kubeconfigs', fileRows],
  ['logins', loginRows],
  ['certificates', trustRows],
  ['proxies', proxyRows],
  ['servers', serverRows],
])('%s', (_topic, rows) => {
  test.concurrent.for(rows.map((row) => [row.name, row]))('%s', async ([, row]) => {
    const [kubectl, landfall] = await attemptBoth(row);
    expect(kubectl, `kubectl said: ${kubectl.said}`).toEqual(row.fails ? refuses(row.fails[0]) : reaches(row.sees));
    const { why, sees, says } = row.landfall ?? { sees: row.sees, says: row.fails?.[1] };
    expect(landfall, `Landfall said: ${landfall.said}`).toEqual(says ? refuses(says) : reaches(sees));
    expect(landfall.said).not.toMatch(/InternalError|\bsecret\b|p@ss|p%40ss/);
    if (why) expect(manual).toContain(why);
  });
});
