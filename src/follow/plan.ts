import { ifAny, unique, uniqueBy } from '../base/collections.ts';
import { minute } from '../base/duration.ts';
import { ifEverAvailable, type Problem } from '../base/problem.ts';
import { labelledDeployers } from '../model/api/flux.ts';
import { followAnnotation, isFollowKey, type Origins, originsAnnotation } from '../model/api/follow.ts';
import { generatedName, type WantedRollout } from '../model/api/generated.ts';
import { controllerOf, keyOf } from '../model/api/objects.ts';
import { type ImageRollout, onlyObserves } from '../model/api/rollout.ts';
import type { RolloutPolicy } from '../model/api/rollout-policy.ts';
import type { RolloutSpec } from '../model/api/rollout-spec.ts';
import * as kubectl from '../model/commands/kubectl.ts';
import {
  annotateCommand,
  problemsIn,
  readAnnotations,
  titleOf,
  withContainersChecked,
} from '../model/follow/annotations.ts';
import { entriesFor, refusingAll, type SettledUse } from '../model/follow/entries.ts';
import { faultOf, policySetting, saysNever } from '../model/follow/policies.ts';
import { ownSetting, policiesCovering, type Settings } from '../model/follow/precedence.ts';
import { keepingRefusedSpec } from '../model/follow/refusals.ts';
import { mergeTemplates } from '../model/follow/template.ts';
import { readFollowValue } from '../model/follow/values.ts';
import { splitReference } from '../model/image/reference.ts';
import type { FollowContext } from './context.ts';
import { coveringDeployers, type Deployers, deployersOf, isBeingDeployed } from './deployers.ts';
import { destinationOf } from './destination.ts';
import { type FoundUse, usesOf } from './images.ts';
import { builtInKinds, isDeployer, kindNamed, presetKindOf, type Subject, subjectOf } from './kinds.ts';
import { otherRolloutsOf, policiesOf, rolloutMoving, settingWithin, speaksFor, takesPolicyFollow } from './overlap.ts';

/** Works out the rollout that an object's annotations and its namespace's policies ask for. It only reads. */

export interface FollowPlan {
  rollout?: WantedRollout;
  /** What is wrong with the settings, or has no effect. */
  problems: Problem[];
  /** Those that the rollout takes its settings from, or that keep the object from having one. */
  policies: RolloutPolicy[];
  /** When it changes by time alone. */
  recheckAt?: number;
}

const nothing = (problems: Problem[] = []): FollowPlan => ({ problems, policies: [] });

export const rolloutNameFor = ({ kind, object }: Subject): string =>
  generatedName(object.metadata.name, kind.toLowerCase());

/** Flux usually needs seconds, which are no news. */
function awaitingFlux(subject: Subject, mistakes: Problem[], now: number): FollowPlan {
  const { namespace, name, creationTimestamp = '' } = subject.object.metadata;
  const recheckAt = Date.parse(creationTimestamp) + 5 * minute;
  if (now < recheckAt) return { ...nothing(mistakes), recheckAt };
  const cause = `${titleOf(subject)} follows once Flux has applied it, which it has yet to finish.`;
  const fix = `See what Flux says of it: ${kubectl.describe(namespace, subject.resourceName, name)}`;
  return nothing([...mistakes, { reason: 'NotSynced', cause, fix }]);
}

type AnnotationChange = [key: string, value: string | null];

/** A `never` stays, as a policy would take its place. */
function removalOfAnnotations({ object }: Subject): AnnotationChange[] {
  return Object.entries(object.metadata.annotations ?? {})
    .filter(([key, value]) => isFollowKey(key) && readFollowValue(value) !== 'never')
    .map(([key]) => [key, null]);
}

