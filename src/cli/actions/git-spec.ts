import { invalidArgument } from '../../base/problem.ts';
import type { ForgeName, GitSpec } from '../../model/api/git.ts';

export interface GitOptions {
  git?: boolean;
  gitRepository?: string;
  gitBranch?: string;
  gitPath?: string;
  gitFile?: string;
  gitChart?: string;
  gitRelease?: string;
  gitValues?: string[];
  gitMessage?: string;
  pullRequest?: boolean;
  gitProvider?: ForgeName;
  gitApiUrl?: string;
}

function setOnly<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}

/** Lays the flags over a file's `spec.git`. Any one of them means Git, so that none is ignored for a live write. */
export function gitOf(flags: GitOptions, inFile: GitSpec | undefined): GitSpec | undefined {
  const forge = setOnly({ provider: flags.gitProvider, apiUrl: flags.gitApiUrl });
  const isRequest = flags.pullRequest || inFile?.pullRequest;
  if (!isRequest && Object.keys(forge).length > 0)
    throw invalidArgument('--git-provider and --git-api-url are for a pull request.', 'Add --pull-request.');
  // An unset variable in a script must not turn into the default branch, or the whole repository.
  if (flags.gitBranch === '') throw invalidArgument('--git-branch is empty.', 'Name a branch, or drop the flag.');
  if (flags.gitPath === '') throw invalidArgument('--git-path is empty.', 'Name a folder, or drop the flag.');
  const helm = setOnly({ chart: flags.gitChart, releaseName: flags.gitRelease, valuesFiles: flags.gitValues });
  const given = setOnly({
    repository: flags.gitRepository,
    branch: flags.gitBranch,
    path: flags.gitPath,
    file: flags.gitFile,
    message: flags.gitMessage,
    helm: Object.keys(helm).length > 0 ? { ...inFile?.helm, ...helm } : undefined,
    pullRequest: isRequest ? { ...inFile?.pullRequest, ...forge } : undefined,
  });
  return flags.git || inFile || Object.keys(given).length > 0 ? { ...inFile, ...given } : undefined;
}
