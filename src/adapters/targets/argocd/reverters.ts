import { valueAt } from '../../../base/json.ts';
import { ifEverAvailable, type Problem, Refusal } from '../../../base/problem.ts';
import type { Application, ApplicationSet } from '../../../clients/argocd/application.ts';
import { applicationSets, applications, comparedRevision, titleOf } from '../../../clients/argocd/application.ts';
import type { Installation } from '../../../clients/argocd/installation.ts';
import { fieldManager } from '../../../clients/kube/api.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { controllerOf } from '../../../model/api/objects.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import { jqCovers, pointersFor, writeToGit } from '../../../observe/owners/argocd.ts';
import { type FieldClaim, pointerCovers, type WrittenField } from '../../../observe/owners/claim.ts';
import { checkOwners } from '../../../observe/owners/index.ts';

const neverUpdates = ['create-only', 'create-delete'];

export function applicationSetOf(app: Application): string | undefined {
  const owner = controllerOf(app);
  return owner?.kind === 'ApplicationSet' ? owner.name : undefined;
}

/** Who a change that Landfall did not make is put down to. */
export function likelyWriter(app: Application, index: number, inGit = false): string | undefined {
  const revision = inGit && comparedRevision(app, index);
  if (revision) return `Git, at ${revision.slice(0, 12)},`;
  const { sourceManager: manager = fieldManager } = app;
  const named = manager === fieldManager ? undefined : `Field manager "${manager}"`;
  if (named && !/^argocd-.*controller$/.test(manager)) return named;
  const set = applicationSetOf(app);
  const parent = app.metadata.annotations?.['argocd.argoproj.io/tracking-id']?.split(':')[0];
  return (set && `ApplicationSet ${set}`) ?? (parent && `Application ${parent}`) ?? named;
}

/**
 * What must be ignored for a list item to survive. Where the template has no such list, ignoring less than the whole
 * block leaves an empty one on the live side alone, and the patch that removes it takes the item along.
 */
function fieldToIgnore({ spec }: ApplicationSet, field: WrittenField): WrittenField {
  const block = field.path.slice(0, -2);
  const hasBlock = Object.keys(valueAt(spec.template, block) ?? {}).length > 0;
  return hasBlock ? field : { path: block, managers: [] };
}

/** `fields` are items of a list in a source's block, such as spec.source.helm.parameters[0]. */
export function applicationSetClaim(
  app: Application,
  set: ApplicationSet,
  fields: readonly WrittenField[],
  controllerPolicy: string | undefined,
): FieldClaim | undefined {
  const { name, namespace } = set.metadata;
  const { ignoreApplicationDifferences: present = [], syncPolicy } = set.spec;
  const rules = present.filter((rule) => !rule.name || rule.name === app.metadata.name);
  const expressions = rules.flatMap(({ jqPathExpressions = [] }) => jqPathExpressions);
  const exposed = fields
    .map((field) => fieldToIgnore(set, field))
    .filter((field) => !expressions.some((expression) => jqCovers(expression, field)))
    .filter((field) => !rules.some(({ jsonPointers }) => jsonPointers?.some((path) => pointerCovers(path, field))));
  if (exposed.length === 0 || neverUpdates.includes(controllerPolicy ?? '')) return undefined;
  const pointers = pointersFor(exposed);
  const patch = { spec: { ignoreApplicationDifferences: [...present, { jsonPointers: pointers }] } };
  const fix = `${writeToGit}, or have it ignore the field: ${kubectl.patch(namespace, patch, 'applicationset', name)}`;
  const owns = `ApplicationSet ${name} owns ${titleOf(app)}`;
  const claim = (refuses: boolean, cause: string): FieldClaim => ({
    refuses,
    problem: { reason: 'WriteWouldBeReverted', cause, fix },
  });
  if (!controllerPolicy && neverUpdates.includes(syncPolicy?.applicationsSync ?? ''))
    return claim(false, `${owns}, and undoes the write if its controller does not honour applicationsSync.`);
  if (expressions.some((expression) => /select\((?!\s*\.name\s*==\s*"[^"]*"\s*\))/.test(expression)))
    return claim(false, `${owns}, and Landfall cannot tell whether its jqPathExpressions cover ${pointers[0]}.`);
  return claim(true, `${owns}, and would put ${pointers[0]} back to its template at once.`);
}

/** Refuses a write to the Application that its owner would undo. Gives back lesser claims as warnings. */
export async function checkReverters(
  { cluster, installation, app }: { cluster: Cluster; installation: Installation; app: Application },
  fields: WrittenField[],
  force = false,
): Promise<Problem[]> {
  const name = applicationSetOf(app);
  if (!name) return checkOwners({ cluster, resource: applications, object: app, fields }, force);
  const metadata = { name, namespace: app.metadata.namespace };
  const found = await ifEverAvailable(cluster.read.get(applicationSets, metadata));
  const set: ApplicationSet = found ?? { metadata, spec: {} };
  const parameters = await installation.settings('argocd-cmd-params-cm');
  const mayOverride = parameters['applicationsetcontroller.enable.policy.override'] === 'true';
  const isOverridden = mayOverride && set.spec.syncPolicy?.applicationsSync;
  const claim = applicationSetClaim(app, set, fields, isOverridden || parameters['applicationsetcontroller.policy']);
  if (claim?.refuses && !force) throw new Refusal(claim.problem);
  return claim ? [claim.problem] : [];
}