/** With `containers`, the rollout has only their image, and the object's other images go on following. */
function leftToRollout(subject: Subject, rollout: ImageRollout, what: string, containers: string[] = []): Problem {
  const [who, kept] = onlyObserves(rollout)
    ? ['A marker in Git', 'marker']
    : [`ImageRollout ${keyOf(rollout.metadata)}`, 'rollout'];
  const cause = `${who} moves ${what}, so ${followAnnotation} has no effect on that.`;
  const optOuts = containers.map((name): AnnotationChange => [`${followAnnotation}.${name}`, 'never']);
  const command = annotateCommand(subject, ...(ifAny(optOuts) ?? removalOfAnnotations(subject)));
  return { reason: 'SettingIgnored', cause, fix: `Keep one of the two. To keep the ${kept}: ${command}` };
}

/** An operator puts its own image back. It may also have copied the annotation from its resource, which then follows. */
async function ownedByOperator(
  { cluster, kinds, services }: FollowContext,
  subject: Subject,
  value: string,
): Promise<Problem[]> {
  const { namespace } = subject.object.metadata;
  const owner = controllerOf(subject.object);
  const resource = owner && (kindNamed(kinds, owner) ?? presetKindOf(services, owner));
  const object = resource && (await ifEverAvailable(cluster.read.get(resource, { namespace, name: owner.name })));
  if (!owner || owner.kind === 'Canary' || (resource && object && readAnnotations(subjectOf(resource, object))))
    return [];
  const cause = `${titleOf(subject)} is owned by ${owner.kind} ${owner.name}, whose operator would put its own image back.`;
  const fix = resource
    ? `Have that follow in its place: ${kubectl.annotate(namespace, owner.kind.toLowerCase(), owner.name, [[followAnnotation, value]])}`
    : `Change the image in the ${owner.kind}. An administrator can add its kind under targetKinds, so that it can follow.`;
  return [{ reason: 'OwnedByOperator', cause, fix }];
}

interface Situation extends Settings {
  subject: Subject;
  deployers: Deployers;
}

async function settle(
  context: FollowContext,
  situation: Situation,
  use: FoundUse,
  notes: Problem[],
): Promise<SettledUse> {
  const { subject, policies } = situation;
  const above = coveringDeployers(situation.deployers);
  const own = ownSetting(situation, use);
  const isLeftToPolicies =
    !own && takesPolicyFollow(subject) && !above.some((deployer) => speaksFor(context, deployer, use));
  const setting = isLeftToPolicies ? policySetting(policies, use.image) : own;
  if (!setting || setting.value === 'never') return use;
  const written = rolloutMoving(context, [subject, ...above], use.image);
  if (written && own)
    notes.push(
      leftToRollout(subject, written, `${splitReference(use.image).name} in ${titleOf(subject)}`, use.containers),
    );
  if (written) return use;
  return {
    ...use,
    setting: isDeployer(subject.resource) ? await settingWithin(context, subject, use, setting) : setting,
  };
}

function rolloutFor(
  { services }: FollowContext,
  situation: Situation,
  uses: SettledUse[],
  notes: Problem[],
): WantedRollout | undefined {
  const { subject, policies, deployers } = situation;
  const { resource, kind, object } = subject;
  const found = entriesFor(uses, titleOf(subject));
  if (found.images.length === 0) return undefined;
  const { template, origins: ofTemplate, conflict } = mergeTemplates(services.config.defaults, policies);
  const { git, origin, problem: noDestination } = destinationOf(subject, deployers, template);
  const fault = policies.map(faultOf).find(Boolean) ?? conflict ?? noDestination;
  const { images, refused, origins: ofImages } = fault ? refusingAll(found, fault) : found;
  const name = rolloutNameFor(subject);
  const { from, sameTag, independent = !from && !sameTag } = template;
  const spec: RolloutSpec = {
    ...template,
    target: {
      apiVersion: builtInKinds.includes(resource) ? undefined : resource.apiVersion,
      kind,
      name: object.metadata.name,
    },
    images: from ? images.map((entry) => ({ ...entry, select: undefined })) : images,
    independent,
    from: from?.map((upstream) => ({ ...upstream, name: upstream.name ?? name })),
    git,
  };
  const applied = Object.entries(ofTemplate).filter(([path]) => git || !/^git(\.|$)/.test(path));
  const origins: Origins = { ...ofImages, ...Object.fromEntries(applied), ...(origin && { git: origin }) };
  return {
    name,
    spec,
    findings: { refused, notes },
    annotations: { [originsAnnotation]: ifAny(origins) && JSON.stringify(origins) },
  };
}

