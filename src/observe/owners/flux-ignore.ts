import { Refusal, tried } from '../../base/problem.ts';
import { groupOf } from '../../clients/kube/resource.ts';
import type { DriftIgnoreRule } from '../../model/api/flux.ts';
import type { Labels } from '../../model/api/objects.ts';
import { parseSelector, selects } from '../../model/api/selector.ts';
import { compilePattern } from '../../model/select/filter.ts';
import { type LiveWrite, pointerCovers } from './claim.ts';

/** A rule that cannot be read is not relied on. */
const orFalse = (test: () => boolean): boolean => {
  const result = tried(test);
  return !(result instanceof Refusal) && result;
};

const matches = (pattern: string | undefined, text = ''): boolean =>
  !pattern || orFalse(() => compilePattern(pattern).matches(text));

const isSelected = (selector: string | undefined, labels: Labels | undefined): boolean =>
  !selector || orFalse(() => selects(parseSelector(selector), labels));

function appliesTo(
  { resource, object: { metadata } }: Pick<LiveWrite, 'resource' | 'object'>,
  { target = {} }: DriftIgnoreRule,
): boolean {
  return (
    matches(target.group, groupOf(resource)) &&
    matches(target.version, resource.apiVersion.split('/').at(-1)) &&
    matches(target.kind, resource.kind) &&
    matches(target.name, metadata.name) &&
    matches(target.namespace, metadata.namespace) &&
    isSelected(target.labelSelector, metadata.labels) &&
    isSelected(target.annotationSelector, metadata.annotations)
  );
}

/** Whether Flux's rules keep all the written fields out of its drift detection. */
export function ignoresAll(write: Omit<LiveWrite, 'cluster'>, rules: readonly DriftIgnoreRule[]): boolean {
  const pointers = rules.filter((rule) => appliesTo(write, rule)).flatMap(({ paths = [] }) => paths);
  return write.fields.every((field) => pointers.some((pointer) => pointerCovers(pointer, field)));
}
