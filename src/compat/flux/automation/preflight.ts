import { uniqueBy } from '../../../base/collections.ts';
import { minute, second } from '../../../base/duration.ts';
import { invalidArgument, type Problem } from '../../../base/problem.ts';
import { ownerReference } from '../../../clients/kube/events.ts';
import { imageRollouts } from '../../../clients/kube/landfall-kinds.ts';
import type { Lookup } from '../../../clients/registry/lookup.ts';
import { controlsOf, type ImageRollout } from '../../../model/api/rollout.ts';
import { howToWaive, type PreflightCheck, preflightChecks } from '../../../model/api/waivers.ts';
import { parseReference, sameRepository, shortDigests } from '../../../model/image/reference.ts';
import { suspendedHold } from '../../../rollout/gates/suspension.ts';
import { checkOutsideWrite, firstHold, type OutsideWrite, type WriteCheck } from '../../../rollout/outside-write.ts';
import type { RolloutRequest } from '../../../rollout/ports.ts';
import type { Hold } from '../../../rollout/state.ts';
import type { ImageContext } from '../context.ts';
import { withFluxFixes } from '../fixes.ts';
import type { ImageAutomation, ImagePolicy } from '../kinds.ts';
import { type ImageRef, referenceOf } from '../markers.ts';
import { repositoryFor } from '../reflector/access.ts';
import { askRegistry } from '../reflector/registry.ts';
import { failureOf } from '../status.ts';
import { type Link, placeKey } from './links.ts';
import { entryOf, type Finding, targetOf } from './observers.ts';

/** Puts a policy's choice through the pipeline's own preflight and gates, before it is committed. */

export const waiveAnnotation = 'landfall.dev/waive';

export type Recheck = WriteCheck['recheck'];

export interface PreflightResult {
  /** Why the choice is not committed now. */
  hold?: Finding;
  warnings: Problem[];
  rechecks: Recheck[];
}

function checkWrite({ cluster, runtime }: ImageContext, write: OutsideWrite): Promise<WriteCheck> {
  const { services, puller, gates } = runtime;
  return checkOutsideWrite(write, { cluster, services, puller, gates });
}

/** A marker may lead to no pod, so the gates are also asked about the automation itself. */
export function gatesOfAutomation(context: ImageContext, automation: ImageAutomation): Promise<WriteCheck> {
  const { automations } = context.kinds;
  const { namespace = '', name } = automation.metadata;
  const owner = ownerReference(automations, automation);
  const request = { namespace, owner, spec: { target: { kind: owner.kind, name }, images: [] } };
  return checkWrite(context, { request, imagelessKind: automations });
}

/** Flux commits to a paused Deployment too. */
function waivedBy({ metadata }: ImagePolicy): PreflightCheck[] {
  const words = (metadata.annotations?.[waiveAnnotation] ?? '').split(/[\s,]+/).filter(Boolean);
  const named = words.map((word) => preflightChecks.find((check) => check.toLowerCase() === word.toLowerCase()));
  if (named.includes(undefined))
    throw invalidArgument(
      `The annotation ${waiveAnnotation} of ImagePolicy ${metadata.name} names a check that does not exist.`,
      'Give Pull, Platform or both.',
    );
  return ['Paused', ...named.filter((check) => check !== undefined)];
}

function inFluxTerms(problem: Problem): Problem {
  const reworded = (fix: string, check: PreflightCheck): string =>
    fix.replace(howToWaive(check), `annotate the ImagePolicy with ${waiveAnnotation}=${check}`);
  return { ...problem, fix: preflightChecks.reduce(reworded, problem.fix) };
}

interface Checking {
  context: ImageContext;
  policy: ImagePolicy;
  ref: ImageRef;
  digest: string;
  /** With the ImageRepository's login. */
  lookup: Lookup;
  result: PreflightResult;
}

async function checkLink(
  { context, policy, ref, digest, lookup, result }: Checking,
  link: Link,
  observer: ImageRollout | undefined,
): Promise<Hold | undefined> {
  const { cluster } = context;
  const { consumer, wanted } = link;
  const spec = entryOf(link);
  const request: RolloutRequest = {
    namespace: consumer.object.metadata.namespace ?? '',
    spec: { target: targetOf(consumer), images: [spec], preflight: { waive: waivedBy(policy) } },
    controls: controlsOf(observer?.metadata.annotations),
    owner: observer && ownerReference(imageRollouts, observer),
  };
  const suspended = suspendedHold(request);
  if (suspended) return suspended;
  const reference = parseReference(wanted);
  const isOwnRepository = sameRepository(reference, ref.name);
  const isChoice = isOwnRepository && (reference.digest ?? reference.tag) === (reference.digest ? ref.digest : ref.tag);
  const move = {
    spec,
    sourceId: link.source.id,
    digest: isChoice ? digest : undefined,
    lookup: isOwnRepository ? lookup : undefined,
  };
  const { hold, warnings, recheck } = await checkWrite(context, { request, move });
  result.warnings.push(...warnings);
  result.rechecks.push(recheck, async () => {
    const latest = observer && (await cluster.api.get(imageRollouts, observer.metadata));
    return suspendedHold({ ...request, controls: controlsOf(latest?.metadata.annotations) });
  });
  return hold;
}

export interface Choice {
  policy: ImagePolicy;
  ref: ImageRef;
  links: readonly Link[];
  /** Gives the rollout that verifies a link, through which people steer it. */
  observerOf(link: Link): ImageRollout | undefined;
}

/** A choice that is held is looked at often, so its registry is asked afresh only with `isFresh`. */
export async function preflightChoice(
  context: ImageContext,
  { policy, ref, links, observerOf }: Choice,
  isFresh: boolean,
): Promise<PreflightResult> {
  const result: PreflightResult = { warnings: [], rechecks: [] };
  const check = async (lookup: Lookup): Promise<Hold | undefined> => {
    const reference = parseReference(referenceOf(ref));
    await withFluxFixes(lookup.confirmReference(reference));
    const checking = { context, policy, ref, digest: await lookup.resolve(reference), lookup, result };
    const places = uniqueBy(links, placeKey);
    return firstHold(places.map((link) => checkLink(checking, link, observerOf(link))));
  };
  const named = (problem: Problem): Problem => ({
    ...inFluxTerms(problem),
    cause: `${shortDigests(referenceOf(ref))}, of ImagePolicy ${policy.metadata.name}, is not committed. ${problem.cause}`,
  });
  try {
    const repository = await repositoryFor(context, policy);
    // Its timeout is for one scan.
    const patient = { ...repository, spec: { ...repository.spec, timeout: undefined } };
    const hold = await askRegistry(context, patient, { maxAgeMs: isFresh ? second / 10 : minute }, check);
    return {
      ...result,
      warnings: result.warnings.map(inFluxTerms),
      hold: hold && { problem: named(hold.problem as Problem) },
    };
  } catch (error) {
    return {
      warnings: [],
      rechecks: [],
      hold: { problem: named(failureOf(context.runtime, error).problem), isRefusal: true },
    };
  }
}
