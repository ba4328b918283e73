import { Refusal, tried } from '../../base/problem.ts';
import { didYouMean, oneLine } from '../../base/text.ts';
import type { Selection } from '../api/selection.ts';
import { parseRange } from '../select/range.ts';

/** What `landfall.dev/follow` and a policy's `follow` may say. */

const bumps = ['patch', 'minor', 'major'] as const;
const keywords: string[] = ['digest', ...bumps, 'never'];

export const followValues = 'digest, patch, minor, major, never, or a range such as ^1.4';

/** A keyword in lower case, or a range. `undefined` for anything else. */
export function readFollowValue(text: string): string | undefined {
  const given = text.trim();
  if (keywords.includes(given.toLowerCase())) return given.toLowerCase();
  return tried(() => parseRange(given)) instanceof Refusal ? undefined : given;
}

/** Ends a sentence that begins with the name of the setting. */
export function whyUnreadable(text: string): string {
  return `is "${oneLine(text, 100)}", which is not ${followValues}.${didYouMean(text.trim(), keywords)}`;
}

/** The value that was most likely meant, for a fix. */
export function likelyValue(text: string): string {
  const near = keywords.find((keyword) => didYouMean(text.trim(), [keyword]));
  return near ?? (/^(false|no|none|off)$/i.test(text.trim()) ? 'never' : 'minor');
}

/** `digest` chooses no tag. */
export function selectionFor(value: string): Selection | undefined {
  if (value === 'digest') return undefined;
  const bump = bumps.find((one) => one === value);
  return bump ? { bump } : { semver: value };
}
