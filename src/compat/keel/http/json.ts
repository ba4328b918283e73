import { isRecord, parseJson } from '../../../base/json.ts';
import { decodeText } from '../../../base/text.ts';

/** Reads a request's body as Go does: a key matches in any case, and `null` is as good as absent. */

/** Its message is the answer. */
export class BadRequest extends Error {}

export function documentIn(body: Buffer): unknown {
  const document = parseJson(decodeText(body));
  if (!isRecord(document)) throw new BadRequest('the body is not a JSON object');
  return document;
}

function fieldAt(document: unknown, path: string): unknown {
  return path.split('.').reduce((value, key) => {
    if (!isRecord(value)) return undefined;
    return value[Object.keys(value).findLast((one) => one.toLowerCase() === key) ?? ''] ?? undefined;
  }, document);
}

export function textIn(document: unknown, path: string): string {
  const value = fieldAt(document, path) ?? '';
  if (typeof value !== 'string') throw new BadRequest(`${path} must be a string`);
  return value;
}

export function requiredIn(document: unknown, path: string): string {
  const text = textIn(document, path);
  if (!text) throw new BadRequest(`${path} cannot be empty`);
  return text;
}

export function listIn(document: unknown, path: string): unknown[] {
  const value = fieldAt(document, path) ?? [];
  if (!Array.isArray(value)) throw new BadRequest(`${path} must be a list`);
  return value;
}
