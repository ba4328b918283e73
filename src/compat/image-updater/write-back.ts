import { posix } from 'node:path';
import { checkBranchTemplate } from '../../adapters/writers/git/templates.ts';
import type { Problem } from '../../base/problem.ts';
import { didYouMean, oneLine } from '../../base/text.ts';
import { checkBranch } from '../../clients/git/names.ts';
import type { GitSpec } from '../../model/api/git.ts';
import { checked, type Declaration, ignored, invalid } from './declaration.ts';

/** What the administrator's settings give to every commit. */
export type CommitDefaults = Pick<GitSpec, 'author' | 'message' | 'signOff'>;

const mostLabels = 20;

function secretOf({ writeBack, origin }: Declaration, namespace: string | undefined): GitSpec['secretRef'] {
  const { method = '' } = writeBack;
  if (method === 'git' || method === 'git:repocreds') return undefined;
  const [, home = namespace, name] = /^git:secret:(?:([^/:]+)\/)?([^/:]+)$/.exec(method) ?? [];
  if (!name) {
    const cause = `${origin.name('method')} is "${oneLine(method, 100)}", which is no method.${didYouMean(method, ['argocd', 'git'])}`;
    throw invalid(cause, 'Write argocd, git, git:repocreds or git:secret:NAME.');
  }
  if (home === namespace || namespace === undefined) return { name };
  throw invalid(
    `${origin.name('method')} names Secret ${home}/${name}, outside namespace ${namespace}.`,
    `Copy the Secret to ${namespace}, and then: ${origin.change({ method: `git:secret:${namespace}/${name}` })}`,
    'Forbidden',
  );
}

function branchesOf({ writeBack, origin }: Declaration): Pick<GitSpec, 'branch' | 'pushBranch'> {
  const { branch: text = '', pullRequest } = writeBack.gitConfig ?? {};
  // A template may hold a colon of its own, as in {{range $i := .Images}}.
  const [, base = '', target] = /^([^:]*)(?::(.*))?$/s.exec(text.trim()) ?? [];
  if (base && base !== 'HEAD') checked(origin, 'branch', () => checkBranch(base));
  if (target) checked(origin, 'branch', () => checkBranchTemplate(target));
  if (target && pullRequest) {
    const cause = `${origin.name('branch')} names a branch to push to, and a pull request has a branch of its own.`;
    throw invalid(cause, `Name the base alone: ${origin.change({ branch: base || null })}`);
  }
  return { branch: base || undefined, pushBranch: target || undefined };
}

/** A path from the source's folder, or from the repository's root if it starts with a slash. */
function fileOf({ writeBack, origin }: Declaration): string | undefined {
  const target = writeBack.gitConfig?.writeBackTarget?.trim();
  if (!target) return undefined;
  const [, kind, path = ''] = /^(helmvalues|kustomization)(?::\s*(.*))?$/s.exec(target) ?? [];
  if (kind === 'kustomization') return path || '.';
  if (kind === 'helmvalues') return path === '' || path.endsWith('/') ? `${path}values.yaml` : path;
  if (/^(kustomization\.ya?ml|Kustomization)$/.test(posix.basename(target))) {
    const writeBackTarget = `kustomization:${posix.join('/', posix.dirname(target))}`;
    const cause = `${origin.name('writeBackTarget')} names a kustomization by its file.`;
    throw invalid(cause, `Name its folder: ${origin.change({ writeBackTarget })}`);
  }
  if (/\.ya?ml$/.test(target) && !target.includes(':')) return posix.join('/', target);
  const hint = didYouMean(target.split(':')[0] ?? '', ['helmvalues', 'kustomization']);
  const fix = 'Write helmvalues[:FILE], kustomization[:FOLDER], or the path of a YAML file.';
  throw invalid(`${origin.name('writeBackTarget')} is "${oneLine(target, 100)}", which is no target.${hint}`, fix);
}

function pullRequestOf({ writeBack, origin }: Declaration, notes: Problem[]): GitSpec['pullRequest'] {
  const given = writeBack.gitConfig?.pullRequest;
  if (!given) return undefined;
  const { github, gitlab, labels } = given;
  if (Boolean(github) === Boolean(gitlab))
    throw invalid(`${origin.name('pullRequest')} must name exactly one forge.`, 'Give it github: {} or gitlab: {}.');
  if (labels && labels.length > mostLabels)
    notes.push(
      ignored(`${origin.name('pullRequest')} has more labels than the ${mostLabels} that are used.`, 'Drop some.'),
    );
  return { provider: github ? 'github' : 'gitlab', labels: labels?.slice(0, mostLabels) };
}

/** `undefined` for the method `argocd`, which writes to the Application. */
export function gitOf(
  declaration: Declaration,
  namespace: string | undefined,
  defaults: CommitDefaults,
  notes: Problem[],
): GitSpec | undefined {
  const { writeBack, origin } = declaration;
  const { method = 'argocd', gitConfig = {} } = writeBack;
  if (method === 'argocd') {
    for (const field of ['repository', 'branch', 'writeBackTarget', 'pullRequest'] as const) {
      if (!gitConfig[field]) continue;
      const cause = `${origin.name(field)} has no effect, as the method is argocd.`;
      notes.push(ignored(cause, `To write to Git: ${origin.change({ method: 'git' })}`));
    }
    return undefined;
  }
  return {
    secretRef: secretOf(declaration, namespace),
    repository: gitConfig.repository || undefined,
    ...branchesOf(declaration),
    file: fileOf(declaration),
    pullRequest: pullRequestOf(declaration, notes),
    ...defaults,
  };
}
