import { unique } from '../../../base/collections.ts';
import { fingerprint } from '../../../base/json.ts';
import { listed, oneLine } from '../../../base/text.ts';
import type { NewCommit } from '../../../clients/git/commits.ts';
import type { PullRequestText } from '../../../clients/git/forges/forge.ts';
import { placeOfMove } from '../../../model/api/moves.ts';
import type { Attempt, MoveSummary } from '../../../model/api/rollout-status.ts';
import { sameName, shortDigests, shortImage, splitReference, withoutDigest } from '../../../model/image/reference.ts';
import type { WriteContext } from '../../../ports/writer.ts';
import type { RepositoryBranch } from './branch.ts';
import { code, codeRow } from './markdown.ts';
import type { ProvedPlan } from './planning.ts';
import { promotionSections } from './promotion-text.ts';
import { distinctChanges } from './templates.ts';

const mostMoves = 50;
const andMore = ({ length }: readonly MoveSummary[]): string[] =>
  length > mostMoves ? [`and ${length - mostMoves} more`] : [];

function movesList(heading: string, moves: readonly MoveSummary[]): string[] {
  const lines = moves
    .slice(0, mostMoves)
    .map((move) => `${oneLine(placeOfMove(move))}: ${oneLine(shortDigests(move.to))}`);
  return lines.length > 0 ? [[heading, ...lines, ...andMore(moves)].join('\n  ')] : [];
}

function messageOf(
  branch: RepositoryBranch,
  { restores }: Attempt,
  { edits, moves = [] }: Pick<ProvedPlan, 'edits' | 'moves'>,
): string {
  const { facts, message } = branch;
  const { subject } = branch.options;
  const why = restores ? [`Rolled back (${restores.reason}): ${oneLine(restores.cause)}`] : [];
  // A template knows only the images that were asked for.
  const unasked = moves.filter((move) => move.environment || !facts.changes.some(({ to }) => sameName(to, move.to)));
  if (message) return [message, ...why, ...movesList('Also moves:', unasked)].join('\n\n');
  const images = distinctChanges(facts.changes).map(({ to }) => shortImage(to, splitReference(to).digest));
  const lines = edits.map(
    ({ where, from, to }) => `${where}\n  from ${from || '(unset)'}\n  to   ${oneLine(to || '(unset)')}`,
  );
  const what = subject.title ? `${subject.title} in ${subject.namespace}` : `${subject.namespace}/${subject.name}`;
  const title = `${restores ? 'Roll back' : 'Update'} ${what} to ${listed(images, 1)}`;
  return [title, ...why, lines.join('\n'), ...movesList('Moves:', moves)].join('\n\n');
}

export function commitOf(branch: RepositoryBranch, attempt: Attempt, plan: ProvedPlan): NewCommit {
  const { author, signing, signOff } = branch.destination;
  return { files: plan.files, message: messageOf(branch, attempt, plan), author, signing, signOff };
}

/** Ends a request's body, so that a closed one still says which content it was for. */
export function markOf({ name, change }: RepositoryBranch): string {
  const contents = unique(change.moves.map(({ version }) => version.digest ?? version.image)).sort();
  return `<!-- landfall ${fingerprint([name, contents], 20)} -->`;
}

function evidenceOf({ change }: RepositoryBranch, { images }: WriteContext, plan: ProvedPlan): string[] {
  const moves = distinctChanges(change.moves.map((move) => ({ ...move, name: move.spec.name })));
  const ofImages = moves.flatMap(({ name, version }) => {
    const { lookupLogin, pullLogin } = images.find((image) => image.name === name) ?? {};
    const shown = code(withoutDigest(version.image));
    const asked = lookupLogin ? ` (login: ${lookupLogin})` : '';
    return [
      version.digest
        ? `The registry has ${shown} as ${code(version.digest)}${asked}.`
        : `${shown} has no known digest.`,
      ...(pullLogin ? [`The pods can pull it (login: ${pullLogin}).`] : []),
    ];
  });
  return [...ofImages, ...(plan.evidence ?? [])];
}

function movesTable({ moves = [] }: ProvedPlan): string[] {
  const rows = moves
    .slice(0, mostMoves)
    .map((move) => codeRow(placeOfMove(move), shortDigests(move.from), shortDigests(move.to)));
  if (rows.length === 0) return [];
  return ['### What moves', ['| Container | From | To |', '|---|---|---|', ...rows].join('\n'), ...andMore(moves)];
}

export function pullRequestTextOf(branch: RepositoryBranch, context: WriteContext, plan: ProvedPlan): PullRequestText {
  const { attempt, warnings } = context;
  const [title = '', ...rest] = messageOf(branch, attempt, { edits: [] }).split('\n');
  const rows = plan.edits.map(({ where, from, to }) => codeRow(where, from, to));
  const sections = [
    rest.join('\n').trim(),
    ['| Where | From | To |', '|---|---|---|', ...rows].join('\n'),
    ...movesTable(plan),
    ...promotionSections(attempt),
    '### Preflight',
    [
      ...evidenceOf(branch, context, plan).map((line) => `- ${line}`),
      ...warnings.map(({ reason, cause }) => `- **Warning (${reason})**: ${oneLine(cause)}`),
    ].join('\n'),
    `Once this is merged, Landfall follows it to the pods of ${code(branch.name)}. A newer image updates this request. Close it to skip this image.`,
  ];
  // GitLab runs a line that starts with a slash as a command, such as /merge, with Landfall's login.
  const body = sections.filter(Boolean).join('\n\n').replace(/^\//gm, '\\/').slice(0, 60_000);
  return { title: title.slice(0, 255).trim(), body: `${body}\n\n${markOf(branch)}` };
}
