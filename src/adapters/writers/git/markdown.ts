import { oneLine } from '../../../base/text.ts';

/** Shows a text as it is, so that it can neither link nor mention anyone. */
export const code = (text: string | undefined): string =>
  text ? `\`${oneLine(text).replaceAll('`', ' ')}\`` : 'unset';

/** A bar would end the cell, and forges differ on how to escape one. */
export const codeRow = (...texts: (string | undefined)[]): string =>
  `| ${texts.map((text) => code(text).replaceAll('|', ' ')).join(' | ')} |`;
