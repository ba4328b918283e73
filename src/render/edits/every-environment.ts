import { unique, uniqueBy } from '../../base/collections.ts';
import { isWithin } from '../../base/path.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { applyUses, type FoundUse } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import type { FileEdit } from '../../model/edit/wanted.ts';
import type { FilesPlan } from '../contract.ts';
import { chartHolding, liesWithin, type Reader, titleOf } from '../environments/readers.ts';
import { renderEnvironment } from '../environments/render.ts';
import { isSettled, isUnproved, unproved } from '../proof.ts';
import { planEnvironment, proveEnvironment, readEnvironment } from './environment-plan.ts';
import { type PlanRequest, planChartFor } from './one-environment.ts';
import { type Subject, type Survey, surveyOf } from './survey.ts';
import { guessedWarnings, movesInFiles } from './text-plan.ts';

/** `set-image` on a whole tree: each place that plainly states the image, then whatever its environments still need. */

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

type SubjectProof = Omit<FilesPlan, 'files' | 'edits'> & { subject: Subject };

/** Those that the edit has brought to the images. The others lie outside what was named. */
async function proveEach(request: PlanRequest, subjects: readonly Subject[], edited: Tree): Promise<SubjectProof[]> {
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

function setElsewhere(path: string, { reader: { environment } }: Subject): Refusal {
  const cause = `Nothing in ${path} sets the image for ${titleOf(environment)}.`;
  return new Refusal({ reason: 'WriteHasNoEffect', cause, fix: `Name ${environment.path} instead.` });
}

function warningsOf(proofs: readonly SubjectProof[], written: readonly FoundUse[], { unrendered }: Survey): Problem[] {
  const notRendered = unrendered
    .slice(0, 5)
    .flatMap(({ reader, problem }) =>
      unproved({ ...problem, cause: `${titleOf(reader.environment)} cannot be rendered. ${problem.cause}` }),
    );
  const all = [...proofs.flatMap(({ warnings }) => warnings), ...guessedWarnings(written), ...notRendered];
  return uniqueBy(all, ({ cause }) => cause);
}

/** `covered` are the environments whose moves the plan lists, or of which it warns. */
export async function planEveryEnvironment(
  request: PlanRequest,
  path: string,
  files: readonly string[],
  readers: readonly Reader[],
): Promise<{ plan: FilesPlan; covered: Reader[] }> {
  const { tree } = request;
  const survey = await surveyOf(request, path, files, readers);
  const { subjects, images } = survey;
  const isRendered = (file: string): boolean => subjects.some((one) => one.files.all.includes(file));
  const written = survey.writable.filter(({ guessed, file }) => !guessed || !isRendered(file.name));
  const edited = tree.fork();
  const edits = applyUses(edited, written);
  await planWhatIsLeft(request, path, subjects, { tree: edited, edits });
  const proofs = await proveEach(request, subjects, edited);
  if (proofs.length === 0 && written.length === 0) throw setElsewhere(path, subjects[0] as Subject);
  const changed = edited.changes();
  const plain = changed.map((one) => one.path).filter((file) => !isRendered(file));
  const warnings = warningsOf(proofs, written, survey);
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
  const covered = [
    ...listedHere.flatMap(({ subject }) => [subject.reader, ...subject.appliedBy]),
    ...survey.unrendered.map(({ reader }) => reader),
  ];
  return { plan, covered };
}
