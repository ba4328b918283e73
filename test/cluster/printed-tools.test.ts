import { X509Certificate } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { registryLogin } from '../../sandbox/cluster/layout.ts';
import { exec } from '../../sandbox/exec.ts';
import * as tools from '../../src/model/commands/tools.ts';
import { authority } from '../support/certificates.ts';
import { sealedEnv } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { cosignKey, sealed } from '../support/cosign.ts';
import { cosignKeyless } from '../support/cosign-keyless.ts';
import { helmFleet, kustomizedFleet } from '../support/flux/fleet.ts';
import { Flux } from '../support/flux/index.ts';
import { Origin } from '../support/git.ts';
import { startGitea } from '../support/gitea.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { argoRollout, realArgoRollouts, rolloutKind, startArgoRollouts } from '../support/operators/argo-rollouts.ts';
import { programsOf } from '../support/paste.ts';
import { hostile, testEachCommand } from '../support/printed-commands.ts';
import { slsa1, workflow } from '../support/sigstore.ts';
import { submodules } from '../support/submodules.ts';

/** Stands in for a program that no package has, and prints the words that it is given. */
function echoing(site, program: string) {
  writeFileSync(join(programsOf(site), program), '#!/bin/sh\nprintf "[%s]" "$@"\n', { mode: 0o755 });
}

function originOf(site, files = { README: 'shop' }) {
  const origin = new Origin(files);
  site.onClose(() => origin.close());
  return origin;
}

const git = (site, ...args: string[]) => exec('git', args, { cwd: site.folder, env: { PATH: sealedEnv.PATH } });

async function deployedBy(site, fleet, kind: string, name: string) {
  await site.push(site.image('api:1'), 'one');
  const flux = await Flux.start(site);
  await flux.bootstrap(fleet(site, site.image('api')));
  return { flux, object: { kind, ...(await flux.condition(kind, name)) } };
}

/** A rollout that the gates hold, and the flags that keep cosign to an authority of the test's own. */
async function heldByGates(site, gates) {
  const [{ digest }, cosign] = await Promise.all([site.push(site.image('api:2'), 'two'), cosignKeyless(site, 'own')]);
  const config = join(site.folder, 'landfall.yaml');
  writeFileSync(config, JSON.stringify({ trustedRoots: [{ file: cosign.rootFile }] }));
  await site.create(deployment('api', site.image('api:1'), { replicas: 0 }));
  const input = JSON.stringify(imageRollout('api', site.image('api:2'), { gates }));
  const args = ['rollout', '-f', '-', '--config', config, '-o', 'json'];
  return {
    image: `${site.image('api')}@${digest}`,
    offline: { after: ` ${cosign.flags('v3', workflow()).join(' ')}`, env: sealed },
    rollout: async () => (await site.start(args, { input }).done).json,
  };
}

