import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../../test/support/servers.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { fixedLogin } from '../../clients/kube/login.ts';
import { createServices } from '../../clients/services.ts';
import { freezeRestriction } from '../../model/gates/freeze.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { addFreezeGate } from './freeze-gate.ts';

/** A controller for the namespace argocd. `freezesAt` gives the freezes of a listing, or nothing to deny it. */
async function startGate(freezesAt: (url: string) => object[] | undefined) {
  const server = await serve(({ url }, response) => {
    if (url.includes('watch=true')) return;
    if (!url.includes('rolloutfreezes'))
      return response.end(JSON.stringify({ resources: [{ name: 'rolloutfreezes' }] }));
    const items = freezesAt(url);
    response.writeHead(items ? 200 : 403).end(JSON.stringify({ items, metadata: {} }));
  });
  const api = new KubeApi({ server: server.url, namespace: 'argocd', tls: {}, login: fixedLogin({}) });
  const runtime = new Runtime(api, createServices({ actor: 'controller' }), 'argocd', 'argocd');
  onTestFinished(() => runtime.stop().then(server.close));
  await addFreezeGate(runtime);
  return (restrictions, where) =>
    runtime.gates[0].restrictions(
      { metadata: { namespace: 'argocd' }, status: { restrictions } },
      runtime.cluster(),
      where,
    );
}

const freezeIn = (namespace) => ({ metadata: { namespace, name: 'sale', uid: namespace }, spec: { reason: 'Sale' } });

test('where one namespace cannot be read, only its own freezes are taken to stand', async () => {
  const restrictionsAfter = await startGate((url) => (url.includes('/shop/') ? undefined : []));
  const known = ['argocd', 'shop'].map(freezeIn).map(freezeRestriction);
  const where = { places: [{ namespace: 'argocd' }, { namespace: 'shop' }], isComplete: true };
  expect(await restrictionsAfter(known, where)).toEqual([known[1]]);
});

test('a freeze whose reason is hidden keeps it hidden while the target cannot be read', async () => {
  const restrictionsAfter = await startGate((url) => (url.includes('/bank/') ? [freezeIn('bank')] : []));
  const places = [{ namespace: 'argocd' }, { namespace: 'bank', isOnlyRendered: true }];
  const shown = await restrictionsAfter([freezeRestriction(freezeIn('bank'))], { places, isComplete: true });
  expect(shown).toMatchObject([{ name: 'sale', reason: 'Its reason is shown only where workloads run' }]);
  expect(await restrictionsAfter(shown, { places: [places[0]], isComplete: false })).toEqual(shown);
});
