import { unique, uniqueBy } from '../../base/collections.ts';
import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { accountSecretNames } from '../../clients/logins/pull-secrets.ts';
import type { ManagedApp } from '../../model/api/managed-app.ts';
import type { PodTemplate, WorkloadObject } from '../../model/api/objects.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import { isWaived } from '../../model/api/waivers.ts';
import { nameOf, pullSecretNames, slotId, slotsOf, type Workload } from '../../model/diagnose/workload.ts';
import { templateOf, workloadKinds } from '../../observe/workloads.ts';
import type { Move, Observation, Source, Target } from '../../ports/target.ts';
import type { Writer } from '../../ports/writer.ts';
import type { Gate, Ports } from '../../rollout/ports.ts';
import { slotsFedBy } from '../../rollout/sources.ts';
import type { Candidate } from '../../rollout/state.ts';
import { eligibleNodes } from '../../rollout/steps/platforms.ts';
import { canPull } from '../../rollout/steps/pull-check.ts';
import type { Component } from './components.ts';
import { withImages, workloadManifest, workloadResources } from './manifests.ts';
import { type OwnedObjects, revisionOf } from './owned.ts';
import { isRestored, provenDigests, provenTemplatesOf, recordOf, templateToRestore } from './proven-templates.ts';

/** One secret in a template hides all of the account's, such as the one that OpenShift adds, so they are listed too. */
export async function withAccountSecrets(
  cluster: Cluster,
  namespace: string,
  component: Component,
): Promise<Component> {
  const { template } = component;
  const own = pullSecretNames(template.spec);
  const ofAccount =
    own.length > 0 ? await accountSecretNames(cluster, namespace, template.spec.serviceAccountName) : [];
  if (ofAccount instanceof Refusal || ofAccount.length === 0) return component;
  const imagePullSecrets = unique([...own, ...ofAccount]).map((name) => ({ name }));
  return { ...component, template: { ...template, spec: { ...template.spec, imagePullSecrets } } };
}

/** Names all that a workload is made from but its images, which the pipeline compares by itself. */
export function revisionFor(component: Component): string {
  const withoutImages = withImages(component.template, () => '');
  return fingerprint(workloadManifest(component, withoutImages).spec);
}

/** A component as the pipeline sees it. Its one write is the whole workload, so images and settings change together. */
export class ComponentPorts implements Target, Writer, Gate {
  #live: WorkloadObject | undefined;
  #running: Workload | undefined;
  readonly #wanted = new Map<string, string | undefined>();
  #moves: readonly Move[] = [];

  constructor(
    private readonly app: ManagedApp,
    private readonly owned: OwnedObjects,
    private readonly component: Component,
    private readonly revision: string,
    /** The write that an earlier pass saved, if one did. */
    private readonly saved?: Candidate,
  ) {}

  /** Puts these ports in place of the usual ones. */
  into(ports: Ports): Ports {
    return { ...ports, target: this, writer: this, gates: [this, ...ports.gates] };
  }

  async observe(cluster: Cluster): Promise<Observation> {
    const { kind, objectName: name, template } = this.component;
    const { namespace = '', uid } = this.app.metadata;
    const found = await cluster.read.get(workloadResources[kind], { namespace, name });
    const live = found?.metadata.ownerReferences?.some((owner) => owner.uid === uid) ? found : undefined;
    this.#live = live;
    const held = new Map(live ? slotsOf(templateOf(live).spec).map((slot) => [slotId(slot), slot.image]) : []);
    const sources = slotsOf(template.spec).map((slot): Source => {
      const id = slotId(slot);
      return {
        id,
        image: held.get(id) ?? '',
        writtenBy: live?.imageManagers?.findLast((entry) => entry.name === slot.name)?.manager,
        isAt: ({ containers }) => containers?.includes(id),
        feeds: (_workload, candidate) => slotId(candidate) === id,
      };
    });
    const running =
      live && (await workloadKinds.find(({ resource }) => resource.kind === kind)?.read(live, cluster.read));
    this.#running = running;
    // Before the write, preflight must see the secrets and the placement that the new pods will have.
    const absent = { kind, namespace, name, pods: [], terminating: [] };
    const planned: Workload = { ...absent, ...running, template: withImages(template, (id) => held.get(id)) };
    const workload = running && revisionOf(live) === this.revision ? running : planned;
    return { uid: uid ?? '', revision: this.revision, sources, workloads: [workload], cluster };
  }

