import { unique, uniqueBy } from '../../base/collections.ts';
import { isWithin } from '../../base/path.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { applyUses, Manifests, notStated } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { eachExcludingOtherTags, type FileEdit, hasVariable, type WantedImage } from '../../model/edit/wanted.ts';
import type { FilesPlan } from '../contract.ts';
import { chartHolding, deploysDirectly, liesWithin, type Reader, titleOf } from '../environments/readers.ts';
import { appliesUnchanged } from '../environments/references.ts';
import { renderEnvironment } from '../environments/render.ts';
import { aimedAt, isSettled, isUnproved, notRendered, unproved } from '../proof.ts';
import { planEnvironment, proveEnvironment, type RenderedEnvironment, readEnvironment } from './environment-plan.ts';
import { type PlanRequest, planChartFor } from './one-environment.ts';
import {
  currentOf,
  guessedWarnings,
  heldByVariable,
  isMeant,
  mayBeWritten,
  movesInFiles,
  requestKey,
} from './text-plan.ts';

/** `set-image` on a whole tree: each place that plainly states the image, then whatever its environments still need. */

interface Subject extends RenderedEnvironment {
  reader: Reader;
  /** Those of the wanted images that it uses. */
  images: WantedImage[];
}

/** A variable in a base is filled in by a deployer above it, which is a subject of its own. */
function imagesUsed({ rendered }: RenderedEnvironment, reader: Reader, images: readonly WantedImage[]): WantedImage[] {
  return images.filter((wanted) => {
    const uses = aimedAt(rendered, wanted);
    return uses.length > 0 && (reader.isTop || !uses.some(({ image }) => hasVariable(image)));
  });
}

interface Progress {
  tree: Tree;
  edits: FileEdit[];
}

async function planWhatIsLeft(
  request: PlanRequest,
  path: string,
  subjects: readonly Subject[],
  { tree, edits }: Progress,
): Promise<void> {
  const { scope, file } = request;
  const isNamed = (one: string): boolean => isWithin(one, path) && !chartHolding(scope.index, one);
  const isDone = async ({ reader, images }: Subject): Promise<boolean> => {
    const now = await orRefusal(renderEnvironment(tree, reader.environment, scope));
    return !(now instanceof Refusal) && images.every((wanted) => isSettled(now, wanted));
  };
  const done = await Promise.all(subjects.map(isDone));
  const open = subjects.filter((_subject, position) => !done[position]);
  // What others build on comes first, as its edit may settle them.
  const depth = ({ files, reader }: Subject): number => reader.environment.valuesFiles?.length ?? 2 + files.all.length;
  for (const { reader, images } of open.toSorted((a, b) => depth(a) - depth(b))) {
    const { environment } = reader;
    const within = { ...request, tree, images, environment, isNamed };
    const plan = await orRefusal(
      environment.valuesFiles && !file
        ? planChartFor(within, environment)
        : readEnvironment(tree, environment, scope).then((read) => planEnvironment(within, read)),
    );
    // One that only reads the named file may well set the image somewhere else.
    if (refusedWith(plan, 'WriteHasNoEffect') && !liesWithin(reader, path)) continue;
    if (plan instanceof Refusal)
      throw new Refusal({ ...plan.problem, cause: `In ${titleOf(environment)}: ${plan.problem.cause}` });
    tree.accept(plan.files);
    edits.push(...plan.edits);
  }
}

/** Those that the edit has brought to the images. The others lie outside what was named. */
async function proveEach(
  request: PlanRequest,
  subjects: readonly Subject[],
  edited: Tree,
): Promise<(Omit<FilesPlan, 'files' | 'edits'> & { subject: Subject })[]> {
  const proofs = subjects.map(async (subject) => {
    const { reader, images, files } = subject;
    const after = await orRefusal(renderEnvironment(edited, reader.environment, request.scope));
    const reached = after instanceof Refusal ? images : images.filter((wanted) => isSettled(after, wanted));
    if (reached.length === 0) return [];
    const proof = await proveEnvironment(
      { ...request, images: reached, environment: reader.environment },
      edited,
      files,
    );
    const environment = subjects.length > 1 ? titleOf(reader.environment) : undefined;
    return { ...proof, moves: reader.isTop ? proof.moves.map((move) => ({ ...move, environment })) : [], subject };
  });
  return (await Promise.all(proofs)).flat();
}

