import { canonicalKind } from '../adapters/targets/kinds.ts';
import type { KubeObject, LabelSelector } from '../model/api/objects.ts';
import { selects } from '../model/api/selector.ts';
import type { Workload } from '../model/diagnose/workload.ts';
import { formatReference, splitReference, tryParseReference } from '../model/image/reference.ts';

const ignoreAnnotation = 'landfall.dev/ignore';

export interface Exclusions {
  selector?: LabelSelector;
  /** `NAME`, `KIND/NAME` or `NAMESPACE/KIND/NAME`. */
  workloads?: string[];
  namespaces?: string[];
  images?: string[];
}

function matches(pattern: string, text: string): boolean {
  return new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`).test(text);
}

export function isIncluded(
  { workload, object }: { workload: Pick<Workload, 'kind' | 'name' | 'namespace' | 'template'>; object: KubeObject },
  { selector, workloads = [], namespaces = [] }: Exclusions,
): boolean {
  const { labels, annotations } = object.metadata;
  const isNamed = (pattern: string): boolean => {
    const [name = '', kind = '*', namespace = '*'] = pattern.split('/').reverse();
    return (
      matches(name, workload.name) &&
      matches(canonicalKind({ kind }), workload.kind.toLowerCase()) &&
      matches(namespace, workload.namespace)
    );
  };
  return (
    annotations?.[ignoreAnnotation] !== 'true' &&
    (selects(selector, labels) || selects(selector, { ...workload.template.metadata?.labels, ...labels })) &&
    !workloads.some(isNamed) &&
    !namespaces.some((pattern) => matches(pattern, workload.namespace))
  );
}

/** A pattern may match the image as spelled or normalised, with or without its tag. */
export function isExcludedImage(image: string, { images = [] }: Exclusions): boolean {
  if (images.length === 0) return false;
  const reference = tryParseReference(image);
  const spellings = [image, ...(reference ? [formatReference(reference)] : [])].flatMap((text) => [
    text,
    splitReference(text).name,
  ]);
  return images.some((pattern) => spellings.some((spelling) => matches(pattern, spelling)));
}
