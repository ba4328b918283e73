import { unique } from '../../base/collections.ts';
import { jsonPointer } from '../../base/json.ts';
import { ifEverAvailable } from '../../base/problem.ts';
import { fieldManager } from '../../clients/kube/api.ts';
import { defineResource } from '../../clients/kube/builtin.ts';
import { groupOf } from '../../clients/kube/resource.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { type FieldClaim, type LiveWrite, pointerCovers, titleOf, type WrittenField } from './claim.ts';

interface IgnoredDifference {
  group?: string;
  kind?: string;
  name?: string;
  namespace?: string;
  jsonPointers?: string[];
  jqPathExpressions?: string[];
  managedFieldsManagers?: string[];
}

interface ManagingApplication extends KubeObject {
  spec: {
    syncPolicy?: { automated?: { enabled?: boolean; selfHeal?: boolean }; syncOptions?: string[] };
    ignoreDifferences?: IgnoredDifference[];
  };
  status?: { resources?: { kind?: string; name?: string; namespace?: string }[] };
}

const applications = defineResource<ManagingApplication>('argoproj.io/v1alpha1', 'Application');

/** Understands the usual forms: a path, with `[]` or an index for a list, and `select(.name == "…")`. */
export function jqCovers(expression: string, { path, element }: WrittenField): boolean {
  const selected = /select\(\s*\.name\s*==\s*"([^"]*)"\s*\)/.exec(expression)?.[1];
  if (selected !== undefined && selected !== element) return false;
  const plain = expression.replace(/select\(\s*\.name\s*==\s*"[^"]*"\s*\)|[\s|?]/g, '');
  if (!/^(\.[\w-]+|\.?\[[0-9]*\])+$/.test(plain)) return false;
  return [...plain.matchAll(/\.([\w-]+)|\[([0-9]*)\]/g)].every(([, key, index], position) => {
    const step = path[position];
    return key ? step === key : typeof step === 'number' && (index === '' || Number(index) === step);
  });
}

function ignores(rule: IgnoredDifference, { resource, object }: LiveWrite, field: WrittenField): boolean {
  const fits = (pattern: string | undefined, value: string): boolean => pattern === '*' || (pattern ?? '') === value;
  const { name, namespace } = object.metadata;
  if (!fits(rule.group, groupOf(resource)) || !fits(rule.kind, resource.kind)) return false;
  if ((rule.name && rule.name !== name) || (rule.namespace && rule.namespace !== namespace)) return false;
  return Boolean(
    rule.managedFieldsManagers?.includes(fieldManager) ||
      rule.jsonPointers?.some((pointer) => pointerCovers(pointer, field)) ||
      rule.jqPathExpressions?.some((expression) => jqCovers(expression, field)),
  );
}

/** The tracking ID names its own object, so that a copy of the annotation claims nothing. */
function trackedBy(kind: string, { metadata }: KubeObject): string | undefined {
  const [application, groupKind, key] = metadata.annotations?.['argocd.argoproj.io/tracking-id']?.split(':') ?? [];
  return groupKind?.endsWith(`/${kind}`) && key?.endsWith(`/${metadata.name}`) ? application : undefined;
}

/** The Application that an object's marks name. Charts set the instance label too, so only the annotation is certain. */
export function markedApplication(kind: string, object: KubeObject): { name: string; isCertain: boolean } | undefined {
  const { labels } = object.metadata;
  const annotated = trackedBy(kind, object);
  const name = annotated ?? labels?.['argocd.argoproj.io/instance'] ?? labels?.['app.kubernetes.io/instance'];
  return name ? { name, isCertain: annotated !== undefined } : undefined;
}

export function isListedBy(
  { status }: Pick<ManagingApplication, 'status'>,
  kind: string,
  { metadata }: KubeObject,
): boolean {
  const { name, namespace } = metadata;
  return (
    status?.resources?.some((item) => item.kind === kind && item.name === name && item.namespace === namespace) ?? false
  );
}

async function findApplication(write: LiveWrite, tracked: string): Promise<ManagingApplication | undefined> {
  const { cluster, resource, object } = write;
  const usual = resource.kind === applications.kind ? object.metadata.namespace : 'argocd';
  const [name = '', namespace] = tracked.split('_').reverse();
  const guess = await ifEverAvailable(cluster.api.get(applications, { namespace: namespace ?? usual, name }));
  if (guess || namespace) return guess;
  return (await ifEverAvailable(cluster.api.list(applications, { fieldSelector: `metadata.name=${name}` })))?.items[0];
}

const respect = 'RespectIgnoreDifferences=true';

/** An item that is about to be added has no place yet that a rule could name, so its list is named. */
export const pointersFor = (fields: readonly WrittenField[]): string[] =>
  unique(fields.map(({ path }) => jsonPointer(typeof path.at(-1) === 'number' ? path.slice(0, -1) : path)));

export const writeToGit = 'Write to Git (--git, spec.git, or write-back-method: git)';

function fixFor({ resource, object, fields }: LiveWrite, tracked: string, application?: ManagingApplication): string {
  const jsonPointers = pointersFor(fields);
  const rule = { group: groupOf(resource), kind: resource.kind, name: object.metadata.name, jsonPointers };
  if (!application)
    return `Write to Git, or add ${JSON.stringify(rule)} to spec.ignoreDifferences of ${tracked}, with the sync option ${respect}.`;
  const { name, namespace } = application.metadata;
  const { ignoreDifferences = [], syncPolicy } = application.spec;
  const syncOptions = unique([...(syncPolicy?.syncOptions ?? []), respect]);
  const patch = { spec: { ignoreDifferences: [...ignoreDifferences, rule], syncPolicy: { syncOptions } } };
  const better =
    resource.kind === applications.kind
      ? writeToGit
      : `Roll out through the Application (${landfall.rollout(namespace, `app/${name}`, { images: ['IMAGE'] })})`;
  return `${better}, or have it ignore the field: ${kubectl.patch(namespace, patch, 'application', name)}`;
}

export async function argoCdClaim(write: LiveWrite): Promise<FieldClaim | undefined> {
  const { resource, object, fields } = write;
  const marked = markedApplication(resource.kind, object);
  if (!marked) return undefined;
  const tracked = marked.name;
  const application = await findApplication(write, tracked);
  if (!marked.isCertain && !(application && isListedBy(application, resource.kind, object))) return undefined;
  const fix = fixFor(write, tracked, application);
  const claim = (refuses: boolean, detail: string): FieldClaim => {
    const cause = `Argo CD Application ${tracked} manages ${titleOf(write)}${detail}.`;
    return { refuses, problem: { reason: 'WriteWouldBeReverted', cause, fix } };
  };
  if (!application) return claim(true, ', and cannot be read from here to rule out self-heal');
  const { syncPolicy, ignoreDifferences = [] } = application.spec;
  const ignored = fields.every((field) => ignoreDifferences.some((candidate) => ignores(candidate, write, field)));
  if (ignored && syncPolicy?.syncOptions?.includes(respect)) return undefined;
  const heals = syncPolicy?.automated?.selfHeal === true && syncPolicy.automated.enabled !== false;
  if (heals && !ignored) return claim(true, ' with self-heal, which would undo the write');
  return claim(false, ', and its next sync will undo the write');
}
