import { parseDocument } from 'yaml';

/** Gives only the line of an error: the parser's own message quotes it, and it may hold a token. */
export function parseKubeconfigYaml(content: string): { document: unknown } | { badLine: number } {
  const parsed = parseDocument(content, { uniqueKeys: false, merge: true });
  const [error] = parsed.errors;
  return error ? { badLine: error.linePos?.[0].line ?? 1 } : { document: parsed.toJS() ?? {} };
}
