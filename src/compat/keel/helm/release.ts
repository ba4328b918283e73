import { isRecord, listOf, textAt, valueAt, withValue } from '../../../base/json.ts';
import { formatPath } from '../../../base/path.ts';
import type { Problem } from '../../../base/problem.ts';
import type { PodSpec } from '../../../model/api/objects.ts';
import { slotId, slotsOf } from '../../../model/diagnose/workload.ts';
import { parseYaml, splitDocuments } from '../../../model/edit/document.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import { setValue } from '../../../model/edit/splice.ts';
import { imageKeysIn, referenceIn } from '../../../model/edit/values.ts';
import { joinReference, sameImage, sameRepository, splitReference } from '../../../model/image/reference.ts';
import { workloadKinds } from '../../../observe/workloads.ts';
import type { RenderedImage, Values } from '../../../render/contract.ts';
import { renderedFrom } from '../../../render/images.ts';
import { mergeValues } from '../../../render/values.ts';
import { ignored, invalid } from '../problems.ts';
import { type Block, type BlockImage, pathOf } from './block.ts';

/** Works out which containers a release's `keel:` block is for, from the record that Helm keeps. */

/** Helm's record of one revision, as it is stored. */
export type HelmRecord = Record<string, unknown>;

export interface ReleaseContainer {
  kind: string;
  workload: string;
  /** As `slotId` gives it. */
  slot: string;
  /** What the release's manifest gives it. */
  image: string;
}

export interface ReleaseImage extends BlockImage {
  containers: ReleaseContainer[];
  refusal?: Problem;
}

export interface KeelRelease extends Block {
  name: string;
  /** Of its workloads. Flux may keep the record in another. */
  namespace: string;
  images: ReleaseImage[];
  /** Set for a release of helm-controller's. */
  helmRelease?: { namespace: string; name: string };
}

const manifestTitle = "The release's manifest";

export function valuesOf(record: HelmRecord): Values {
  return mergeValues(...[valueAt(record, ['chart', 'values']), record.config].filter(isRecord));
}

export function helmReleaseOf(labels: unknown): KeelRelease['helmRelease'] {
  const [name, namespace] = ['name', 'namespace'].map((key) => textAt(labels, `helm.toolkit.fluxcd.io/${key}`));
  return name && namespace ? { name, namespace } : undefined;
}

function containersOf(
  { image }: BlockImage,
  rendered: readonly RenderedImage[],
  namespace: string,
): ReleaseContainer[] {
  const { tag } = splitReference(image);
  return rendered.flatMap(({ object, container, image: given }) => {
    const isOwn =
      workloadKinds.some(({ resource }) => resource.kind === object.kind) &&
      (object.namespace ?? namespace) === namespace;
    const givenTag = splitReference(given).tag;
    const fits = sameRepository(given, image) && (!tag || !givenTag || givenTag === tag);
    return isOwn && container && fits
      ? { kind: object.kind, workload: object.name, slot: container, image: given }
      : [];
  });
}

/** Only a render would tell which container gets which of two values that spell the same image. */
function twinOf(own: BlockImage, { images }: Block, values: Values): Problem | undefined {
  const twin = imageKeysIn({ ...values, keel: undefined })
    .filter((keys) => sameImage(referenceIn(values, keys), own.image))
    .map((keys) => formatPath(keys.image ?? keys.repository ?? []))
    .find((path) => !images.some(({ paths }) => paths.repository === path));
  if (!twin) return undefined;
  const cause = `The values ${own.paths.repository} and ${twin} both spell ${own.image}, and keel.images lists only the first.`;
  return invalid(cause, 'List both, or give the workloads annotations in place of the block.').problem;
}

/** The new tag would go to a value that the chart does not read, and the next upgrade would take it back. */
function wrongTagPath(
  { paths, image }: BlockImage,
  containers: readonly ReleaseContainer[],
  values: Values,
): Problem | undefined {
  const { tag, digest } = splitReference(image);
  if (tag || digest) return undefined;
  const keys = imageKeysIn({ ...values, keel: undefined }).find(
    ({ repository }) => repository && formatPath(repository) === paths.repository,
  );
  // An empty one is there too, for a chart that falls back to its appVersion.
  const tagPath = keys?.tag && valueAt(values, keys.tag) !== undefined ? formatPath(keys.tag) : undefined;
  const chartAddsTag = containers.some((container) => splitReference(container.image).tag);
  const isWrong = tagPath ? tagPath !== paths.tag : !paths.tag && chartAddsTag;
  if (!isWrong) return undefined;
  const named = paths.tag ? `names ${paths.tag} as its tag, which has no value` : 'names no value as its tag';
  const cause = `For ${paths.repository}, keel.images ${named}, and ${tagPath ? `${tagPath} is the value for it` : 'the chart adds one'}.`;
  return invalid(cause, `Set tag there to ${tagPath ?? 'the value that the chart reads it from'}.`).problem;
}

