import { helmReleases } from '../../../clients/flux/kinds.ts';
import { secrets } from '../../../clients/kube/builtin.ts';
import { serves } from '../../../clients/kube/discovery.ts';
import { templateOf, workloadKinds } from '../../../observe/workloads.ts';
import { GeneratedRollouts } from '../../../runtime/generated-rollouts.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import type { KeelOptions } from '../environment.ts';
import { helmReleaseOf, type KeelRelease } from '../helm/release.ts';
import { hasKeelKeys } from '../keys.ts';
import { generator as generatorName } from '../translate.ts';
import { choiceGate, keelOverFollowGate } from './gate.ts';
import { KeelGenerator } from './generator.ts';
import { RunningKeels } from './running-keel.ts';
import { releaseKeyOf, type Sources } from './subjects.ts';
import { Workloads } from './workloads.ts';
import { WrittenRollouts } from './written-rollouts.ts';

const subjectKinds = [...workloadKinds.map(({ resource }) => resource.kind), helmReleases.kind];

async function followReleases(
  runtime: Runtime,
  rollouts: GeneratedRollouts,
  generator: KeelGenerator,
  sources: Sources,
  { hasFlux }: KeelOptions,
): Promise<void> {
  const { Releases } = await import('../helm/releases.ts');
  const changed = ({ helmRelease, images, namespace }: KeelRelease): void => {
    if (helmRelease) generator.wake({ kind: helmReleases.kind, ...helmRelease });
    for (const { kind, workload } of images.flatMap(({ containers }) => containers))
      generator.wake({ kind, namespace, name: workload });
  };
  const hasHelmReleases = hasFlux && (await serves(runtime.api, helmReleases));
  const informer = hasHelmReleases ? await runtime.cache.informer(helmReleases, runtime.namespace) : undefined;
  sources.helmReleases = informer?.store;
  sources.releases = new Releases(runtime, sources.workloads, {
    changed,
    report: (revision, problems) => rollouts.report(secrets, revision, problems),
  });
  await sources.releases.start();
  informer?.follow((_before, _after, { metadata }) => generator.wake({ kind: helmReleases.kind, ...metadata }));
}

/** Resolves once every generated rollout is in step, so that none acts on what changed while no controller ran. */
export async function startGenerator(runtime: Runtime, options: KeelOptions): Promise<KeelGenerator> {
  const [rollouts, workloads] = await Promise.all([
    GeneratedRollouts.open(runtime, generatorName),
    Workloads.open(runtime),
  ]);
  const sources: Sources = { workloads, rollouts, written: new WrittenRollouts() };
  const keels = new RunningKeels(runtime.api);
  const generator = new KeelGenerator(runtime, rollouts, sources, keels, options);
  runtime.queues.set('keel', generator.queue);
  runtime.gates.push(
    choiceGate(rollouts.informer.store, sources),
    keelOverFollowGate(rollouts.informer.store, sources),
  );
  sources.written.follow(rollouts.informer, (target) => {
    const kind = subjectKinds.find((one) => one.toLowerCase() === target.kind);
    if (kind) generator.wake({ ...target, kind });
  });
  rollouts.onEdit((owner) => generator.wake(owner));
  workloads.follow((workload, isGone) => {
    if (keels.update(workload, isGone)) for (const key of generator.followed.keys()) generator.queue.add(key);
  });
  if (options.hasHelm) await followReleases(runtime, rollouts, generator, sources, options);
  workloads.follow((workload, isGone) => {
    const { kind, object } = workload;
    const { metadata } = object;
    const releaseKey = sources.releases && releaseKeyOf(workload);
    const helmRelease = sources.helmReleases && helmReleaseOf(metadata.labels);
    if (releaseKey) sources.releases?.workloadChanged(releaseKey);
    if (helmRelease) generator.wake({ kind: helmReleases.kind, ...helmRelease });
    const hasKeys = [metadata, templateOf(object).metadata].some(hasKeelKeys);
    if (hasKeys || releaseKey || isGone || rollouts.of(kind.resource, object).length > 0)
      generator.wake({ kind: kind.resource.kind, ...metadata });
  });
  await generator.queue.idle();
  return generator;
}
