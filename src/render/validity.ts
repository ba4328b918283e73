import { isRecord, type Path, sameJson, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { oneLine } from '../base/text.ts';
import { shortDigests, tryParseReference } from '../model/image/reference.ts';
import type { Rendered, Values } from './contract.ts';
import { idOf, nameOf } from './images.ts';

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

function faultsIn(object: Values, value: unknown = object, path: Path = []): Fault[] {
  if (Array.isArray(value))
    return value.flatMap((item, position) => faultsIn(object, item ?? null, [...path, position]));
  if (isRecord(value))
    return Object.entries(value).flatMap(([key, item]) => faultsIn(object, item ?? null, [...path, key]));
  const why = whyNot(object, path, value);
  return why ? [describe(object, path, value, why)] : [];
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

/** The faults that an edit brings in. Those that were there already are not its doing. */
export function newFaults(before: Rendered, after: Rendered): string[] {
  const without = (objects: Values[], others: Values[]): Values[] => {
    const shared = new Set(others);
    return objects.filter((object) => !shared.has(object));
  };
  const [gone, come] = [without(before.objects, after.objects), without(after.objects, before.objects)];
  const known = new Set([...gone.flatMap((object) => faultsIn(object)), ...brokenImages(before)].map(({ key }) => key));
  const malformed = come.flatMap((object) => faultsIn(object));
  const faults = [...malformed, ...changedSelectors(gone, come), ...brokenImages(after)];
  return faults.filter(({ key }) => !known.has(key)).map(({ text }) => text);
}