  /** Changes no choice. It is how the writer learns which images the spec means. */
  choose(...[, { spec, version }]: Parameters<NonNullable<Gate['choose']>>): ImageVersion {
    this.#wanted.set(spec.name, version.digest);
    return version;
  }

  #areAsAsked(moves: readonly Move[]): boolean {
    if (this.#wanted.size === 0) return this.saved !== undefined && !this.saved.restores;
    return moves.every(({ spec, version }) => this.#wanted.get(spec.name) === version.digest);
  }

  async planLive(moves: readonly Move[]): ReturnType<Target['planLive']> {
    const where = nameOf({ kind: this.component.kind, name: this.component.objectName });
    const edits = moves
      .filter(({ from, to }) => from !== to)
      .map(({ source, from, to }) => ({ where: `${where} ${source.id}`, from: from || undefined, to }));
    // Once the spec asks for the images that were put back, its own settings are due again.
    const isSameSpec = revisionOf(this.#live) === this.revision && !(isRestored(this.#live) && this.#areAsAsked(moves));
    return { edits: isSameSpec ? edits : [...edits, { where: `${where} spec` }], warnings: [] };
  }

  async plan(moves: readonly Move[]): ReturnType<Writer['plan']> {
    this.#moves = moves;
    const { component, owned, revision } = this;
    const [live, running] = [this.#live, this.#running];
    const digests = Object.fromEntries(moves.map(({ source, version }) => [source.id, version.digest]));
    const withMoves = (template: PodTemplate): PodTemplate =>
      withImages(template, (id, image) => moves.find(({ source }) => source.id === id)?.to ?? image);
    return {
      ...(await this.planLive(moves)),
      async apply({ attempt, images }) {
        const proven = provenTemplatesOf(live);
        const leaving = provenDigests(running, images);
        const present = leaving && live && (await owned.wholeTemplate(workloadResources[component.kind], live));
        if (leaving && present) proven.unshift({ digests: leaving, template: present });
        const restored = attempt.restores && templateToRestore(proven, digests, component.template);
        const manifest = workloadManifest(component, withMoves(restored ?? component.template));
        await owned.apply({ ...manifest, annotations: recordOf(proven, restored !== undefined) }, revision, live);
        return { immediate: true };
      },
    };
  }

  /** Preflight covers the images that change. Any other change makes pods too, and they must be able to pull the rest. */
  async check(...[pass]: Parameters<Gate['check']>): ReturnType<Gate['check']> {
    const [workload] = pass.observation.workloads;
    if (!workload || this.component.replicas === 0) return undefined;
    const nodes = await eligibleNodes(pass.observation, workload);
    const kept = this.#moves.filter(({ from, to, version }) => from === to && version.digest);
    const places = kept.flatMap((move) =>
      slotsFedBy(move.source, pass.observation).map((place) => ({ move, ...place })),
    );
    for (const place of uniqueBy(places, ({ move, slot }) => `${move.to} ${slot.container?.imagePullPolicy}`)) {
      const answer = await canPull(pass, { ...place, nodes });
      if (answer.can === 'no' && !isWaived(pass.request.spec, 'Pull'))
        return { state: 'refused', stage: 'preflight', problem: answer.problem };
      if (answer.can === 'trying') return { state: 'preflight', problem: answer.problem };
    }
    return undefined;
  }
}
