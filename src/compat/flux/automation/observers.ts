import { getOrCreate, groupBy, ifAny, unique, uniqueBy } from '../../../base/collections.ts';
import { fingerprint } from '../../../base/json.ts';
import type { Problem, Reason } from '../../../base/problem.ts';
import { imageRollouts } from '../../../clients/kube/landfall-kinds.ts';
import { formatFindings, readFindings, type TranslationFindings } from '../../../model/api/findings.ts';
import { generatedName, generatorOf, isGeneratedBy, type WantedRollout } from '../../../model/api/generated.ts';
import { controllerOf, type KubeObject, keyOf } from '../../../model/api/objects.ts';
import { controlAnnotations, type ImageRollout } from '../../../model/api/rollout.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import type { TargetRef } from '../../../model/api/target.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import { sameName, splitReference } from '../../../model/image/reference.ts';
import type { Source } from '../../../ports/target.ts';
import { hasTarget, listsImage, overrules } from '../../../rollout/ownership.ts';
import { GeneratedRollouts } from '../../../runtime/generated-rollouts.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import type { Consumer } from './deployers.ts';
import type { Link, WasLinked } from './links.ts';
import { isContainer } from './traced-render.ts';

/** The rollouts that verify an automation's work: one for each workload that a marker leads to. They never write. */

const generator = 'flux';
const automationAnnotation = 'landfall.dev/image-automation';
/** The entries whose links only a render shows, separated by commas. */
const renderedAnnotation = 'landfall.dev/rendered-images';

/** What stands between a policy's choice and a container. A refusal makes the rollout `Blocked`. */
export interface Finding {
  problem: Problem;
  isRefusal?: boolean;
}

export interface ObservedLink extends Link {
  findings?: Finding[];
}

const entryPrefix = (policy: string): string => `${policy.slice(0, 150)}:`;

/** Where no container can be named, one entry stands for every place with its repository. */
export function entryName(policy: string, source: Source): string {
  return `${entryPrefix(policy)}${isContainer(source) ? source.id : splitReference(source.image).name}`.slice(0, 253);
}

export function targetOf({ resource: { apiVersion, kind }, object }: Consumer): TargetRef {
  return { apiVersion, kind, name: object.metadata.name };
}

export function entryOf({ image, source, wanted }: Link): ImageSpec {
  const has = splitReference(source.image).name;
  const place = isContainer(source)
    ? { at: { containers: [source.id] } }
    : { replaces: sameName(has, wanted) ? undefined : has };
  return { name: entryName(image.policy, source), image: wanted, pin: false, ...place };
}

const automationOf = (rollout: KubeObject): string | undefined =>
  isGeneratedBy(generator, rollout) ? rollout.metadata.annotations?.[automationAnnotation] : undefined;

function nameFor(automation: string, { resource, object }: Consumer): string {
  return generatedName(object.metadata.name, `${generator}-${fingerprint([automation, resource.kind], 5)}`);
}

const pinFix =
  'Have the digest written too: set digestReflectionPolicy: Always on the ImagePolicy, and mark the digest or the whole image.';

const noUndo =
  "This rollout only verifies what an ImageUpdateAutomation writes, so it cannot undo. To go back, narrow the ImagePolicy's range.";

function leftTo(rival: ImageRollout, what: string, policy: string): Problem {
  const { namespace, name } = rival.metadata;
  const [tool, owner] = [generatorOf(rival), controllerOf(rival)];
  // A generated rollout would be made again.
  const [who, removal] = tool
    ? [`The settings for --compat ${tool} on ${owner?.kind} ${owner?.name} cover`, 'those settings.']
    : [
        `ImageRollout ${keyOf(rival.metadata)} writes`,
        `the rollout: ${kubectl.remove(namespace, 'imagerollout', [name])}`,
      ];
  const cause = `${who} ${what}, so the marker of ${policy} is left as it is.`;
  return { reason: 'TargetConflict', cause, fix: `Remove the marker, or ${removal}` };
}

export class Observers {
  /** By automation, the keys of its rollouts. */
  readonly #keys = new Map<string, Set<string>>();

  /** `wake` is told the automation whose rollout has changed. */
  static async open(runtime: Runtime, wake: (automation: string) => void): Promise<Observers> {
    return new Observers(runtime, await GeneratedRollouts.open(runtime, generator), wake);
  }

