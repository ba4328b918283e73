import { type Problem, Refusal, tried } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import type { KubeObject } from '../api/objects.ts';
import type { RolloutPolicy } from '../api/rollout-policy.ts';
import { selectorFault, selects } from '../api/selector.ts';
import * as kubectl from '../commands/kubectl.ts';
import { parseWindow } from '../gates/windows.ts';
import { repositoryName, splitHost, splitReference, tryParseReference } from '../image/reference.ts';
import { compileGlob, matchesAny } from '../select/glob.ts';
import { invalidSetting, type Setting } from './annotations.ts';
import { likelyValue, readFollowValue, whyUnreadable } from './values.ts';

/** Which objects and images a `RolloutPolicy` is for. */

export const policyTitle = ({ metadata }: RolloutPolicy): string => `RolloutPolicy ${metadata.name}`;

export const editPolicy = ({ metadata }: RolloutPolicy): string =>
  kubectl.edit(metadata.namespace, 'rolloutpolicy', metadata.name);

export const saysNever = ({ spec }: RolloutPolicy): boolean => readFollowValue(spec.follow ?? '') === 'never';

export function patternFault(pattern: string): string | undefined {
  const compiled = tried(() => compileGlob(pattern));
  if (compiled instanceof Refusal) return compiled.problem.cause;
  if (/\/$|\/\.[*+]|^\.\*|^\^|\$$|:\/\//.test(pattern))
    return `"${oneLine(pattern, 100)}" can match no repository. Write it like registry.example.com/shop/*.`;
  const { tag, digest } = splitReference(pattern);
  return (tag ?? digest) === undefined
    ? undefined
    : `"${oneLine(pattern, 100)}" has a version. Name the repository alone.`;
}

/** What the API server cannot check. */
export function faultOf(policy: RolloutPolicy): Problem | undefined {
  const { metadata, spec } = policy;
  const { selector, images = [], follow } = spec;
  const title = policyTitle(policy);
  const inSelector = selector && selectorFault(selector);
  if (inSelector) return invalidSetting(`spec.selector of ${title} is not valid: ${inSelector}.`, editPolicy(policy));
  const inImages = images.map(patternFault).find(Boolean);
  if (inImages) return invalidSetting(`In spec.images of ${title}, ${inImages}`, editPolicy(policy));
  const windows = tried(() => spec.template?.gates?.windows?.map(parseWindow));
  if (windows instanceof Refusal)
    return invalidSetting(`In spec.template of ${title}: ${windows.problem.cause}`, editPolicy(policy));
  if (follow === undefined || readFollowValue(follow) !== undefined) return undefined;
  const fix = kubectl.patch(
    metadata.namespace,
    { spec: { follow: likelyValue(follow) } },
    'rolloutpolicy',
    metadata.name,
  );
  return invalidSetting(`spec.follow of ${title} ${whyUnreadable(follow)}`, fix);
}

/** By name. One whose selector cannot be read may be meant for any object, and its gates must not be passed over. */
export function policiesSelecting(policies: readonly RolloutPolicy[], { metadata }: KubeObject): RolloutPolicy[] {
  return policies
    .filter(({ spec: { selector } }) => selects(selector, metadata.labels) || (selector && selectorFault(selector)))
    .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
}

/** A pattern may spell the repository as the object does, in full, or as Docker Hub's short name. */
export function coversImage({ spec: { images } }: RolloutPolicy, image: string): boolean {
  if (!images || images.some(patternFault)) return true;
  const reference = tryParseReference(image);
  const full = reference && repositoryName(reference);
  const { host, path } = splitHost(full ?? '');
  const short = host === 'docker.io' ? [path, path.replace(/^library\//, ''), full?.replace('/library/', '/')] : [];
  return [splitReference(image).name, full, ...short].some((spelling) => spelling && matchesAny(images, spelling));
}

/** What the policies that cover an image say of it. `never` beats the rest, and other disagreements are refused. */
export function policySetting(policies: readonly RolloutPolicy[], image: string): Setting | undefined {
  const following = policies.filter((policy) => policy.spec.follow !== undefined && coversImage(policy, image));
  const said = following.map((policy) => ({ policy, value: readFollowValue(policy.spec.follow ?? '') }));
  const first = said.find(({ policy, value }) => value === 'never' && !faultOf(policy)) ?? said[0];
  if (!first) return undefined;
  const origin = policyTitle(first.policy);
  const fault = following.map(faultOf).find(Boolean);
  if (first.value === 'never' && !faultOf(first.policy)) return { value: first.value, origin };
  if (fault) return { problem: fault };
  const other = said.find(({ value }) => value !== first.value);
  if (!other) return { value: first.value ?? '', origin };
  const cause = `For ${splitReference(image).name}, ${origin} says ${first.value}, and ${policyTitle(other.policy)} says ${other.value}.`;
  return { problem: invalidSetting(cause, `Narrow one of them, or annotate the object: ${editPolicy(other.policy)}`) };
}