/** Such a hook usually migrates a database, so the image must not go out without it. */
function upgradeHookOf({ image }: BlockImage, record: HelmRecord): Problem | undefined {
  const hook = listOf(record.hooks).find(
    (one) =>
      listOf(valueAt(one, ['events'])).some((event) => String(event).endsWith('-upgrade')) &&
      textAt(one, 'manifest')?.includes(splitReference(image).name),
  );
  if (!hook) return undefined;
  const cause = `The upgrade hook ${textAt(hook, 'name')} runs ${image}, and Landfall runs no hooks of Helm's.`;
  return invalid(cause, 'Write an ImageRollout with that Job under before, or let Flux upgrade the release.').problem;
}

/** `objects` are those of the record's manifest. */
export function readRelease(record: HelmRecord, block: Block, objects: readonly Values[]): KeelRelease {
  const [name = '', namespace = ''] = [textAt(record, 'name'), textAt(record, 'namespace')];
  const helmRelease = objects.map((object) => helmReleaseOf(valueAt(object, ['metadata', 'labels']))).find(Boolean);
  const rendered = renderedFrom(objects).images;
  const notes = [...block.notes];
  const images = block.images.flatMap((image): ReleaseImage[] => {
    const containers = containersOf(image, rendered, namespace);
    if (containers.length === 0) {
      const cause = `keel.images names ${image.image}, which no workload of release ${name} in ${namespace} has.`;
      notes.push(ignored(cause, 'Name the value that holds the repository with its registry.'));
      return [];
    }
    const twin = containers.length > 1 ? twinOf(image, block, valuesOf(record)) : undefined;
    return [
      {
        ...image,
        containers,
        refusal:
          twin ??
          wrongTagPath(image, containers, valuesOf(record)) ??
          (helmRelease ? undefined : upgradeHookOf(image, record)),
      },
    ];
  });
  return { settings: block.settings, notes, images, name, namespace, helmRelease };
}

/** An image of the block, and what its containers have now. */
export interface Update {
  image: ReleaseImage;
  running: string;
}

function withImageValues(config: unknown, { image: { paths, image }, running }: Update): unknown {
  const { tag, digest = '' } = splitReference(running);
  // A chart may put the tag in a label too, so a digest goes only where there is a value for it.
  const tagged = paths.tag
    ? withValue(config, pathOf(paths.tag), tag)
    : withValue(config, pathOf(paths.repository), joinReference({ name: splitReference(image).name, tag }));
  return paths.digest ? withValue(tagged, pathOf(paths.digest), digest) : tagged;
}

/** Changes the image fields of those containers alone, as a name or a label may spell the same. */
function withImageText(manifest: string, { image, running }: Update): string {
  const edited = splitDocuments(manifest, manifestTitle).map((document) => {
    const [object] = parseYaml(document, manifestTitle, 'go');
    const { kind, name } = nameOf(object);
    const slots = image.containers.filter((one) => one.kind === kind && one.workload === name).map(({ slot }) => slot);
    const podSpecPath = [...(workloadKinds.find(({ resource }) => resource.kind === kind)?.templatePath ?? []), 'spec'];
    if (slots.length === 0) return document;
    return slotsOf(valueAt(object, podSpecPath) as PodSpec)
      .filter((slot) => slots.includes(slotId(slot)))
      .reduce((text, slot) => setValue(text, [...podSpecPath, ...slot.path], running), document);
  });
  return edited.join('');
}

/** The next revision: the same chart, with the images that run in its values and its manifest. */
export function nextRevision(
  record: HelmRecord,
  updates: readonly Update[],
  version: number,
  time: string,
): HelmRecord {
  const description = `Landfall set ${updates.map(({ running }) => running).join(', ')}`;
  return {
    ...record,
    version,
    config: updates.reduce(withImageValues, record.config ?? {}),
    manifest: updates.reduce(withImageText, textAt(record, 'manifest') ?? ''),
    info: { ...(isRecord(record.info) && record.info), last_deployed: time, status: 'deployed', description },
  };
}
