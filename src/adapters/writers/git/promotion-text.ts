import { timeText } from '../../../base/duration.ts';
import { oneLine } from '../../../base/text.ts';
import type { PullRequestText } from '../../../clients/git/forges/forge.ts';
import type { Promotion, SourceChange } from '../../../model/api/release-status.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import { webAddress } from '../../../model/release/source-address.ts';
import { code } from './markdown.ts';

/** What a pull request says of a promotion. Its words come from other tenants and from images, so each is quoted. */

function proofLines({ upstream, since, until, verifiedFor, checks = [] }: Promotion['proofs'][number]): string[] {
  const [from, to] = [since, until].map((time) => time && timeText(Date.parse(time)));
  const ran = to ? `ran them from ${from} to ${to}` : `has run them since ${from}`;
  const required = verifiedFor ? ` The rollout asks for ${code(verifiedFor)} without a break.` : '';
  const head = `- ${code(upstream)} verified these digests together in every pod, and ${ran}.${required}`;
  return [head, ...checks.map((check) => `  - Passed: ${code(check)}`)];
}

function sourceLine({ name, repository, from, to }: SourceChange): string {
  const short = (revision: string): string => (/^[0-9a-f]{40,}$/.test(revision) ? revision.slice(0, 12) : revision);
  const address = [from, to].every((revision = 'none') => /^[\w.-]+$/.test(revision))
    ? webAddress(repository)
    : undefined;
  const isRange = from !== undefined && from !== to;
  const shown = code(isRange ? `${short(from)}...${short(to)}` : short(to));
  // GitHub, GitLab and Gitea all answer at these two paths.
  const linked = address ? `[${shown}](${address}/${isRange ? `compare/${from}...${to}` : `commit/${to}`})` : shown;
  const line = `- ${code(name)}: ${linked}`;
  if (from === undefined) return `${line} (the running image's commit is not known)`;
  return isRange ? line : `${line} (the same commit, built again)`;
}

export function promotionSections({ promotion, sourceChanges }: Attempt): string[] {
  if (!promotion) return [];
  const { proofs, requested, forced } = promotion;
  const byRequest = requested ? ['- It was let through early, with `landfall promote`.'] : [];
  const lines = [
    ...(forced === undefined ? byRequest : [`- **Forced, with no proof**: ${code(forced)}`]),
    ...proofs.flatMap(proofLines),
  ];
  return [
    '### Proof',
    lines.join('\n'),
    ...(sourceChanges ? ['### Source commits', sourceChanges.map(sourceLine).join('\n')] : []),
  ];
}

/** At the end, as forges tell a draft by how its title starts. */
const titleMark = ' (do not merge)';
const noticeLine = /^> \*\*Do not merge\.\*\*.*\s*/;

/** With none, it takes an earlier one away. */
export function withObjection({ title, body }: PullRequestText, objection: string | undefined): PullRequestText {
  const notice = objection && `> **Do not merge.** ${code(objection)}`;
  if (notice && body.startsWith(notice)) return { title, body };
  const [plainTitle, plainBody] = [title.replace(titleMark, ''), body.replace(noticeLine, '')];
  if (!notice) return { title: plainTitle, body: plainBody };
  return { title: plainTitle.slice(0, 255 - titleMark.length) + titleMark, body: `${notice}\n\n${plainBody}` };
}

/** The objection that a request was last given. */
export function objectionIn({ body }: PullRequestText): string | undefined {
  const objection = /^> \*\*Do not merge\.\*\* `(.*)`/.exec(body)?.[1];
  // Whoever may edit the request can have changed it.
  return objection && oneLine(objection);
}