async function planAsAsked(context: FollowContext, subject: Subject, present?: RolloutSpec): Promise<FollowPlan> {
  const { resource, object } = subject;
  const given = readAnnotations(subject);
  const selecting = policiesOf(context, subject);
  const isOptedIn =
    given !== undefined || (takesPolicyFollow(subject) && selecting.some(({ spec }) => spec.follow !== undefined));
  if (!isOptedIn || object.metadata.deletionTimestamp) return nothing();
  const asked = [given?.forAll, ...(given?.byContainer.values() ?? [])].find(
    (setting) => setting?.value && setting.value !== 'never',
  );
  const mistakes = given ? problemsIn(given) : [];
  if (given?.forAll?.value === 'never' && !asked && mistakes.length === 0) return nothing();
  if (controllerOf(object) && !isDeployer(resource))
    return nothing(asked?.value ? await ownedByOperator(context, subject, asked.value) : mistakes);
  // One that only observes has a say on its own images alone.
  const written = otherRolloutsOf(context, subject).find((rollout) => !onlyObserves(rollout));
  if (written) return nothing(asked ? [leftToRollout(subject, written, titleOf(subject))] : mistakes);
  if (!present && (await isBeingDeployed(context, subject))) return awaitingFlux(subject, mistakes, Date.now());

  const found = await usesOf(context, subject);
  const annotations =
    given && withContainersChecked(subject, given, unique(found.flatMap(({ containers }) => containers)));
  const policies = policiesCovering(selecting, found);
  const situation = { subject, annotations, policies, deployers: await deployersOf(context, subject) };
  const notes = [...(annotations?.notes ?? [])];
  const uses: SettledUse[] = [];
  for (const use of found) uses.push(await settle(context, situation, use, notes));
  const rollout = rolloutFor(
    context,
    situation,
    uses,
    uniqueBy(notes, ({ cause }) => cause),
  );
  const refusals = rollout?.findings?.refused.map(({ reason, cause, fix }) => ({ reason, cause, fix })) ?? [];
  const problems = uniqueBy(
    [...(annotations ? problemsIn(annotations) : []), ...refusals, ...notes],
    ({ cause }) => cause,
  );
  return {
    rollout: rollout && keepingRefusedSpec(rollout, present),
    problems,
    policies: rollout ? policies : policies.filter(saysNever),
  };
}

/** A Kustomization takes off again what `kubectl annotate` adds to its objects. */
function withGitAdvice(plan: FollowPlan, subject: Subject): FollowPlan {
  if (!labelledDeployers(subject.object).some(({ kind }) => kind === 'Kustomization')) return plan;
  const command = annotateCommand(subject).trimEnd();
  const advised = <T extends Problem>(problem: T): T =>
    problem.fix.includes(command)
      ? { ...problem, fix: `Make the change in Git, or Flux undoes it. ${problem.fix}` }
      : problem;
  const { rollout, problems } = plan;
  const { findings } = rollout ?? {};
  return {
    ...plan,
    problems: problems.map(advised),
    rollout: rollout && {
      ...rollout,
      findings: findings && { ...findings, refused: findings.refused.map(advised), notes: findings.notes.map(advised) },
    },
  };
}

/** `present` is the spec of the rollout that it has. Throws a `Refusal` where the object's images cannot be read. */
export async function planFollowing(
  context: FollowContext,
  subject: Subject,
  present?: RolloutSpec,
): Promise<FollowPlan> {
  return withGitAdvice(await planAsAsked(context, subject, present), subject);
}
