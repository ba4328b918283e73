import { distance } from 'fastest-levenshtein';
import type { Problem } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { followAnnotation, isFollowKey } from '../api/follow.ts';
import type { KubeObject, Labels } from '../api/objects.ts';
import * as kubectl from '../commands/kubectl.ts';
import { likelyValue, readFollowValue, whyUnreadable } from './values.ts';

/** Reads an object's `landfall.dev/follow` annotations, and finds the usual mistakes in them. */

/** An object that may follow its images. */
export interface Followable {
  kind: string;
  /** As kubectl takes it, such as `deployments.apps`. */
  resourceName: string;
  object: KubeObject;
  /** The metadata of its pod template, if it has one. */
  template?: { labels?: Labels; annotations?: Labels };
}

/** How far an image may move, and who says so. Without a value, `problem` says why that is not known. */
export type Setting = { value: string; origin: string; problem?: undefined } | { value?: undefined; problem: Problem };

export interface FollowAnnotations {
  forAll?: Setting;
  byContainer: Map<string, Setting>;
  /** Mistakes that may have been meant to opt out, so that nothing may move while they stand. */
  mistakes: Problem[];
  /** Annotations that have no effect. */
  notes: Problem[];
}

export const titleOf = ({ kind, object }: Pick<Followable, 'kind' | 'object'>): string =>
  `${kind} ${object.metadata.name}`;

export function annotateCommand({ resourceName, object }: Followable, ...changes: [string, string | null][]): string {
  return kubectl.annotate(object.metadata.namespace, resourceName, object.metadata.name, changes);
}

export const invalidSetting = (cause: string, fix: string): Problem => ({ reason: 'InvalidSetting', cause, fix });

const containerIn = (key: string): string => key.slice(followAnnotation.length + 1);

/** The key that a near miss stands for, such as `landfall.io/follow` or `landfall.dev/follow-api`. */
function keyMeantBy(key: string): string | undefined {
  if (isFollowKey(key) || !/^l/i.test(key)) return undefined;
  const [, head = '', container] = /^([^/]*\/[a-z]*)(?:[._-](.+))?$/i.exec(key) ?? [];
  const isNear = distance(head.toLowerCase(), followAnnotation) <= 2 || /^landfall\b[^/]*\/follow$/i.test(head);
  if (!isNear) return undefined;
  return container ? `${followAnnotation}.${container}` : followAnnotation;
}

function settingOf(subject: Followable, key: string, text: string): Setting {
  const value = readFollowValue(text);
  if (value !== undefined) return { value, origin: `annotation ${key}` };
  const cause = `The annotation ${key} of ${titleOf(subject)} ${whyUnreadable(text)}`;
  return { problem: invalidSetting(cause, annotateCommand(subject, [key, likelyValue(text)])) };
}

function misspelt(subject: Followable): Problem[] {
  return Object.entries(subject.object.metadata.annotations ?? {}).flatMap(([key, text]) => {
    const meant = keyMeantBy(key);
    if (!meant) return [];
    const cause = `${titleOf(subject)} has the annotation ${key}, which Landfall does not read. Did you mean ${meant}?`;
    return invalidSetting(cause, annotateCommand(subject, [key, null], [meant, text]));
  });
}

const isNever = (text = ''): boolean => readFollowValue(text) === 'never';

/** Kustomize's `commonAnnotations` puts a copy on the template too. That does no harm, unless it alone opts out. */
function misplaced(subject: Followable, place: string, entries: Labels | undefined): Problem[] {
  const { annotations = {} } = subject.object.metadata;
  return Object.entries(entries ?? {})
    .filter(
      ([key, text]) => isFollowKey(key) && (!(key in annotations) || (isNever(text) && !isNever(annotations[key]))),
    )
    .map(([key, text]) => {
      const cause = `${titleOf(subject)} has ${key} ${place}. It is read only from the object's own annotations.`;
      return invalidSetting(cause, annotateCommand(subject, [key, text]));
    });
}

/** `undefined` where the object says nothing of following. */
export function readAnnotations(subject: Followable): FollowAnnotations | undefined {
  const { annotations = {}, labels } = subject.object.metadata;
  const settings = Object.entries(annotations)
    .filter(([key]) => isFollowKey(key))
    .map(([key, text]) => [key, settingOf(subject, key, text)] as const);
  const mistakes = [
    ...misspelt(subject),
    ...misplaced(subject, 'as a label', labels),
    ...misplaced(subject, 'on its template', subject.template?.annotations),
    ...misplaced(subject, 'as a label of its template', subject.template?.labels),
  ];
  if (settings.length + mistakes.length === 0) return undefined;
  const forContainers = settings.filter(([key]) => key !== followAnnotation);
  return {
    forAll: settings.find(([key]) => key === followAnnotation)?.[1],
    byContainer: new Map(forContainers.map(([key, setting]) => [containerIn(key), setting])),
    mistakes,
    notes: [],
  };
}

/** A name that is near a container's is a typo. Any other may be meant for a sidecar that only some objects have. */
export function withContainersChecked(
  subject: Followable,
  annotations: FollowAnnotations,
  containers: readonly string[],
): FollowAnnotations {
  const [mistakes, notes] = [[...annotations.mistakes], [...annotations.notes]];
  const unnamed = containers.filter((name) => !annotations.byContainer.has(name));
  for (const [name, { value }] of annotations.byContainer) {
    if (containers.includes(name)) continue;
    const key = `${followAnnotation}.${name}`;
    const meant =
      unnamed.find((one) => didYouMean(name, [one])) ?? unnamed.find((one) => one.includes(name) || name.includes(one));
    const hint = meant ? ` Did you mean ${meant}?` : '';
    const cause = `${key} names no container of ${titleOf(subject)}, which has ${listed(containers, 5)}.${hint}`;
    const renamed: [string, string][] = meant && value ? [[`${followAnnotation}.${meant}`, value]] : [];
    const fix = annotateCommand(subject, [key, null], ...renamed);
    if (meant) mistakes.push(invalidSetting(cause, fix));
    else notes.push({ reason: 'SettingIgnored', cause, fix });
  }
  return { ...annotations, mistakes, notes };
}

/** All that is wrong with the annotations, for a report. */
export function problemsIn({ forAll, byContainer, mistakes, notes }: FollowAnnotations): Problem[] {
  return [...mistakes, ...[forAll, ...byContainer.values()].flatMap((setting) => setting?.problem ?? []), ...notes];
}

/** What the annotations alone say of a container. */
export function annotatedSetting(annotations: FollowAnnotations | undefined, container: string): Setting | undefined {
  const [mistake] = annotations?.mistakes ?? [];
  return mistake ? { problem: mistake } : (annotations?.byContainer.get(container) ?? annotations?.forAll);
}
