import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { argumentsFor, type Case, casesOf, type Group, sample } from './cases.ts';
import { type Stock, sparesIn } from './charts.ts';
import { Checkout } from './checkout.ts';
import { judge, type Outcome } from './judge.ts';
import { showReference } from './reference.ts';
import { Renderer } from './render.ts';
import { inPairs, offlineTools, type Tools } from './tools.ts';
import { Workspace } from './workspace.ts';

export interface Options {
  cli: string;
  /** The folder that renders are kept in. */
  cache: string;
  /** Tried on each case's label. */
  only?: RegExp;
  /** How many subjects of each repository to try. */
  most?: number;
  /** Tries the charts that lack a dependency too, with an empty chart in its place. */
  stubs?: boolean;
  /** Finds the cases, and runs none. */
  list?: boolean;
  progress?(line: string): void;
}

export type Result = (Outcome | { verdict: 'listed' }) & {
  /** `repository/subject image new-image` */
  label: string;
  subject: string;
  group: Group;
  from: string;
  to: string;
  /** The CLI's arguments, at the root of the checkout. */
  args: string[];
};

export interface Report {
  name: string;
  folder: string;
  /** Other checkouts that its charts' dependencies came from. */
  lenders: string[];
  /** How many render, with an image or not. */
  subjects: number;
  skipped: { subject: string; why: string }[];
  results: Result[];
}

interface Run extends Options, Stock {
  scratch: string;
  tools: Tools;
}

const labelOf = (name: string, { subject, from, to }: Case): string =>
  `${join(name, subject.path)} ${showReference(from)} ${showReference(to)}`;

function chooseCases(name: string, checkout: Checkout, { only, most }: Options): Case[] {
  const bySubject = checkout.subjects
    .map((subject) => casesOf(subject, checkout).filter((one) => only?.test(labelOf(name, one)) ?? true))
    .filter((cases) => cases.length > 0);
  return sample(bySubject, Math.min(most ?? Infinity, bySubject.length)).flat();
}

async function checkRepository(folder: string, run: Run): Promise<Report> {
  const { cli, tools, list, progress } = run;
  const [name, copies] = [basename(folder), mkdtempSync(join(run.scratch, 'copies-'))];
  const checkout = new Checkout(folder, join(copies, 'original'), run, new Renderer(tools, run.cache));
  await checkout.renderAll();
  const cases = chooseCases(name, checkout, run);
  progress?.(`${name}: ${cases.length} cases`);
  const workspaces: Workspace[] = [];
  const results = await inPairs(cases, async (one, worker): Promise<Result> => {
    const [label, from, to] = [labelOf(name, one), showReference(one.from), showReference(one.to)];
    const about = { label, subject: one.subject.path, group: one.group, from, to, args: argumentsFor(one) };
    if (list) return { ...about, verdict: 'listed' };
    workspaces[worker] ??= new Workspace(checkout.root, join(copies, `worker-${worker}`));
    const outcome = await judge(one, { cli, tools, checkout, workspace: workspaces[worker] });
    if (outcome.verdict !== 'right') progress?.(`  ${outcome.verdict}: ${one.subject.path} ${to}`);
    return { ...about, ...outcome };
  });
  rmSync(copies, { recursive: true });
  const skipped = checkout.subjects.flatMap(({ path, skipped: why }) => (why ? [{ subject: path, why }] : []));
  const lenders = checkout.lenders.filter((lender) => lender !== folder);
  return { name, folder, lenders, subjects: checkout.subjects.length - skipped.length, skipped, results };
}

/** Judges `set-image` on copies of the checkouts. It shares no code with the product, so as to share no blind spot. */
export async function checkRepositories(given: readonly string[], options: Options): Promise<Report[]> {
  const folders = given.map((folder) => realpathSync(folder));
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'landfall-repositories-')));
  const cleanUp = (): void => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  process.once('exit', cleanUp);
  try {
    const run = { ...options, scratch, tools: await offlineTools(scratch), spares: folders.flatMap(sparesIn) };
    const reports: Report[] = [];
    for (const folder of folders) reports.push(await checkRepository(folder, run));
    return reports;
  } finally {
    process.off('exit', cleanUp);
    cleanUp();
  }
}
