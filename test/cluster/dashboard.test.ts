import { expect } from 'vitest';
import { openPage } from '../support/browser.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { serve } from '../support/servers.ts';

async function startUi(site, args = [], env = {}) {
  const ui = site.start(['ui', '--port', '0', ...args], { env });
  await ui.says('Ctrl-C ends it');
  return { ...ui, address: await until('its address', () => ui.output.stdout.trim()) };
}

const row = (page, ...texts) =>
  texts.reduce((rows, hasText) => rows.filter({ hasText }), page.getByRole('navigation').getByRole('link'));
const steer = (address, body, headers = {}) =>
  fetch(`${address}api/steer`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });

realTest('the dashboard shows what check finds, then follows a rollout that is approved in it', async ({ site }) => {
  const [image, other] = [site.image('api:dev'), site.image('web:1')];
  const [old] = await Promise.all([site.push(image, 'one'), site.push(other, 'web')]);
  const [[pod]] = await Promise.all([site.run(deployment('api', image)), site.run(deployment('a-web', other))]);
  await site.push(image, 'two');
  const [{ address }, { page, errors }] = await Promise.all([startUi(site, ['-n', site.namespace]), openPage(site)]);

  await page.goto(address);
  await row(page, 'a-web', 'Current').waitFor();
  expect(await row(page).first().innerText()).toMatch(/Stale[\s\S]*api[\s\S]*TagMoved/);
  await page.keyboard.press('j');
  const detail = page.getByRole('article');
  expect(await detail.locator('.node').innerText()).toMatch(
    new RegExp(`${pod.spec.nodeName}[^]*${pod.metadata.name}[^]*${old.digest.slice(7, 19)} · Stale`),
  );
  const staleColour = await detail.locator('.dot').evaluate((dot) => getComputedStyle(dot).backgroundColor);
  await page.keyboard.press('c');
  await detail.getByText('Copied').waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(
    `landfall rollout -n ${site.namespace} deployment/api`,
  );

  await site.controller();
  await site.create(imageRollout('api', image, { gates: { approval: 'Manual' } }));
  await row(page, 'AwaitingApproval').click();
  const stages = () => detail.getByRole('listitem').evaluateAll((items) => items.map(({ title }) => title).join());
  await detail.getByRole('button', { name: 'Approve' }).click();
  expect(await stages()).toBe('resolve: done,preflight: held,pre-pull: ahead,write: ahead,verify: ahead');
  const stale = await steer(address, { namespace: site.namespace, name: 'api', verb: 'approve', attempt: 'earlier' });
  expect((await stale.json()).cause).toContain('has moved on');
  expect((await site.get('ImageRollout', 'api')).metadata.annotations).toBeUndefined();
  await detail.getByRole('button', { name: 'Confirm: approve api' }).click();
  await row(page, 'rollout of', 'Verified').waitFor();
  expect(await site.versions('api')).toEqual(['two']);
  expect(await stages()).toBe('resolve: done,preflight: done,pre-pull: done,write: done,verify: done');
  expect(await detail.locator('.dot').evaluate((dot) => getComputedStyle(dot).backgroundColor)).not.toBe(staleColour);
  expect(errors).toEqual([]);
});

test('text from the cluster stays text, a link shows the same view, and a lost server is said', async ({ site }) => {
  const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
  await site.create(imageRollout('odd', site.image('odd:1')), imageRollout('unseen', site.image('odd:1')));
  const attempt = { id: 'a', key: 'k', stage: 'write', startedAt: '2026-01-01T00:00:00Z', pullRequest: 'javascript:1' };
  const status = { observedGeneration: 1, phase: 'Blocked', reason: markup, cause: markup, fix: markup, attempt };
  await site.patch('ImageRollout', 'odd', { status }, 'status');
  // Without the right to list everywhere, it shows the context's namespace.
  const everything = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] }];
  const ui = await startUi(site, [], { KUBECONFIG: await site.account(everything) });
  const { page, errors } = await openPage(site, { colorScheme: 'dark' });

  await page.goto(ui.address);
  await row(page, 'unseen', 'No controller has seen this spec').waitFor();
  await page.keyboard.press('/');
  await page.keyboard.type('onerror blocked');
  await page.keyboard.press('Enter');
  await page.getByRole('article').waitFor();
  const link = page.url();
  await page.goto('about:blank');
  await page.goto(link);
  expect(await page.getByRole('article').innerText()).toContain(markup);
  expect(await row(page).count()).toBe(1);
  expect(await page.locator('main img, main script, article a').count()).toBe(0);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await page.keyboard.press('t');
  expect(await background()).not.toBe(dark);
  await page.getByRole('button', { name: 'Suspend' }).dblclick();
  await page.getByRole('button', { name: 'Confirm: suspend odd' }).click();
  expect(await until('the answer', () => page.locator('output').innerText())).toMatch(
    /cannot patch resource "imagerollouts"/,
  );
  expect((await ui.stop()).code).toBe(0);
  await page.getByText('what is shown may be old').waitFor();
  expect(errors).toEqual([]);
});

