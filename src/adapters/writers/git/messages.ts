import { unique } from '../../../base/collections.ts';
import { fingerprint } from '../../../base/json.ts';
import { listed, oneLine } from '../../../base/text.ts';
import type { NewCommit } from '../../../clients/git/commits.ts';
import type { PullRequestText } from '../../../clients/git/forges/forge.ts';
import type { Attempt, EditSummary } from '../../../model/api/rollout-status.ts';
import { shortImage, splitReference } from '../../../model/image/reference.ts';
import type { WriteContext } from '../../../ports/writer.ts';
import type { RepositoryBranch } from './branch.ts';
import type { ProvedPlan } from './planning.ts';
import { distinctChanges } from './templates.ts';

const code = (text: string | undefined): string => (text ? `\`${oneLine(text).replace(/[`|]/g, ' ')}\`` : 'unset');

function messageOf(branch: RepositoryBranch, { restores }: Attempt, edits: EditSummary[]): string {
  const { facts, message } = branch;
  const { subject } = branch.options;
  const why = restores ? [`Rolled back (${restores.reason}): ${oneLine(restores.cause)}`] : [];
  if (message) return [message, ...why].join('\n\n');
  const images = distinctChanges(facts.changes).map(({ to }) => shortImage(to, splitReference(to).digest));
  const lines = edits.map(({ where, from, to }) => `${where}\n  from ${from || '(unset)'}\n  to   ${to || '(unset)'}`);
  const title = `${restores ? 'Roll back' : 'Update'} ${subject.namespace}/${subject.name} to ${listed(images, 1)}`;
  return [title, ...why, lines.join('\n')].join('\n\n');
}

export function commitOf(branch: RepositoryBranch, attempt: Attempt, { files, edits }: ProvedPlan): NewCommit {
  const { author, signing, signOff } = branch.destination;
  return { files, message: messageOf(branch, attempt, edits), author, signing, signOff };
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
    const shown = code(version.image.split('@')[0]);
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

export function pullRequestTextOf(branch: RepositoryBranch, context: WriteContext, plan: ProvedPlan): PullRequestText {
  const { attempt, warnings } = context;
  const [title = '', ...rest] = messageOf(branch, attempt, []).split('\n');
  const rows = plan.edits.map(({ where, from, to }) => `| ${code(where)} | ${code(from)} | ${code(to)} |`);
  const sections = [
    rest.join('\n').trim(),
    ['| Where | From | To |', '|---|---|---|', ...rows].join('\n'),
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
