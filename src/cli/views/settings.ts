import { valueAt } from '../../base/json.ts';
import { parsePath } from '../../base/path.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { followAnnotation, followGenerator, originsOf } from '../../model/api/follow.ts';
import { isGeneratedBy } from '../../model/api/generated.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import { plain, section } from './print.ts';
import { table } from './table.ts';

function describe(spec: RolloutSpec, field: string): [setting: string, value: string] {
  const entry = spec.images.find(({ name }) => field === `images[${name}]`);
  if (entry)
    return [
      `follow ${entry.name}`,
      spec.from ? 'the upstream' : (entry.select?.bump ?? entry.select?.semver ?? 'digest'),
    ];
  if (field === 'git')
    return [field, [spec.git?.repository, spec.git?.branch, spec.git?.path].filter(Boolean).join(' ') || 'its branch'];
  const path = tried(() => parsePath(field));
  const value = path instanceof Refusal ? undefined : valueAt(spec, path);
  return [field, oneLine(typeof value === 'string' ? value : (JSON.stringify(value) ?? '-'), 60)];
}

/** For a rollout of an annotation or a policy: each setting, and where it came from. */
export function settingsLines(rollout: ImageRollout): string[] {
  const rows = Object.entries(originsOf(rollout)).map(([field, origin]) =>
    [...describe(rollout.spec, field), `from ${origin}`].map(plain),
  );
  return section('Settings', table(rows));
}

/** A fix speaks of a rollout's fields, and an edit of a generated one is put back. */
export function whereToSetLines(rollout: ImageRollout): string[] {
  const { phase, reason } = rollout.status ?? {};
  if (phase !== 'Blocked' || reason === 'InvalidSetting' || !isGeneratedBy(followGenerator, rollout)) return [];
  return [
    `It is generated: set its fields in a RolloutPolicy's template, or leave an image out with ${followAnnotation}.CONTAINER=never.`,
  ];
}
