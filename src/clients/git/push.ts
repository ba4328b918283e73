import { invalidArgument, Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { wordsOf } from './errors.ts';
import type { GitResult } from './exec.ts';
import type { GitUrl } from './url.ts';

/** What came of a push that was answered. */
export interface PushAnswer {
  /** The pull request or change that the server named. */
  reviewUrl?: string;
  rejection?: Rejection;
}

export interface Rejection {
  /** Otherwise git itself held the push back, as the ref has another commit. */
  isByServer: boolean;
  why: string;
  /** What the server's hooks printed. */
  said: string;
}

export function checkPushOptions(options: readonly string[]): void {
  const malformed = options.find((option) => option.trim() === '' || /\p{Cc}/u.test(option));
  if (malformed === undefined) return;
  const cause = `The push option "${oneLine(malformed, 200)}" is empty, or holds a line break or another control character.`;
  throw invalidArgument(cause, 'Write each option as one line, such as ci.skip.');
}

/** As Gerrit, Gitea, Forgejo and GitLab print one. An invitation to open a request has no number, and is none. */
const reviewUrl =
  /^remote:\s+(https?:\/\/[\w.:[\]-]+\/[\w./~%+-]{0,500}?\/(?:\+|pulls?|merge_requests)\/[0-9]+)(?=\s|$)/m;

/** Reads the output of `git push --porcelain`. Nothing, if the talk broke off. */
export function answerTo({ ok, stdout, stderr }: GitResult): PushAnswer | undefined {
  if (ok) return { reviewUrl: reviewUrl.exec(stderr)?.[1] };
  const [, remotely, why] = /^!\t\S+\t\[(remote )?rejected\] \((.*)\)/m.exec(stdout) ?? [];
  if (why === undefined) return undefined;
  const said = stderr.split('\n').filter((line) => line.startsWith('remote:') && line.slice(7).trim());
  return { rejection: { isByServer: remotely !== undefined, why, said: said.join('\n') } };
}

export function pushRejected(url: GitUrl, to: string, { why, said }: Rejection, fix: string): Refusal {
  const words = said ? `${wordsOf(said)} (${oneLine(why)})` : wordsOf(why);
  return new Refusal({ reason: 'WriteRejected', cause: `${url.shown} refused the push to ${to}: ${words}`, fix });
}
