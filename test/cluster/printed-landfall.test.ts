import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import * as landfall from '../../src/model/commands/landfall.ts';
import { until } from '../support/cluster.ts';
import { rolloutFreeze } from '../support/freezes.ts';
import { kruiseJob } from '../support/kruise.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { hostile, testEachCommand } from '../support/printed-commands.ts';
import { because } from '../support/rollouts.ts';

/** For a command that names no namespace, as its reader has it in their context. */
async function inOwnNamespace(site) {
  const KUBECONFIG = join(site.folder, 'own.kubeconfig');
  writeFileSync(KUBECONFIG, readFileSync(site.sandbox.kubeconfig));
  await site.sandbox.kubectl([
    '--kubeconfig',
    KUBECONFIG,
    'config',
    'set-context',
    '--current',
    '--namespace',
    site.namespace,
  ]);
  return { env: { KUBECONFIG } };
}

/** A rollout that would move a Deployment with no pods. */
async function heldRollout(site, spec = {}, annotations = {}) {
  const pushed = await site.push(site.image('api:2'), 'two');
  const rollout = { ...imageRollout('api', site.image('api:2'), spec), metadata: { name: 'api', annotations } };
  await site.create(deployment('api', site.image('api:1'), { replicas: 0 }), rollout);
  return pushed;
}

async function frozenRollout(site) {
  await site.create(rolloutFreeze('year-end'));
  const pushed = await heldRollout(site);
  await site.controller();
  await site.statusOf('api', because('Frozen'));
  return pushed;
}

async function expectWritten(site, { pinned }) {
  await site.statusOf('api', 'NoPods');
  expect(await site.imageOf('api')).toBe(pinned);
}

testEachCommand(landfall, {
  async help(_site, run) {
    expect(await run(undefined)).toContain('set-image');
    expect(await run('agent')).toContain('--node');
  },
  async listRollouts(site, run) {
    await heldRollout(site);
    expect((await run.start([]).done).text).toContain(site.namespace);
  },
  async listVersions(site, run) {
    for (const tag of ['1.0.0', '1.1.0']) await site.push(site.image(`api:${tag}`), tag);
    expect(await run(site.image('api'))).toMatch(/1\.1\.0/);
  },
  async resolve(site, run) {
    const { pinned } = await site.push(site.image('api:1'), 'one');
    expect(await run(site.image('api:1'))).toContain(pinned);
  },
  async serveAllNamespaces(_site, run) {
    const { output } = run.start([], { after: ' --port 0' });
    const [url] = await until('its address', () => /http:\/\/\S+/.exec(output.text));
    expect((await fetch(url)).status).toBe(200);
  },
  async setImage(site, run) {
    await site.push(site.image('api:2'), 'two');
    const path = join(site.folder, hostile, 'api.json');
    mkdirSync(join(site.folder, hostile));
    writeFileSync(path, JSON.stringify(deployment('api', site.image('api:1'))));
    await run(hostile, [site.image('api:2')]);
    expect(readFileSync(path, 'utf8')).toContain(site.image('api:2'));
  },
  async importKruiseJobs(site, run) {
    await site.create(kruiseJob('warm', { images: [site.image('api:1')] }));
    await run.with(await inOwnNamespace(site))();
    expect((await site.get('ImagePull', 'warm')).spec.images).toEqual([site.image('api:1')]);
  },
  async check(site, run) {
    await site.push(site.image('api:1'), 'one');
    await site.run(deployment('api', site.image('api:1')));
    expect(await run.with({ after: ' -o wide' })(site.namespace)).toContain('api');
  },
  async installCrds(_site, run) {
    expect(await run(undefined)).toContain('imagerollouts.landfall.dev serverside-applied');
    expect(await run('kruise')).toContain('imagepulljobs.apps.kruise.io serverside-applied');
  },
  async rollout(site, run) {
    const { pinned } = await site.push(site.image('web:2'), 'two', { architecture: 's390x' });
    await site.create(deployment('api', site.image('api:1'), { replicas: 0 }));
    await run(site.namespace, 'deployment/api', {
      images: [`app=${pinned}`],
      forceLive: true,
      waive: ['Platform', 'Pull'],
    });
    expect(await site.imageOf('api')).toBe(pinned);
    const next = await site.push(site.image('web:3'), 'three');
    const matchExpressions = [{ key: 'app', operator: 'In', values: ['api', 'web'] }];
    await run(site.namespace, { kind: 'Deployment', selector: { matchExpressions } }, { images: [next.pinned] });
    expect(await site.imageOf('api')).toBe(next.pinned);
  },
  async steer(site, run) {
    const pushed = await heldRollout(site, {}, { 'landfall.dev/suspend': 'true' });
    await site.controller();
    await site.statusOf('api', because('Suspended'));
    expect((await run.start([site.namespace, 'status', 'api']).done).text).toContain('Suspended');
    await run(site.namespace, 'resume --retry', 'api');
    await expectWritten(site, pushed);
  },
  async approve(site, run) {
    const pushed = await heldRollout(site, { gates: { approval: 'Manual' } });
    await site.controller();
    await site.statusOf('api', because('AwaitingApproval'));
    await run(site.namespace, 'api', [pushed.digest]);
    await expectWritten(site, pushed);
  },
  async hotfix(site, run) {
    const pushed = await frozenRollout(site);
    await run(site.namespace, 'api', [pushed.digest]);
    await expectWritten(site, pushed);
  },
  async unfreeze(site, run) {
    const pushed = await frozenRollout(site);
    await run(site.namespace, 'year-end');
    await expectWritten(site, pushed);
  },
  async promote(site, run) {
    const pushed = await site.push(site.image('api:2'), 'two');
    // With no pods, the upstream proves nothing.
    await site.create(
      ...['staging', 'api'].map((name) => deployment(name, site.image('api:1'), { replicas: 0 })),
      imageRollout('staging', site.image('api:2'), { promoteTo: [site.namespace] }),
      imageRollout('api', site.image('api'), { from: [{ name: 'staging' }] }),
    );
    await site.controller();
    await site.statusOf('api', ({ upstreams }) => upstreams?.[0].images);
    await run.with({ code: 1 })(site.namespace, 'api');
    await run(site.namespace, 'api', { force: true });
    await expectWritten(site, pushed);
    const { requests } = await site.statusOf('api', 'NoPods');
    expect(requests).toMatchObject([{ event: 'promote', by: 'admin', reason: 'WHY' }]);
  },
  async steerAll(site, run) {
    const pause = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'landfall-pause' } };
    await site.create(pause);
    const pushed = await heldRollout(site);
    await site.controller();
    await site.statusOf('api', because('Paused'));
    await run(site.namespace, 'resume');
    await expectWritten(site, pushed);
  },
});
