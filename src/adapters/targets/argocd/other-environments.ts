import { posix } from 'node:path';
import { sameJson } from '../../../base/json.ts';
import { type Application, refOf, sourcesOf, withoutEmpties } from '../../../clients/argocd/application.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import { isOverrideFile } from '../../../model/edit/argocd-source.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { Environment, FilesPlan } from '../../../render/contract.ts';
import { withBlastRadius } from '../../../render/edits/blast-radius.ts';
import { readersOver } from '../../../render/environments/find-readers.ts';
import type { Reader } from '../../../render/environments/readers.ts';
import { asApplication, normalPath } from '../../../render/environments/references.ts';
import { RepositoryIndex } from '../../../render/environments/repository-index.ts';
import { type ApplicationContext, renderContext } from './checkouts.ts';

interface ApplicationEdit {
  appContext: ApplicationContext;
  git: GitSpec;
  tree: Tree;
  branch: string;
}

/** Clusters often have an Application of the same name each. */
function isItsDeclaration(
  index: RepositoryIndex,
  { kind, name, file }: NonNullable<Environment['deployer']>,
  app: Application,
): boolean {
  if (kind !== 'Application' || name !== app.metadata.name) return false;
  if (index.filesDeclaring(kind, name).length < 2) return true;
  const placesOf = (one: Application): unknown => [
    withoutEmpties(one.spec.destination),
    sourcesOf(one).map(({ path, helm }) => [path, helm?.valueFiles]),
  ];
  return index
    .deployersIn(file)
    .some(({ object }) => nameOf(object).name === name && sameJson(placesOf(asApplication(object)), placesOf(app)));
}

/** Refuses a commit for one Application that would move what the repository deploys elsewhere. */
export async function withOtherApplications(
  { appContext, git, tree, branch }: ApplicationEdit,
  plan: FilesPlan,
): Promise<FilesPlan> {
  const { app } = appContext;
  const { name } = app.metadata;
  // An override file with its name is read by no other.
  if (plan.files.every(({ path }) => isOverrideFile(path) && path.endsWith(`${name}.yaml`))) return plan;
  const index = await RepositoryIndex.of(tree);
  const sources = sourcesOf(app);
  const folders = sources.flatMap(({ path }) => (path === undefined ? [] : normalPath(path)));
  const valuesFiles = sources.flatMap(({ path = '.', helm }) =>
    (helm?.valueFiles ?? []).map((file) => normalPath(refOf(file)?.path ?? posix.resolve('/', path, file))),
  );
  const isUnderSource = (path: string): boolean =>
    folders.includes(path) || readersOver(index, path).some(({ environment }) => folders.includes(environment.path));
  const isPart = ({ environment }: Reader): boolean =>
    environment.deployer
      ? isItsDeclaration(index, environment.deployer, app)
      : isUnderSource(environment.path) && (environment.valuesFiles ?? []).every((file) => valuesFiles.includes(file));
  const scope = { context: renderContext(appContext), index, images: [], isWorthFetching: () => false };
  const target = { kind: 'Application', name, sharedWith: git.sharedWith, branch };
  return withBlastRadius({ tree, scope, plan, subject: { isPart, above: () => undefined } }, target);
}
