import { type Fields, isMap, type Path, parseObject, textOf, valueAt, walk } from './documents.ts';
import { parseReference, type Reference } from './reference.ts';

/** A place in a rendered object that states an image. */
export interface Site {
  path: Path;
  text: string;
  /** Absent for a variable or a placeholder. */
  image?: Reference;
  /** The fields that together spell the image. */
  fields: Path[];
  /** A bystander, such as a test hook, need not move, and may not be moved to a wrong image. */
  role: 'rendered' | 'helmRelease' | 'bystander';
}

const describingKinds =
  /^(CustomResourceDefinition|ConfigMap|Secret|Image(Repository|UpdateAutomation|Rollout|Stream\w*|Updater)|Kustomization|Application(Set)?|OCIRepository|Warehouse|ConstraintTemplate|\w*Policy)$/;
const isImageKey = (key: unknown): boolean => /image(Name|Ref)?$/i.test(String(key));

function isCustom({ apiVersion }: Fields): boolean {
  const group = textOf(apiVersion).replace(/\/?[^/]*$/, '');
  return group.includes('.') && !group.endsWith('.k8s.io') && !group.endsWith('gatekeeper.sh');
}

function isContainerImage(path: Path): boolean {
  if (path.at(-1) === 'reference') return path.at(-2) === 'image' && path.at(-4) === 'volumes';
  return path.at(-1) === 'image' && /^(c|initC|ephemeralC)ontainers$/.test(String(path.at(-3)));
}

/** `{registry, repository, tag, digest}` and its usual variants. */
function spelledBy(map: Fields, path: Path): Pick<Site, 'text' | 'fields'> | undefined {
  const keys = isImageKey(path.at(-1)) ? ['repository', 'image', 'name'] : 'tag' in map ? ['repository', 'image'] : [];
  const key = keys.find((name) => typeof map[name] === 'string' && !/[:@][^/]*$|^$/.test(textOf(map[name])));
  if (!key) return undefined;
  const [registry, tag, digest] = [textOf(map.registry), textOf(map.tag), textOf(map.digest) || textOf(map.sha)];
  const pin = digest && `@${digest.includes(':') ? '' : 'sha256:'}${digest}`;
  // With no chart to show that it is read, a key for the digest counts only if it was there before.
  const fields = ['registry', key, 'tag', ...['digest', 'sha'].filter((name) => name in map)];
  return {
    text: `${registry && `${registry}/`}${map[key]}${tag && `:${tag}`}${pin}`,
    fields: fields.map((name) => [...path, name]),
  };
}

export type HasChart = (path: string) => boolean;

function roleOf(object: Fields, hasChart: HasChart): Site['role'] {
  if (/\btest\b/.test(textOf(valueAt(object, ['metadata', 'annotations', 'helm.sh/hook'])))) return 'bystander';
  if (object.kind !== 'HelmRelease') return 'rendered';
  const chart = ['spec', 'chart', 'spec'];
  const inGit = valueAt(object, [...chart, 'sourceRef', 'kind']) === 'GitRepository';
  return inGit && hasChart(textOf(valueAt(object, [...chart, 'chart']))) ? 'bystander' : 'helmRelease';
}

export function sitesIn(object: Fields, hasChart: HasChart): Site[] {
  if (describingKinds.test(textOf(object.kind))) return [];
  const [role, custom, inValues] = [roleOf(object, hasChart), isCustom(object), object.kind === 'HelmRelease'];
  const sites: Site[] = [];
  const add = (path: Path, text: string, fields: Path[], certain: boolean): void => {
    // Istio's injector replaces `auto`.
    const image = text === 'auto' ? undefined : parseReference(text);
    const versioned = Boolean(image?.tag || image?.digest);
    const runs = inValues ? versioned : certain || versioned || (fields.length === 1 && text.includes('/'));
    sites.push({ path, text, image, fields, role: runs ? role : 'bystander' });
  };
  walk(object, (value, path) => {
    if (path[0] === 'metadata' || path[0] === 'status' || (inValues && path[1] !== 'values')) return;
    if (typeof value === 'string' && value) {
      const isPart = sites.at(-1)?.fields.some((field) => field.join() === path.join());
      if (!isPart && (isContainerImage(path) || (custom && isImageKey(path.at(-1))))) {
        add(path, value, [path], isContainerImage(path));
      }
    } else if (custom && isMap(value)) {
      const spelt = spelledBy(value, path);
      if (spelt) add(path, spelt.text, spelt.fields, false);
    }
  });
  return sites;
}

export const objectsWithImages = (documents: readonly string[]): Fields[] =>
  documents
    .filter((text) => /image|repository/i.test(text) && !/^kind: "?(CustomResourceDefinition|ConfigMap)\b/m.test(text))
    .map(parseObject);
