import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { demoDeployment } from '../sandbox/demo/story.ts';
import { until } from '../sandbox/exec.ts';
import { fluxCommands } from '../sandbox/flux.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { Origin } from '../sandbox/origin.ts';
import { fluxKustomizations, helmReleases, sourceKinds } from '../src/clients/flux/kinds.ts';
import { deployments } from '../src/clients/kube/builtin.ts';
import type { Resource } from '../src/clients/kube/resource.ts';
import { type FluxDeployer, type FluxSource, reconcileAnnotation } from '../src/model/api/flux.ts';
import { templateOf } from '../src/observe/workloads.ts';
import { cli, costOf, reportRatio, secondsFor, sideBySide } from './support/measure.ts';
import { Rig } from './support/rig.ts';

const namespace = 'default';
const sourceRef = { kind: 'GitRepository', name: 'fleet' };
const [gitRepositories] = sourceKinds as [Resource<FluxSource>];

function fluxObject({ apiVersion, kind }: Resource, name: string, spec: object): string {
  return stringify({ apiVersion, kind, metadata: { name, namespace }, spec: { interval: '1h', ...spec } });
}

/** The file that sets the image of each target. The workloads have no pods, so that only Flux is timed. */
const fileFor = {
  plain: (image: string) => ({ 'apps/plain.yaml': stringify(demoDeployment('plain', image, 0)) }),
  chart: (image: string) => ({
    'apps/chart.yaml': fluxObject(helmReleases, 'chart', {
      chart: { spec: { chart: './chart', sourceRef } },
      values: { image },
    }),
  }),
};

async function timeTarget(
  rig: Rig,
  origin: Origin,
  name: keyof typeof fileFor,
  nextImage: () => Promise<string>,
): Promise<void> {
  const { api, env } = rig;
  const soon = (what: string, check: () => unknown): Promise<unknown> => until(what, check, 60_000, 10);
  const applied = (image: string): Promise<unknown> =>
    soon('the apply', async () => {
      const object = await api.get(deployments, { namespace, name });
      return object && templateOf(object).spec.containers[0]?.image?.startsWith(image);
    });
  const reconcile = async (resource: Resource<FluxDeployer> | Resource<FluxSource>, its: string): Promise<void> => {
    const [kind, named, request] = [
      resource as Resource<FluxSource>,
      { namespace, name: its },
      new Date().toISOString(),
    ];
    await api.patch(kind, named, { metadata: { annotations: { [reconcileAnnotation]: request } } }, { type: 'merge' });
    await soon('an answer', async () => (await api.get(kind, named))?.status?.lastHandledReconcileAt === request);
  };
  const { landfall, floor } = await sideBySide(31, {
    async landfall() {
      const [image, before] = [await nextImage(), origin.tip()];
      const command = costOf([...cli, 'rollout', name === 'chart' ? 'hr/chart' : 'ks/apps', image], env);
      await until('the commit', () => origin.tip() !== before, 60_000, 2);
      return secondsFor(() => applied(image)).finally(() => command);
    },
    async floor() {
      const image = await nextImage();
      origin.commit(fileFor[name](image));
      const byHand = reconcile(gitRepositories, 'fleet').then(() => reconcile(fluxKustomizations, 'apps'));
      return secondsFor(() => applied(image)).finally(() => byHand);
    },
  });
  reportRatio(
    `Flux, commit to apply, ${name === 'chart' ? 'HelmRelease' : 'Kustomization'}`,
    landfall,
    floor,
    's',
    1.2,
  );
}

/** From a commit to Flux's apply, beside the two annotations of `flux reconcile --with-source` set by hand. */
export async function run(): Promise<void> {
  const programs = process.env.LANDFALL_FLUX;
  if (!programs) return console.error('flux: skipped, as LANDFALL_FLUX names no folder of controllers.');
  await Rig.use({}, async (rig) => {
    const { sandbox } = rig;
    let builds = 0;
    const imageOf = async (name: string): Promise<string> => {
      // Flux finishes the run before.
      await sleep(2000);
      const image = `${sandbox.registries.open}/bench/${name}:${++builds}`;
      await pushImage(image, { version: image });
      return image;
    };
    const origin = new Origin({
      ...fileFor.plain(await imageOf('plain')),
      ...fileFor.chart(await imageOf('chart')),
      'chart/Chart.yaml': 'apiVersion: v2\nname: chart\nversion: 1.0.0\n',
      'chart/templates/app.yaml': JSON.stringify(demoDeployment('chart', '{{ .Values.image }}', 0)),
    });
    await sandbox.kubectl(['apply', '--server-side', '-f', join(programs, 'crds')]);
    await sandbox.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    const folder = mkdtempSync(join(sandbox.layout.folder, 'flux-'));
    const env = { KUBECONFIG: sandbox.kubeconfig, RUNTIME_NAMESPACE: namespace, HOME: folder, TMPDIR: folder };
    const controllers = (await fluxCommands(programs, folder)).map(([program, ...args]) =>
      spawn(program, args, { env, stdio: 'ignore' }),
    );
    try {
      const source = fluxObject(gitRepositories, 'fleet', { url: (await origin.serve()).url, ref: { branch: 'main' } });
      const apps = fluxObject(fluxKustomizations, 'apps', {
        path: './apps',
        prune: true,
        sourceRef,
        targetNamespace: namespace,
      });
      await sandbox.kubectl(['create', '-f', '-'], `${source}---\n${apps}`);
      await until('the release', () => sandbox.kubectl(['wait', '--for=condition=Ready', 'helmrelease/chart']));
      for (const name of ['plain', 'chart'] as const) await timeTarget(rig, origin, name, () => imageOf(name));
    } finally {
      for (const controller of controllers) controller.kill('SIGKILL');
      origin.close();
    }
  });
}
