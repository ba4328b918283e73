import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../../test/support/servers.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { fixedLogin } from '../../clients/kube/login.ts';
import { createServices } from '../../clients/services.ts';
import { freezeRestriction } from '../../model/gates/freeze.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { addFreezeGate } from './freeze-gate.ts';

test('where one namespace cannot be read, only its own freezes are taken to stand', async () => {
  const server = await serve(({ url }, response) => {
    if (url.includes('watch=true')) return;
    if (!url.includes('rolloutfreezes'))
      return response.end(JSON.stringify({ resources: [{ name: 'rolloutfreezes' }] }));
    response.writeHead(url.includes('/shop/') ? 403 : 200).end(JSON.stringify({ items: [], metadata: {} }));
  });
  const api = new KubeApi({ server: server.url, namespace: 'argocd', tls: {}, login: fixedLogin({}) });
  const runtime = new Runtime(api, createServices({ actor: 'controller' }), 'argocd', 'argocd');
  onTestFinished(() => runtime.stop().then(server.close));
  await addFreezeGate(runtime);
  const restrictions = ['argocd', 'shop'].map((namespace) =>
    freezeRestriction({ metadata: { namespace, name: 'sale', uid: namespace }, spec: { reason: 'Sale' } }),
  );
  const rollout = { metadata: { namespace: 'argocd' }, status: { restrictions } };
  const where = { places: [{ namespace: 'argocd' }, { namespace: 'shop' }], isComplete: true };
  expect(await runtime.gates[0].restrictions(rollout, runtime.cluster(), where)).toEqual([restrictions[1]]);
});