test("other sites can neither read nor drive it, and the controller's is read-only", async ({ site }) => {
  await site.create(imageRollout('api', site.image('api:1')));
  const { address } = await startUi(site, ['-n', site.namespace]);
  using elsewhere = await serve((_request, response) => response.writeHead(200, { 'content-type': 'text/html' }).end());
  const { page } = await openPage(site);
  const request = { namespace: site.namespace, name: 'api', verb: 'suspend' };

  await page.goto(elsewhere.url);
  const outcomes = await page.evaluate(
    async ([target, body]) => {
      const json = { method: 'POST', body, headers: { 'content-type': 'application/json' } };
      const tries = [['api/updates'], ['api/steer', json], ['api/steer', { method: 'POST', body, mode: 'no-cors' }]];
      const settled = await Promise.allSettled(tries.map(([path, init]) => fetch(target + path, init)));
      return settled.map(({ status }) => status);
    },
    [address, JSON.stringify(request)],
  );
  expect(outcomes).toEqual(['rejected', 'rejected', 'rejected']);
  expect((await page.goto(address.replace('127.0.0.1', 'rebound.test'))).status()).toBe(403);
  expect((await fetch(address)).headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
  expect((await steer(address, { ...request, namespace: 'default' })).status).toBe(400);

  const controller = await site.controller({ args: ['--ui-address', '127.0.0.1:0', '--ui-host', 'landfall.test'] });
  const [, port] = /"port":(\d+),"msg":"serving the dashboard"/.exec(controller.output.stderr);
  await page.goto(`http://landfall.test:${port}/`);
  await row(page, 'TargetNotFound').click();
  expect(await page.getByRole('article').getByRole('button').allInnerTexts()).toEqual(['✕', 'Copy']);
  expect((await steer(`http://127.0.0.1:${port}/`, request)).status).toBe(403);
  expect((await site.get('ImageRollout', 'api')).metadata.annotations).toBeUndefined();
  expect((await steer(address, request)).status).toBe(200);
  expect((await site.get('ImageRollout', 'api')).metadata.annotations['landfall.dev/suspend']).toBe('true');
  const { requests } = await site.statusOf('api', (status) => status.requests);
  expect(requests).toMatchObject([{ event: 'suspend', by: 'admin' }]);
});

test('with 1,000 rollouts, only the rows in sight are drawn, and the last is in reach', async ({ site }) => {
  const [{ address }, { page }] = await Promise.all([startUi(site, ['-n', site.namespace]), openPage(site)]);
  const card = { kind: 'rollout', namespace: 'shop', summary: '', notes: [], images: [] };
  const changed = Array.from({ length: 1000 }, (_, index) => ({
    ...{ ...card, id: `rollout/shop/${index}`, name: `app-${String(index).padStart(3, '0')}`, subject: `job/${index}` },
    ...(index === 500 ? { state: 'Failed', tone: 'bad' } : { state: 'Verified', tone: 'good' }),
  }));
  const update = { about: { server: 'cluster', notices: [], loading: false }, changed, removed: [] };
  await page.route('**/api/updates', (route) =>
    route.fulfill({ contentType: 'text/event-stream', body: `data: ${JSON.stringify(update)}\n\n` }),
  );

  await page.goto(address);
  expect(await row(page).first().innerText()).toContain('app-500');
  expect(await row(page).count()).toBeLessThan(40);
  await page.goto(`${address}#open=rollout/shop/999`);
  await row(page, 'app-999').waitFor();
  expect(await row(page).count()).toBeLessThan(40);
});