testEachCommand(tools, {
  async fluxResume(site, run) {
    const { flux, object } = await deployedBy(site, kustomizedFleet, 'Kustomization', 'root');
    const source = { kind: 'GitRepository', ...(await flux.get('GitRepository', 'fleet')) };
    for (const one of [source, object]) {
      await flux.patch(one.kind, one.metadata.name, { suspend: true });
      await run(one);
      expect((await flux.get(one.kind, one.metadata.name)).spec.suspend).toBeFalsy();
    }
  },
  async fluxReconcile(site, run) {
    const { flux, object } = await deployedBy(site, helmFleet, 'HelmRelease', 'api');
    for (const flag of ['--force', '--reset']) {
      await run(object, flag);
      const { annotations } = (await flux.get('HelmRelease', 'api')).metadata;
      expect(annotations[`reconcile.fluxcd.io/${flag.slice(2)}At`]).toBe(
        annotations['reconcile.fluxcd.io/requestedAt'],
      );
    }
  },
  async fluxEvents(site, run) {
    const { object } = await deployedBy(site, kustomizedFleet, 'Kustomization', 'root');
    const involvedObject = {
      apiVersion: object.apiVersion,
      kind: object.kind,
      name: 'root',
      namespace: site.namespace,
    };
    await site.create({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name: 'root' },
      involvedObject,
      message: 'what went wrong',
    });
    expect(await run(object)).toContain('what went wrong');
  },
  async argoRollouts(site, run) {
    const rollout = { metadata: { name: 'api', namespace: site.namespace } };
    if (!realArgoRollouts) {
      echoing(site, 'kubectl-argo-rollouts');
      return expect(await run('retry rollout', rollout)).toBe(`[retry][rollout][-n][${site.namespace}][api]`);
    }
    const real = run.with({ env: { PATH: [realArgoRollouts, sealedEnv.PATH].join(delimiter) } });
    await Promise.all(['1', '2'].map((tag) => site.push(site.image(`api:${tag}`), tag)));
    const argo = await startArgoRollouts(site);
    await argo.deploy(argoRollout('api', site.image('api:1'), { canary: { steps: [{ pause: {} }] } }));
    await site.patch(rolloutKind, 'api', { spec: { template: deployment('api', site.image('api:2')).spec.template } });
    await argo.reaches('api', 'Paused');
    await argo.abort('api');
    await argo.reaches('api', 'Degraded');
    await real('retry rollout', rollout);
    await argo.reaches('api', 'Paused');
    expect(await real('get rollout', rollout)).toContain('CanaryPauseStep');
    await real('promote', rollout);
    await argo.reaches('api', 'Healthy');
  },
  async syncApplication(site, run) {
    echoing(site, 'argocd');
    expect(await run({ metadata: { name: 'shop', namespace: 'argocd' } })).toBe('[app][sync][argocd/shop]');
  },
  async copyImage(site, run) {
    const { digest } = await site.push(site.image('api:1'), 'one');
    await run(`${site.image('api')}@${digest}`, site.image('mirror:1'));
    expect((await site.landfall('resolve', site.image('mirror:1'))).stdout).toContain(digest);
  },
  async logIn(site, run) {
    const { digest } = await site.push(site.image('api:1', 'basic'), 'one');
    const env = { DOCKER_CONFIG: join(site.folder, 'docker'), DOCKER_HOST: `unix://${site.folder}/no-engine` };
    const resolve = async () =>
      (await site.start(['resolve', site.image('api:1', 'basic'), '-o', 'json'], { env }).done).json;
    expect((await resolve()).reason).toBe('RegistryDenied');
    await run.with({ env, after: ` -u ${registryLogin.username} -p ${registryLogin.password}` })(
      site.sandbox.registries.basic,
    );
    expect((await resolve()).digest).toBe(digest);
  },
  async signImage(site, run) {
    const [{ digest }, { pem }] = await Promise.all([site.push(site.image('api:2'), 'two'), cosignKey(site, 'own')]);
    writeFileSync(join(site.folder, 'KEY'), readFileSync(join(site.folder, 'own.key')));
    const signature = { keys: [{ secretRef: { name: 'keys' } }], repository: site.image('signatures') };
    const input = JSON.stringify(imageRollout('api', site.image('api:2'), { gates: { signature } }));
    await site.create(deployment('api', site.image('api:1'), { replicas: 0 }), {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'keys' },
      stringData: { 'own.pub': pem },
    });
    const rollout = async () => (await site.start(['rollout', '-f', '-', '-o', 'json'], { input }).done).json;
    expect((await rollout()).reason).toBe('SignatureInvalid');
    const offline = { after: ' --yes --use-signing-config=false --tlog-upload=false', env: { COSIGN_PASSWORD: '' } };
    await run.with(offline)(`${site.image('api')}@${digest}`, signature.repository);
    expect((await rollout()).phase).toBe('NoPods');
  },
  async signKeyless(site, run) {
    const { iss: issuer, sub: subject } = workflow();
    const signature = { identities: [{ issuer, subject }], repository: site.image('signatures') };
    const { image, offline, rollout } = await heldByGates(site, { signature });
    expect((await rollout()).fix).toContain(tools.signKeyless(image, signature.repository));
    await run.with(offline)(image, signature.repository);
    await rollout();
    expect(await site.imageOf('api')).toContain('api:2@');
  },
  async attestProvenance(site, run) {
    const provenance = { repository: 'github.com/acme/shop', ref: 'main' };
    const { image, offline, rollout } = await heldByGates(site, { provenance });
    expect((await rollout()).fix).toContain(tools.attestProvenance(image));
    writeFileSync(join(site.folder, 'FILE'), JSON.stringify(slsa1()));
    await run.with(offline)(image);
    await rollout();
    expect(await site.imageOf('api')).toContain('api:2@');
  },
  async showOrigin(site, run) {
    const { path } = originOf(site);
    await git(site, 'clone', path, 'clone');
    expect(await run.with({ before: 'cd clone; ' })()).toBe(`${path}\n`);
  },
  async allowPushOptions(site, run) {
    const { path } = originOf(site);
    await git(site, 'clone', path, 'clone');
    const push = () => git(site, '-C', 'clone', 'push', '-o', 'ci.skip', 'origin', 'main:other');
    await expect(push()).rejects.toThrow('push options');
    await run.with({ env: { GIT_DIR: path } })();
    await push();
  },
  async tryGit(site, run) {
    const { url } = await originOf(site).serve();
    expect(await run('ls-remote', url)).toContain('refs/heads/main');
  },
  async deleteBranch(site, run) {
    const [origin, branch] = [originOf(site), 'refs/for/$(touch)'];
    origin.commit({ other: 'file' }, { branch, from: 'main' });
    await git(site, 'clone', origin.path, 'clone');
    await run.with({ before: 'cd clone; ' })((await origin.serve()).url, branch);
    expect(origin.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main\n');
  },
  async initSubmodule(site, run) {
    const base = originOf(site);
    const origin = originOf(site, submodules({ 'the base': [(await base.serve()).url, base.tip()] }));
    mkdirSync(join(site.folder, hostile));
    await git(site, 'clone', origin.path, hostile);
    await run(join(site.folder, hostile), 'the base');
    expect(existsSync(join(site.folder, hostile, 'the base/README'))).toBe(true);
  },
  async removeFile(site, run) {
    writeFileSync(join(site.folder, hostile), '');
    await run(join(site.folder, hostile));
    expect(existsSync(join(site.folder, hostile))).toBe(false);
  },
  async convertToPem(site, run) {
    const { cert } = authority('Company CA');
    writeFileSync(join(site.folder, 'FILE'), new X509Certificate(cert).raw);
    expect(await run()).toBe(cert);
  },
  async scanHostKey(site, run) {
    const gitea = await startGitea();
    site.onClose(gitea.stop);
    const [, port, key] = /:([0-9]+) \S+ (\S+)/.exec(gitea.knownHosts);
    expect(await until('the host key', () => run('127.0.0.1', port))).toContain(key);
  },
});
