import { orRefusal, type Problem, Refusal } from '../../base/problem.ts';
import { type FoundUse, Manifests, notStated } from '../../model/edit/manifests.ts';
import { eachExcludingOtherTags, hasVariable, type WantedImage } from '../../model/edit/wanted.ts';
import { deploysDirectly, type Reader } from '../environments/readers.ts';
import { appliesUnchanged } from '../environments/references.ts';
import type { RepositoryIndex } from '../environments/repository-index.ts';
import { aimedAt, notRendered } from '../proof.ts';
import { type RenderedEnvironment, readEnvironment } from './environment-plan.ts';
import type { PlanRequest } from './one-environment.ts';
import { currentOf, heldByVariable, isMeant, mayBeWritten, requestKey } from './text-plan.ts';

/** Where a whole tree uses the wanted images before any edit: in its environments' renders, and in its files' text. */

interface ToRender {
  reader: Reader;
  /** Deployers that apply it as it is, and so add nothing to its proof. */
  appliedBy: Reader[];
}

type Rendering = ToRender & RenderedEnvironment;

export interface Subject extends Rendering {
  /** Those of the wanted images that it uses. */
  images: WantedImage[];
}

export interface Survey {
  /** The wanted images, each kept to its own flavour. */
  images: WantedImage[];
  subjects: Subject[];
  unrendered: { reader: Reader; problem: Problem }[];
  /** The places in the files that plainly state one of the images. */
  writable: FoundUse[];
}

function toRender(index: RepositoryIndex, readers: readonly Reader[]): ToRender[] {
  const plainDeployers = readers.filter(
    ({ environment: { path, deployer } }) =>
      path === deployer?.file && index.deployersIn(path).every(({ object }) => appliesUnchanged(object)),
  );
  const all = readers.map((reader) => {
    const { path, deployer } = reader.environment;
    return { reader, appliedBy: deployer ? [] : plainDeployers.filter((one) => deploysDirectly(index, one, path)) };
  });
  const redundant = new Set(all.flatMap(({ appliedBy }) => appliedBy));
  return all
    .filter(({ reader }) => !redundant.has(reader))
    .map(({ reader, appliedBy }) => ({
      reader: { ...reader, isTop: reader.isTop || appliedBy.length > 0 },
      appliedBy,
    }));
}

/** A variable in a base is filled in by a deployer above it, which is a subject of its own. */
function imagesUsed({ rendered, reader }: Rendering, images: readonly WantedImage[]): WantedImage[] {
  return images.filter((wanted) => {
    const uses = aimedAt(rendered, wanted);
    return uses.length > 0 && (reader.isTop || !uses.some(({ image }) => hasVariable(image)));
  });
}

function keptToOwnFlavours(
  images: readonly WantedImage[],
  renderings: readonly Rendering[],
  stated: (wanted: WantedImage) => FoundUse[],
): WantedImage[] {
  const inUse = (wanted: WantedImage): string[] => [
    ...currentOf(stated(wanted)),
    ...renderings.flatMap(({ rendered }) => aimedAt(rendered, wanted).map(({ image }) => image)),
  ];
  const [only, another] = renderings;
  const isOne = only && !another && images.flatMap(stated).every(({ file }) => only.files.all.includes(file.name));
  return eachExcludingOtherTags(images, inUse, isOne ? 'inOneEnvironment' : 'acrossEnvironments');
}

/** Refuses an image that is used nowhere. */
export async function surveyOf(
  { tree, scope, images: given }: PlanRequest,
  path: string,
  files: readonly string[],
  readers: readonly Reader[],
): Promise<Survey> {
  const readings = await Promise.all(
    toRender(scope.index, readers).map(async (one) => ({
      ...one,
      read: await orRefusal(readEnvironment(tree, one.reader.environment, scope)),
    })),
  );
  const renderings = readings.flatMap(({ read, ...one }) => (read instanceof Refusal ? [] : { ...read, ...one }));
  const unrendered = readings.flatMap(({ read, reader }) =>
    read instanceof Refusal ? { reader, problem: read.problem } : [],
  );
  const manifests = new Manifests(tree, files, tree.kindOf(path) === 'file');
  const found = new Map(given.map((wanted) => [requestKey(wanted), manifests.usesOf(wanted)]));
  const stated = (wanted: WantedImage): FoundUse[] => found.get(requestKey(wanted)) ?? [];
  const images = keptToOwnFlavours(given, renderings, stated);
  const subjects = renderings
    .map((one) => ({ ...one, images: imagesUsed(one, images) }))
    .filter((one) => one.images.length > 0);
  const writable = images.flatMap((wanted) => {
    const meant = stated(wanted).filter((use) => isMeant(wanted, use));
    const own = meant.filter((use) => mayBeWritten(wanted, use));
    if (own.length > 0 || subjects.some((one) => one.images.includes(wanted))) return own;
    if (meant.length > 0) throw heldByVariable(wanted, meant);
    const [only, another] = renderings;
    throw only && !another && only.rendered.releases?.some(({ whyNotRendered }) => whyNotRendered)
      ? notRendered(only.rendered, wanted)
      : notStated(tree, files, wanted, path === '.' ? 'The folder' : path);
  });
  return { images, subjects, unrendered, writable };
}
