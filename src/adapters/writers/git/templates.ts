import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { getOrCreate, uniqueBy } from '../../../base/collections.ts';
import { fingerprint } from '../../../base/json.ts';
import { invalidArgument, Refusal, tried } from '../../../base/problem.ts';
import { executeTemplate } from '../../../base/template/execute.ts';
import { functions, type TemplateValue } from '../../../base/template/functions.ts';
import { TemplateError } from '../../../base/template/parse.ts';
import { sentence } from '../../../base/text.ts';
import { parsePushTarget, type ReviewRef } from '../../../clients/git/review-ref.ts';
import type { Change } from '../../../model/api/rollout-status.ts';
import { splitHost, splitReference } from '../../../model/image/reference.ts';

export interface TemplateFacts {
  subject: { namespace: string; name: string };
  changes: readonly Pick<Change, 'name' | 'from' | 'to'>[];
}

const sample: TemplateFacts = {
  subject: { namespace: 'shop', name: 'api' },
  changes: ['api', 'web', 'db'].map((name) => ({ name, from: `shop/${name}:1`, to: `shop/${name}:2` })),
};

/** The changes that change something, each once. Where Git alone is behind, that is all of them. */
export function distinctChanges<T extends TemplateFacts['changes'][number]>(changes: readonly T[]): T[] {
  const moving = changes.filter(({ from, to }) => from !== to);
  return uniqueBy(moving.length > 0 ? moving : changes, ({ name, to }) => `${name} ${to}`);
}

/** Image Updater's fields, with its meanings: a name has no registry, and a pinned tag prints as its digest. */
function dataOf({ subject, changes }: TemplateFacts): TemplateValue {
  const images = distinctChanges(changes).map(({ name: Alias, from, to }) => {
    const [before, after] = [splitReference(from), splitReference(to)];
    const Name = splitHost(after.name).path;
    const [OldTag, NewTag] = [before.digest ?? before.tag ?? '', after.digest ?? after.tag ?? ''];
    return { Name, Image: Name, Alias, OldTag, NewTag, Tag: after.tag ?? '', From: from, To: to, Labels: new Map() };
  });
  const hashed = images.map(({ Name, OldTag, NewTag }) => `${Name}-${OldTag}-${NewTag},`).join('');
  return {
    AppName: subject.name,
    AppNamespace: subject.namespace,
    TargetKey: '',
    SHA256: createHash('sha256').update(hashed).digest('hex'),
    Images: images,
    AppChanges: images,
  };
}

function filled(template: string, facts: TemplateFacts, what: string): string {
  try {
    const text = executeTemplate(template, dataOf(facts)).trim();
    if (text === '') throw new TemplateError('it yields nothing');
    return text;
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    const fix = `Use the fields in docs/gitops/git.md, with if, with, range and these functions: ${[...functions.keys()].join(', ')}.`;
    throw invalidArgument(`The template for the ${what} cannot be used: ${sentence(error.message)}`, fix);
  }
}

/** Each pass checks its templates, and one that uses up its budget would do so each time. */
const results = new LRUCache<string, string | Refusal>({
  maxSize: 4 * 2 ** 20,
  sizeCalculation: (result) => (typeof result === 'string' ? result.length + 200 : 2000),
});

function fill(template: string, facts: TemplateFacts, what: string): string {
  const key = fingerprint([template, facts, what], 40);
  const result = getOrCreate(results, key, () => tried(() => filled(template, facts, what)));
  if (result instanceof Refusal) throw result;
  return result;
}

export function branchFrom(template: string, facts: TemplateFacts): string | ReviewRef {
  // A digest brings a colon, which no branch may have.
  const name = fill(template, facts, 'branch').replaceAll('sha256:', 'sha256-');
  // A review ref is no file's name, and to cut it would change an option.
  return parsePushTarget(name.startsWith('refs/for/') ? name : name.slice(0, 255));
}

export function messageFrom(template: string, facts: TemplateFacts): string {
  return fill(template, facts, 'commit message');
}

export function checkBranchTemplate(template: string): void {
  branchFrom(template, sample);
}

export function checkMessageTemplate(template: string): void {
  messageFrom(template, sample);
}
