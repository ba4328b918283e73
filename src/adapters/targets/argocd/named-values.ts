import { unique } from '../../../base/collections.ts';
import { valueAt } from '../../../base/json.ts';
import { parsePath } from '../../../base/path.ts';
import { ifAvailable } from '../../../base/problem.ts';
import type { NamedValue } from '../../../clients/argocd/application.ts';
import { imageKeysIn, referenceIn, textOf } from '../../../model/edit/values.ts';
import { subjectOf } from '../../../render/argocd/source.ts';
import { parameterName } from '../../../render/helm.ts';
import type { HelmKeys } from './declared.ts';
import type { SourceView } from './source-view.ts';

/** What the chart makes of the values that a rollout names with `at.helm`. */
export interface NamedValues {
  /** What each of them holds. */
  held: NamedValue[];
  /** For each one that reaches the manifests at all, the ids of the rendered images that it reaches. */
  reach: Map<string, string[]>;
  /** For each one that has a repository beside it, the image that they seem to spell. */
  spelled: Map<string, string>;
}

export const versionKey = ({ image, tag }: HelmKeys = {}): string | undefined => image ?? tag;

/** Renders once with a mark in each value that takes a version, and sees where the marks turn up. */
async function trace(view: SourceView, all: readonly HelmKeys[]): Promise<NamedValues> {
  const subject = await subjectOf(view);
  const names = unique(all.flatMap((keys) => Object.values(keys)));
  const held = names.map((name) => ({ name, value: textOf(valueAt(subject.values, parsePath(name))) }));
  const marks = unique(all.flatMap((keys) => versionKey(keys) ?? [])).map((name, position) => {
    // It is a high version, as charts compare their tags.
    const mark = `9999.${position}.9999`;
    return { name, mark, value: all.some(({ image }) => image === name) ? `mark.invalid/mark:${mark}` : mark };
  });
  const { objects, images } = await subject.render(marks.map(({ name, value }) => ({ path: parsePath(name), value })));
  const text = JSON.stringify(objects);
  const reach = marks
    .filter(({ mark }) => text.includes(mark))
    .map(({ name, mark }) => [name, images.filter(({ image }) => image.includes(mark)).map(({ id }) => id)] as const);
  const spelled = imageKeysIn(subject.values).flatMap((keys) =>
    keys.tag ? [[parameterName(keys.tag), referenceIn(subject.values, keys)] as const] : [],
  );
  return { held, reach: new Map(reach), spelled: new Map(spelled.filter(([name]) => names.includes(name))) };
}

/** A name that is malformed, or that breaks the chart, is left for the plan to explain. */
export async function traceNamedValues(view: SourceView, all: readonly HelmKeys[]): Promise<NamedValues | undefined> {
  return view.type === 'helm' && all.length > 0 ? ifAvailable(trace(view, all)) : undefined;
}
