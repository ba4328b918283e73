/** A word, several words, or none. */
type Words = string | number | readonly string[] | undefined;

const escapedByte = (byte: number): string => `\\x${byte.toString(16).padStart(2, '0')}`;

/** What a terminal would act on or hide, and spacing that a message on one line would lose. */
const unprintable = /[\p{C}\p{Zl}\p{Zp}]|[^\S ]| (?= )/gu;

function quoted(word: string): string {
  // zsh expands a word that starts with an equals sign.
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (word.search(unprintable) < 0) return `'${word.replaceAll("'", `'\\''`)}'`;
  const bytesOf = (character: string): string => [...new TextEncoder().encode(character)].map(escapedByte).join('');
  return `$'${word.replace(/['\\]/g, '\\$&').replace(unprintable, bytesOf)}'`;
}

/**
 * A command that is printed to be pasted: shell`kubectl -n ${namespace} delete pod ${names}`. Each value is quoted, so
 * it reaches the program as it is. A list gives a word for each member, and `undefined` gives none. Only a list
 * can give an option, so a name that looks like one is written as a path.
 */
export function shell(text: TemplateStringsArray, ...values: Words[]): string {
  return values.reduce<string>((command, value, index) => {
    const isOptionLike = typeof value === 'string' && value.startsWith('-') && command.endsWith(' ');
    const words = [(isOptionLike ? `./${value}` : value) ?? []].flat().map((word) => quoted(String(word)));
    const after = text[index + 1] ?? '';
    return words.length > 0 ? `${command}${words.join(' ')}${after}` : `${command.trimEnd()}${after}`;
  }, text[0] ?? '');
}
