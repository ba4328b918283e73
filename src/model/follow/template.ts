import { isRecord, type Path, sameJson, valueAt, withValue } from '../../base/json.ts';
import { formatPath } from '../../base/path.ts';
import type { Problem } from '../../base/problem.ts';
import type { Origins } from '../api/follow.ts';
import type { RolloutPolicy, RolloutTemplate } from '../api/rollout-policy.ts';
import { invalidSetting } from './annotations.ts';
import { editPolicy, policyTitle } from './policies.ts';

/** Lays the policies' templates over the administrator's defaults, field by field. A list is one field. */

export interface MergedTemplate {
  template: RolloutTemplate;
  origins: Origins;
  /** Two policies set one field to different values. */
  conflict?: Problem;
}

export const defaultsOrigin = "the administrator's defaults";

/** An empty object is a value too, as `git: {}` is. */
function fieldsOf(value: unknown, path: Path = []): { path: Path; value: unknown }[] {
  const entries = isRecord(value) ? Object.entries(value).filter(([, inner]) => inner !== undefined) : [];
  if (entries.length > 0) return entries.flatMap(([key, inner]) => fieldsOf(inner, [...path, key]));
  return path.length > 0 ? [{ path, value }] : [];
}

export function mergeTemplates(
  defaults: RolloutTemplate | undefined,
  policies: readonly RolloutPolicy[],
): MergedTemplate {
  const merged: MergedTemplate = { template: {}, origins: {} };
  for (const policy of [undefined, ...policies]) {
    const origin = policy ? policyTitle(policy) : defaultsOrigin;
    for (const { path, value } of fieldsOf(policy ? policy.spec.template : defaults)) {
      const [name, present] = [formatPath(path), valueAt(merged.template, path)];
      const earlier = merged.origins[name];
      if (isRecord(value) && present !== undefined) continue;
      if (policy && earlier && earlier !== defaultsOrigin && !sameJson(present, value)) {
        const cause = `${earlier} and ${origin} both apply, and set ${name} to different values.`;
        merged.conflict ??= invalidSetting(cause, `Set it in one of them, or narrow one: ${editPolicy(policy)}`);
        continue;
      }
      merged.template = withValue(merged.template, path, value) as RolloutTemplate;
      delete merged.origins[formatPath(path.slice(0, -1))];
      merged.origins[name] = origin;
    }
  }
  return merged;
}
