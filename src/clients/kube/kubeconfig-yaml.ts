import { Lexer, parseDocument, type ScalarTag, stringify } from 'yaml';
import { excessOf } from '../../model/api/documents.ts';

/** kubectl knows the booleans of YAML 1.1, and neither its dates nor its numbers in base 60. */
const oldBoolean: ScalarTag = {
  tag: 'tag:yaml.org,2002:bool',
  default: true,
  test: /^(?:[Yy]|[Yy]es|YES|[Oo]n|ON|[Nn]|[Nn]o|NO|[Oo]ff|OFF)$/,
  resolve: (word) => /^(y|on)/i.test(word),
};

/** Each token, and each escape within one, may become an error with a stack, which is what takes time. */
export function hasMoreTokens(text: string, most: number): boolean {
  let count = text.split('\\', most + 1).length;
  for (const _token of new Lexer().lex(text)) if (++count > most) return true;
  return false;
}

/** The first document, or only the line of its fault: the parser's own message quotes it, and it may hold a token. */
export function readYaml(text: string): { value: unknown } | { faultyLine: number } {
  const faultAt = (offset: number) => ({ faultyLine: text.slice(0, Math.max(0, offset)).split('\n').length });
  const options = { uniqueKeys: false, merge: true, customTags: [oldBoolean], prettyErrors: false };
  const document = parseDocument(text, { ...options, logLevel: 'error' });
  const error = document.errors.find(({ code }) => code !== 'MULTIPLE_DOCS');
  if (error) return faultAt(error.pos[0]);
  try {
    if (!excessOf(document, 'The kubeconfig')) return { value: document.toJS({ maxAliasCount: -1 }) };
  } catch {
    // An alias without an anchor, or a merge of what is no map.
  }
  return faultAt(text.search(/[*]|<</));
}

export const writeYaml = (value: unknown): string =>
  stringify(value, { version: '1.1', lineWidth: 0, indentSeq: false, aliasDuplicateObjects: false });
