import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../../test/support/servers.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { fixedLogin } from '../../clients/kube/login.ts';
import { commandFreezeGate } from './command-freezes.ts';

/** What a job in shop is told, whose listings of freezes work only in these namespaces. */
async function warningsOf({ isInstalled, mayList }) {
  const server = await serve(({ url }, response) => {
    const resources = isInstalled ? [{ name: 'rolloutfreezes' }] : [];
    if (!url.includes('rolloutfreezes')) return response.end(JSON.stringify({ resources }));
    const isAllowed = mayList.some((namespace) => url.includes(`/namespaces/${namespace}/`));
    const status = isInstalled ? 200 : 404;
    response.writeHead(isAllowed ? status : 403).end(JSON.stringify({ items: [], metadata: {} }));
  });
  const api = new KubeApi({ server: server.url, namespace: 'shop', tls: {}, login: fixedLogin({}) });
  onTestFinished(() => {
    api.close();
    server.close();
  });
  const warnings = [];
  const gate = commandFreezeGate({ api, home: 'landfall', homeFlag: '--home', warn: (text) => warnings.push(text) });
  const cluster = { api };
  const observation = { cluster, sources: [], workloads: [] };
  const pass = { request: { namespace: 'shop', spec: {} }, ports: { cluster, now: Date.now }, observation };
  expect([await gate.check(pass, []), await gate.recheck(pass, {})]).toEqual([undefined, undefined]);
  return warnings;
}

test.each([
  { isInstalled: true, mayList: ['shop', 'landfall'], unread: [] },
  { isInstalled: true, mayList: ['shop'], unread: ['landfall'] },
  { isInstalled: true, mayList: [], unread: ['landfall', 'shop'] },
  { isInstalled: false, mayList: ['shop'], unread: [] },
  { isInstalled: false, mayList: [], unread: [] },
])('a job that may list $mayList is warned once of $unread; installed: $isInstalled', async ({ unread, ...given }) => {
  const expected = unread.map((namespace) =>
    expect.stringContaining(`Freezes in namespace ${namespace} cannot be read`),
  );
  expect((await warningsOf(given)).sort()).toEqual(expected);
});
