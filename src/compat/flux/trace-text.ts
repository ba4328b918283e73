/**
 * A trace is a numbered text that stands in for a marked value while the files are built as Flux builds them. Whatever
 * then holds that text is what the marker sets.
 */

/** With the number after it, it is valid both as a tag and as the hex of a digest. */
const prefix = 'f1a9'.repeat(14);
const tracePattern = new RegExp(`${prefix}([0-9]{8})`, 'g');

export const mostTraces = 10 ** 8;

export const traceText = (number: number): string => `${prefix}${String(number).padStart(8, '0')}`;

export const hasTrace = (text: string): boolean => text.includes(prefix);

/** As where a chart cuts a tag short. */
export const hasPartOfTrace = (text: string): boolean => text.replace(tracePattern, '').includes(prefix.slice(0, 7));

export const traceNumbersIn = (text: string): number[] =>
  [...text.matchAll(tracePattern)].map(([, number]) => Number(number));
