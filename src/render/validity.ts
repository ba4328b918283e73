import { spend, spendOnPairs } from '../base/budget.ts';
import { groupBy } from '../base/collections.ts';
import { isRecord, type Path, sameJson, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { oneLine } from '../base/text.ts';
import { isDeployer } from '../model/edit/kinds.ts';
import { nameOf } from '../model/edit/manifests.ts';
import { textOf } from '../model/edit/values.ts';
import { shortDigests, splitReference, tryParseReference } from '../model/image/reference.ts';
import type { Rendered, Values } from './contract.ts';
import { idOf } from './images.ts';

/** What the API server would refuse, among the things that an image's tag or digest can end up in. */

interface Fault {
  /** The same for the same fault before and after an edit. */
  key: string;
  text: string;
}

const isLabelValue = (text: string): boolean => text.length <= 63 && /^([a-z0-9]([\w.-]*[a-z0-9])?)?$/i.test(text);
const looselyNamed = /^((Cluster)?Role(Binding)?|APIService|CertificateSigningRequest)$/;
const longestNames: Record<string, number> = { Job: 63, CronJob: 52, Service: 63, Namespace: 63 };
const withFixedSelector = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'];

function describe(object: Values, path: Path, value: unknown, why: string): Fault {
  const { kind, name } = nameOf(object);
  const shown = oneLine(shortDigests(JSON.stringify(value)), 100);
  const text = `${formatPath(path)} of ${kind} ${shortDigests(name)} would be ${shown}, ${why}`;
  return { key: `${kind} ${formatPath(path)} ${why}`, text };
}

function whyNot(object: Values, path: Path, value: unknown): string | undefined {
  const [outer, parent, key] = [path.at(-3), path.at(-2), path.at(-1)];
  const inSelector = parent === 'matchLabels' || (parent === 'selector' && object.kind === 'Service');
  const isLabel = inSelector || (outer === 'metadata' && parent === 'labels');
  const isData = path.length === 2 && parent === 'data' && object.kind === 'ConfigMap';
  const isText =
    isLabel || isData || (outer === 'metadata' && parent === 'annotations') || (outer === 'env' && key === 'value');
  if (typeof value !== 'string')
    return isText && value !== null ? 'which must be text, and lacks its quotes' : undefined;
  if (isLabel) return isLabelValue(value) ? undefined : 'which is not a valid label';
  if (path.length !== 2 || parent !== 'metadata' || key !== 'name' || looselyNamed.test(String(object.kind)))
    return undefined;
  const fits =
    value.length <= (longestNames[String(object.kind)] ?? 253) && /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/.test(value);
  return fits ? undefined : 'which is not a valid name';
}

type Leaf = [path: Path, value: unknown];

function leavesOf(value: unknown, path: Path = [], found: Leaf[] = []): Leaf[] {
  spend(100 + 8 * path.length, 'A rendered object', 200 * found.length);
  if (Array.isArray(value)) for (const [position, item] of value.entries()) leavesOf(item, [...path, position], found);
  else if (isRecord(value)) for (const [key, item] of Object.entries(value)) leavesOf(item, [...path, key], found);
  else found.push([path, value ?? null]);
  return found;
}

function malformedIn(object: Values, leaves: readonly Leaf[]): Fault[] {
  return leaves.flatMap(([path, value]) => {
    const why = whyNot(object, path, value);
    return why ? describe(object, path, value, why) : [];
  });
}

/** Each `tag@digest` in a text that has no repository before it, with the key that the text gives it. */
function bareTagsIn(text: string): { tag: string; key?: string }[] {
  return [...text.matchAll(/@sha256:[a-f0-9]{64}/g)].flatMap(({ index }) => {
    const lead = text.slice(Math.max(0, index - 200), index);
    const [whole, key, tag] = /(?:^|(\w*)["']?(?::\s+|=)["']?|[\s"',])(\w[\w.-]*)$/.exec(lead) ?? [];
    return whole && tag ? { tag, key } : [];
  });
}

/** A chart may use its tag as a version too, and what reads that expects no digest. An annotation is free text. */
function digestsInVersions(object: Values, leaves: readonly Leaf[], { images, settings = [] }: Rendered): Fault[] {
  if (isDeployer(object) || settings.includes(object)) return [];
  return leaves.flatMap(([path, value]) => {
    if (typeof value !== 'string' || !value.includes('@sha256:') || path.includes('annotations')) return [];
    spend(value.length + 20_000 * (value.split('@sha256:').length - 1), nameOf(object).name);
    const holder = path.slice(0, -1);
    const key = textOf(path.at(-1) === 'value' ? valueAt(object, [...holder, 'name']) : path.at(-1));
    const bare = bareTagsIn(value).filter((found) => !/tag$/i.test(found.key || key));
    if (bare.length === 0) return [];
    spendOnPairs(bare, images, 'The list of rendered images');
    const version = bare.find(({ tag }) => !images.some(({ image }) => splitReference(image).name === tag));
    const own = `${idOf(object)} `;
    const isPartOfImage =
      holder.at(-1) === 'image' &&
      images.some((use) => use.id.startsWith(own) && sameJson(use.path.slice(0, -1), holder));
    // The rest of the text may be a secret.
    const why = 'and a digest cannot stand in a version';
    return version && !isPartOfImage ? describe(object, path, `${version.tag}@sha256:…`, why) : [];
  });
}

function changedSelectors(before: readonly Values[], after: readonly Values[]): Fault[] {
  const path = ['spec', 'selector'];
  const earlier = new Map(before.map((object) => [idOf(object), valueAt(object, path)]));
  return after.flatMap((object) => {
    const [old, selector] = [earlier.get(idOf(object)), valueAt(object, path)];
    if (!withFixedSelector.includes(String(object.kind)) || !old || sameJson(old, selector)) return [];
    return [describe(object, path, selector ?? null, 'and a selector cannot change')];
  });
}

function brokenImages({ images }: Rendered): Fault[] {
  return images
    .filter(({ container, image }) => container && !tryParseReference(image))
    .map(({ id, container, object, image }) => ({
      key: id,
      text: `container ${container} of ${object.kind} ${object.name} would have "${shortDigests(image)}", which is no image reference`,
    }));
}

function without(objects: readonly Values[], others: readonly Values[]): Values[] {
  const shared = new Set(others);
  return objects.filter((object) => !shared.has(object));
}

/** The faults that an edit brings in. Those that were there already are not its doing. */
export function newFaults(before: Rendered, after: Rendered): string[] {
  const [gone, come] = [without(before.objects, after.objects), without(after.objects, before.objects)];
  const faultsOf = (objects: Values[], rendered: Rendered): Fault[] => [
    ...objects.flatMap((object) => {
      const leaves = leavesOf(object);
      return [...malformedIn(object, leaves), ...digestsInVersions(object, leaves, rendered)];
    }),
    ...brokenImages(rendered),
  ];
  const faults = [...faultsOf(come, after), ...changedSelectors(gone, come)];
  const known = new Set(faults.length > 0 ? faultsOf(gone, before).map(({ key }) => key) : []);
  return faults.filter(({ key }) => !known.has(key)).map(({ text }) => text);
}

/** A `${variable}` that the objects use less often after an edit. */
export function lostVariable(before: Rendered, after: Rendered): string | undefined {
  const [old, now] = [before, after].map(({ objects, withVariables = [] }) => [...objects, ...withVariables]);
  const variablesIn = (objects: Values[] = [], others: Values[] = []): string[] =>
    JSON.stringify(without(objects, others)).match(/\$\{\w+/g) ?? [];
  const [had, has] = [variablesIn(old, now), variablesIn(now, old)];
  const left = groupBy(has, String);
  const [lost] =
    [...groupBy(had, String)].find(([variable, uses]) => (left.get(variable)?.length ?? 0) < uses.length) ?? [];
  return lost && `${lost}}`;
}