export async function planEveryEnvironment(
  request: PlanRequest,
  path: string,
  files: readonly string[],
  all: readonly Reader[],
): Promise<{ plan: FilesPlan; covered: Reader[] }> {
  const { tree, scope } = request;
  const applies = (deployer: Reader, { environment }: Reader): boolean =>
    !environment.deployer && deploysDirectly(scope.index, deployer, environment.path);
  // A deployer that applies a kustomization as it is adds nothing to that one's proof.
  const isRedundant = (reader: Reader): boolean =>
    reader.environment.deployer !== undefined &&
    scope.index.deployersIn(reader.environment.deployer.file).every(({ object }) => appliesUnchanged(object)) &&
    reader.environment.path === reader.environment.deployer.file &&
    all.some((other) => applies(reader, other));
  const redundant = all.filter(isRedundant);
  const readers = all
    .filter((reader) => !redundant.includes(reader))
    .map((reader) => ({ ...reader, isTop: reader.isTop || redundant.some((other) => applies(other, reader)) }));
  const readings = await Promise.all(
    readers.map(async (reader) => ({
      reader,
      read: await orRefusal(readEnvironment(tree, reader.environment, scope)),
    })),
  );
  const rendered = readings.flatMap(({ reader, read }) => (read instanceof Refusal ? [] : { ...read, reader }));
  const manifests = new Manifests(tree, files, tree.kindOf(path) === 'file');
  const found = new Map(request.images.map((wanted) => [requestKey(wanted), manifests.usesOf(wanted)]));
  const inUse = (wanted: WantedImage): string[] => [
    ...currentOf(found.get(requestKey(wanted)) ?? []),
    ...rendered.flatMap((one) => aimedAt(one.rendered, wanted).map(({ image }) => image)),
  ];
  const isOneEnvironment =
    rendered.length === 1 && [...found.values()].flat().every(({ file }) => rendered[0]?.files.all.includes(file.name));
  const images = eachExcludingOtherTags(
    request.images,
    inUse,
    isOneEnvironment ? 'inOneEnvironment' : 'acrossEnvironments',
  );
  const stated = images.map(
    (wanted) => [wanted, (found.get(requestKey(wanted)) ?? []).filter((use) => isMeant(wanted, use))] as const,
  );
  const subjects = rendered
    .map((one) => ({ ...one, images: imagesUsed(one, one.reader, images) }))
    .filter((one) => one.images.length > 0);
  for (const [wanted, uses] of stated) {
    if (subjects.some((one) => one.images.includes(wanted)) || uses.some((use) => mayBeWritten(wanted, use))) continue;
    if (uses.length > 0) throw heldByVariable(wanted, uses);
    const unseen = rendered.find((one) => one.rendered.releases?.some(({ whyNotRendered }) => whyNotRendered));
    throw unseen && rendered.length === 1
      ? notRendered(unseen.rendered, wanted)
      : notStated(tree, files, wanted, path === '.' ? 'The folder' : path);
  }
  const writable = [...stated].flatMap(([wanted, uses]) => uses.filter((use) => mayBeWritten(wanted, use)));
  const isRendered = (file: string): boolean => subjects.some((one) => one.files.all.includes(file));
  const direct = writable.filter(({ guessed, file }) => !guessed || !isRendered(file.name));
  const edited = tree.fork();
  const edits = applyUses(edited, direct);
  await planWhatIsLeft(request, path, subjects, { tree: edited, edits });
  const proofs = await proveEach(request, subjects, edited);
  const changed = edited.changes();
  if (proofs.length === 0 && direct.length === 0) {
    const cause = `Nothing in ${path} sets the image for ${titleOf((subjects[0] as Subject).reader.environment)}.`;
    throw new Refusal({
      reason: 'WriteHasNoEffect',
      cause,
      fix: `Name ${subjects[0]?.reader.environment.path} instead.`,
    });
  }
  const plain = changed.map((one) => one.path).filter((file) => !isRendered(file));
  const unbuilt = readings.flatMap(({ reader, read }) =>
    read instanceof Refusal
      ? unproved({ ...read.problem, cause: `${titleOf(reader.environment)} cannot be rendered. ${read.problem.cause}` })
      : [],
  );
  const warnings = uniqueBy(
    [...proofs.flatMap((proof) => proof.warnings), ...guessedWarnings(direct), ...unbuilt.slice(0, 5)],
    ({ cause }) => cause,
  );
  const renderers = unique(proofs.map(({ provedBy }) => provedBy));
  const isProved = !isUnproved(warnings) && plain.length === 0 && !renderers.includes(undefined);
  // Of the environments outside the path, and those that only share a value, the blast radius tells.
  const listedHere = proofs.filter(({ subject }) => subjects.length === 1 || liesWithin(subject.reader, path));
  const plan = {
    files: changed,
    edits,
    moves: [...listedHere.flatMap(({ moves }) => moves), ...movesInFiles(tree, edited, plain, images)],
    warnings,
    provedBy: isProved ? renderers.sort()[0] : undefined,
  };
  const unrendered = readings.flatMap(({ reader, read }) => (read instanceof Refusal ? reader : []));
  const applying = redundant.filter((reader) => listedHere.some(({ subject }) => applies(reader, subject.reader)));
  return { plan, covered: [...listedHere.map(({ subject }) => subject.reader), ...unrendered, ...applying] };
}
