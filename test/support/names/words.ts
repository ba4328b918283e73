import { reasons } from '../../../src/base/reasons.ts';
import { everyField } from './fields.ts';
import { chartFiles, type Passage, sources, withoutComments } from './passages.ts';
import { isNearly, mayBeAnothersField } from './whose.ts';

/** Holds annotations, reasons and lone field names to what the code has. */

const code = withoutComments([...sources.values()].join('\n'));

/** Those that stand alone in the code, and not only in a sentence. */
const annotations = new Set([
  ...code.match(/(?<=['"`]landfall\.dev\/)[a-z0-9-]+(?=['"`.])/g),
  ...chartFiles.match(/(?<=landfall\.dev\/)[a-z0-9-]+/g),
]);

/** Reasons, phases, verdicts, kinds and fields, Landfall's own and those that it reads. */
const words = new Set([...everyField, ...`${code}${chartFiles}`.match(/[A-Za-z0-9]+/g)]);

export function wordMistakes(passage: Passage): string[] {
  const named = passage.text.match(/(?<![\w.@/])landfall\.dev\/[a-z0-9-]+/g) ?? [];
  const mistakes = named.filter((key) => !annotations.has(key.split('/')[1])).map((key) => `nothing reads ${key}`);
  const [word] = (passage.form === 'span' && /^[A-Za-z][a-z]+([A-Z][a-z]+)+$/.exec(passage.text)) || [];
  const isWrong =
    word && !words.has(word) && (!mayBeAnothersField(passage) || isNearly(word, [...reasons, ...everyField]));
  return isWrong ? [...mistakes, `there is no reason or field ${word}`] : mistakes;
}