  private constructor(
    private readonly runtime: Runtime,
    private readonly generated: GeneratedRollouts,
    wake: (automation: string) => void,
  ) {
    generated.informer.follow((before, after, { metadata }) => {
      const [was, is] = [before, after].map((rollout) => rollout && automationOf(rollout));
      if (was) this.#keys.get(was)?.delete(keyOf(metadata));
      if (was && this.#keys.get(was)?.size === 0) this.#keys.delete(was);
      if (is) getOrCreate(this.#keys, is, () => new Set<string>()).add(keyOf(metadata));
      for (const automation of [was, is]) if (automation) wake(automation);
    });
  }

  automations(): string[] {
    return [...this.#keys.keys()];
  }

  of(automation: string): ImageRollout[] {
    return [...(this.#keys.get(automation) ?? [])].flatMap((key) => this.generated.informer.store.get(key) ?? []);
  }

  find(automation: string, consumer: Consumer): ImageRollout | undefined {
    const { namespace } = consumer.object.metadata;
    const rollout = this.generated.informer.store.get(keyOf({ namespace, name: nameFor(automation, consumer) }));
    return rollout && automationOf(rollout) === automation ? rollout : undefined;
  }

  /** The rollouts are the record of earlier runs. */
  wasLinked(automation: string): WasLinked {
    return (consumer, source, policy) =>
      this.find(automation, consumer)?.spec.images.some(({ name }) => name === entryName(policy, source)) === true;
  }

  neededRender(automation: string): WasLinked {
    return (consumer, source, policy) => {
      const entries = this.find(automation, consumer)?.metadata.annotations?.[renderedAnnotation] ?? '';
      return entries.split(',').includes(entryName(policy, source));
    };
  }

  isRefused(automation: string, { consumer, source, image }: Link, why: Reason): boolean {
    const { refused } = readFindings(
      this.find(automation, consumer)?.metadata.annotations?.[controlAnnotations.findings],
    );
    return refused.some(({ name, reason }) => name === entryName(image.policy, source) && reason === why);
  }

  /** Names a rollout that writes this image to the link's workload, or to one of its deployers. */
  conflictOf({ consumer, source, wanted, image, sync }: Link): Problem | undefined {
    const { resource, object, writer, deployer } = consumer;
    const targets = [{ ...object, kind: resource.kind }, writer, deployer, sync.deployer];
    const [rival] = targets.flatMap(({ kind, metadata }) =>
      this.generated.informer.store
        .select(metadata.namespace, undefined)
        .items.filter((rollout) => hasTarget(rollout, { ...metadata, kind }) && overrules(rollout, 'marker'))
        .filter((rollout) => listsImage(rollout, wanted) || listsImage(rollout, source.image)),
    );
    return rival && leftTo(rival, `this image of ${resource.kind} ${object.metadata.name}`, image.policy);
  }

  /** Makes or updates the rollouts of these links. */
  async keep(automation: string, links: readonly ObservedLink[]): Promise<void> {
    for (const own of groupBy(links, ({ consumer }) => consumer.object.metadata.uid).values()) {
      const [{ consumer }] = own;
      this.#declineUndo(this.find(automation, consumer));
      // Another automation may write other images of the workload.
      const others = this.generated
        .of(consumer.resource, consumer.object)
        .filter((rollout) => automationOf(rollout) !== automation)
        .map(({ metadata: { name, annotations }, spec }) => ({ name, spec, annotations }));
      await this.generated.keep(consumer.resource, consumer.object, [...others, this.#wanted(automation, own)]);
    }
  }

  /** Deletes its rollouts, but for those of these links, and those that verify one of these policies. */
  async prune(automation: string, links: readonly Link[] = [], policies: readonly string[] = []): Promise<void> {
    const prefixes = unique(policies).map(entryPrefix);
    const hasPolicy = ({ spec }: ImageRollout): boolean =>
      spec.images.some(({ name }) => prefixes.some((prefix) => name.startsWith(prefix)));
    const kept = new Set(links.map(({ consumer }) => this.find(automation, consumer)));
    for (const rollout of this.of(automation))
      if (!kept.has(rollout) && !hasPolicy(rollout)) await this.runtime.api.delete(imageRollouts, rollout.metadata);
  }

  /** Has its rollouts say why no run updates them. The next run takes that off. */
  async markIdle(automation: string, why: Problem): Promise<void> {
    for (const rollout of this.of(automation)) {
      const { annotations } = rollout.metadata;
      const before = annotations?.[controlAnnotations.findings];
      const after = formatFindings({ ...readFindings(before), notes: [why] }) ?? '';
      if (after === before) continue;
      const metadata = { ...rollout.metadata, annotations: { ...annotations, [controlAnnotations.findings]: after } };
      await this.runtime.api.replace(imageRollouts, { ...rollout, metadata });
    }
  }

  /** It would wait for ever for the old image, so the request is taken off. */
  #declineUndo(rollout: ImageRollout | undefined): void {
    const undo = rollout?.metadata.annotations?.[controlAnnotations.undo];
    if (rollout && undo)
      this.runtime.recordEvent(imageRollouts, rollout, {
        type: 'Warning',
        reason: 'SettingIgnored',
        message: noUndo,
        change: undo,
      });
  }

  #wanted(automation: string, links: [ObservedLink, ...ObservedLink[]]): WantedRollout {
    const [{ consumer }] = links;
    const distinct = uniqueBy(links, (link) => entryOf(link).name);
    const findings: TranslationFindings = { refused: [], notes: [], fixes: { TagMoved: pinFix, MixedDigests: pinFix } };
    for (const link of distinct) {
      for (const { problem, isRefusal } of link.findings ?? []) {
        if (isRefusal) findings.refused.push({ ...problem, name: entryOf(link).name });
        else findings.notes.push(problem);
      }
    }
    findings.notes = uniqueBy(findings.notes, ({ cause }) => cause);
    const rendered = distinct.filter(({ needsRender }) => needsRender).map((link) => entryOf(link).name);

    return {
      name: nameFor(automation, consumer),
      // Its images change with its spec, so its own polls only show a tag that has moved.
      spec: { target: targetOf(consumer), images: distinct.map(entryOf), independent: true, interval: '10m' },
      findings,
      annotations: {
        [controlAnnotations.observeOnly]: 'true',
        [controlAnnotations.undo]: undefined,
        [automationAnnotation]: automation,
        [renderedAnnotation]: ifAny(rendered)?.join(','),
      },
    };
  }
}
