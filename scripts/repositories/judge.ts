import { argumentsFor, type Case } from './cases.ts';
import type { Checkout } from './checkout.ts';
import { type Fields, mapOf, textOf } from './documents.ts';
import { faultsOfAnyChange, faultsOfEdit } from './faults.ts';
import type { Subject } from './subject.ts';
import type { Exit, Tools } from './tools.ts';
import { hashOf, isWithin, type Workspace } from './workspace.ts';

export type Verdict =
  | { verdict: 'right' }
  | { verdict: 'refused'; reason: string; cause: string; fix: string }
  | { verdict: 'wrong'; why: string[] };

export type Outcome = Verdict & {
  changedFiles: string[];
  /** Skipped subjects that read a changed file, so that nothing is known of the edit's effect on them. */
  unchecked: string[];
  /** What the CLI printed. */
  answer: Fields;
};

export interface Bench {
  cli: string;
  tools: Tools;
  checkout: Checkout;
  workspace: Workspace;
}

const wrong = (...why: string[]): Verdict => ({ verdict: 'wrong', why });
const reads = (subject: Subject, file: string): boolean => subject.reads.some((path) => isWithin(path, file));

const setImage = (one: Case, { cli, tools, workspace }: Bench): Promise<Exit> =>
  tools.run(process.execPath, [cli, ...argumentsFor(one), '-o', 'json'], workspace.root);

function answerOf({ stdout }: Exit): Fields {
  try {
    return mapOf(JSON.parse(stdout));
  } catch {
    return {};
  }
}

const showExit = ({ code, stderr }: Exit): string => `exit ${code}: ${stderr.replace(/\s+/g, ' ').slice(0, 300)}`;

function judgeFailure({ group }: Case, exit: Exit, changed: readonly string[]): Verdict {
  const answer = answerOf(exit);
  const [reason, cause, fix] = [textOf(answer.reason), textOf(answer.cause), textOf(answer.fix)];
  if (exit.code !== 1 || !reason || !cause || reason === 'InternalError') return wrong(`a crash: ${showExit(exit)}`);
  if (changed.length > 0) return wrong(`refused with ${reason}, yet changed ${changed.join(', ')}`);
  if (reason === 'ImageNotInTarget') return wrong(`a false cause, as the image is rendered: ${reason}: ${cause}`);
  if (reason === 'RenderUnavailable' && group === 'rendered') {
    return wrong(`a false cause, as it renders offline: ${reason}: ${cause}`);
  }
  return { verdict: 'refused', reason, cause, fix };
}

async function faultsOfSubject({ subject, from, to }: Case, bench: Bench, changed: string[]): Promise<string[]> {
  const { checkout, workspace } = bench;
  const after = await checkout.after(subject, workspace, changed);
  if (after.kind === 'failed') return [`it no longer renders: ${after.error}`];
  const wanted = {
    from,
    to,
    mayDropTag: subject.kind === 'chart' || !!subject.inflatesChart,
    hasChart: checkout.hasChart,
  };
  const faults = await checkout.steady(subject, faultsOfEdit(checkout.before(subject), after.documents, wanted));
  return faults.map(({ why }) => why);
}

/** A base in the subject's own folder is a part of it. Any other overlay on that base is still checked. */
function otherReaders(subject: Subject, { subjects }: Checkout, changed: readonly string[]): Subject[] {
  const isPart = ({ path }: Subject): boolean =>
    path === subject.path || (subject.buildsOn.includes(path) && isWithin(subject.path, path));
  return subjects.filter(
    (other) => !isPart(other) && !other.buildsOn.includes(subject.path) && changed.some((f) => reads(other, f)),
  );
}

/** Stops at the first that moved, since a base may have hundreds of overlays. */
async function faultsOfOthers({ subject }: Case, { checkout, workspace }: Bench, changed: string[]): Promise<string[]> {
  for (const other of otherReaders(subject, checkout, changed).filter(({ skipped }) => !skipped)) {
    const after = await checkout.after(other, workspace, changed);
    if (after.kind === 'failed') return [`another environment no longer renders: ${other.path}: ${after.error}`];
    const [fault] = await checkout.steady(other, faultsOfAnyChange(checkout.before(other), after.documents));
    if (fault) return [`another environment changed: ${other.path}: ${fault.why}`];
  }
  return [];
}

function faultsOfFiles({ subject }: Case, { checkout, workspace }: Bench, changed: string[]): string[] {
  return changed.flatMap((file) => {
    if (checkout.supplied.some((folder) => isWithin(folder, file))) return [`an edit of a dependency: ${file}`];
    return workspace.isNew(file) || reads(subject, file) ? [] : [`an edit of a file that it does not read: ${file}`];
  });
}

async function faultsOfSecondRun(one: Case, bench: Bench, changed: string[]): Promise<string[]> {
  const { workspace } = bench;
  const first = hashOf(workspace.root, changed);
  const exit = await setImage(one, bench);
  if (exit.code !== 0) return [`a second run fails: ${showExit(exit)}`];
  return hashOf(workspace.root, workspace.changed()) === first ? [] : ['a second run changes files again'];
}

async function judgeEdit(one: Case, bench: Bench, { provedBy }: Fields, changed: string[]): Promise<Verdict> {
  if (changed.length === 0) return wrong('no effect: exit 0, and no file changed');
  const why = [
    ...(await faultsOfSubject(one, bench, changed)),
    ...(await faultsOfOthers(one, bench, changed)),
    ...faultsOfFiles(one, bench, changed),
    ...(one.group === 'helmRelease' && provedBy ? [`a false proof: provedBy is ${provedBy}, with no chart`] : []),
  ];
  if (why.length === 0) why.push(...(await faultsOfSecondRun(one, bench, changed)));
  return why.length > 0 ? wrong(...why) : { verdict: 'right' };
}

/** Runs one case, and leaves the workspace as it found it. */
export async function judge(one: Case, bench: Bench): Promise<Outcome> {
  try {
    const exit = await setImage(one, bench);
    const [answer, changed] = [answerOf(exit), bench.workspace.changed()];
    const verdict = exit.code === 0 ? await judgeEdit(one, bench, answer, changed) : judgeFailure(one, exit, changed);
    const unchecked = otherReaders(one.subject, bench.checkout, changed).filter(({ skipped }) => skipped);
    return { ...verdict, changedFiles: changed, unchecked: unchecked.map(({ path }) => path), answer };
  } finally {
    bench.workspace.restore();
  }
}
