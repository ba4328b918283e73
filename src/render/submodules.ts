import { isWithin } from '../base/path.ts';
import { invalidArgument, orRefusal, Refusal, refusedWith } from '../base/problem.ts';
import { listed, oneLine } from '../base/text.ts';
import { openRepository } from '../clients/git/repositories.ts';
import type { GitRepository } from '../clients/git/repository.ts';
import type { Remote } from '../clients/git/types.ts';
import { isSameServer, parseGitUrl } from '../clients/git/url.ts';
import { AddressRefused } from '../clients/http/address.ts';
import type { Services } from '../clients/services.ts';
import { type Submodule, SubmoduleNeeded, type Tree } from '../model/edit/tree.ts';
import type { RenderContext } from './contract.ts';
import { shownUrl, sourceRefused } from './fetch.ts';
import { noteIfMissing } from './missing-programs.ts';
import { unavailable } from './run.ts';

/** How the submodules of one repository are reached. */
export interface SubmoduleAccess extends Pick<RenderContext, 'remoteFor'> {
  services: Services;
  superproject: GitRepository;
}

const mostSubmodules = 50;

/** What a read in a submodule meets when its files cannot be had. */
export class SubmoduleUnreadable extends Refusal {}

/** Such as `submodule base (https://git.example.com/shop/base.git)`. */
const submoduleTitle = ({ path, url }: Submodule): string =>
  `submodule ${oneLine(path, 200)}${url ? ` (${shownUrl(url)})` : ''}`;

/** A repository's own login comes first. The superproject's goes to the same server, and to no other. */
async function remoteOf(url: string, { services, superproject, remoteFor }: SubmoduleAccess): Promise<Remote> {
  const parsed = parseGitUrl(url);
  // A repository's files name this URL, so not even a person's git may run a remote helper for it.
  if (parsed.transport === 'other') throw invalidArgument('It is neither HTTPS nor SSH.', 'Correct .gitmodules.');
  if (parsed.transport === 'file' && services.guard) throw sourceRefused(url, 'it is a local file');
  const own = (await remoteFor?.(url)) ?? { url };
  return own.credentialsFrom || !isSameServer(parsed, superproject.url) ? own : { ...superproject.remote, url };
}

function notFetched(submodule: Submodule, refusal: Refusal): Refusal {
  noteIfMissing(refusal);
  const { reason, cause, fix } = refusal.problem;
  const title = `The ${submoduleTitle(submodule)}`;
  if (reason === 'SourceRefused' || refusal.cause instanceof AddressRefused)
    return new Refusal({ reason: 'SourceRefused', cause: `${title} is refused: ${cause}`, fix });
  if (reason === 'BranchNotFound') {
    const pinned = `${title} is pinned to commit ${submodule.commit}, which its server does not give out`;
    return unavailable(pinned, "Push that commit to the submodule's repository, or pin one that is there.");
  }
  const sameServer =
    " The repository's login is sent only to its own server, by the same protocol, as a URL such as ../base.git ensures.";
  const needsLogin = reason === 'GitDenied' || reason === 'HostKeyUnknown';
  const isTransient = refusal.retryAt !== undefined;
  return unavailable(`${title} cannot be fetched: ${cause}`, needsLogin ? fix + sameServer : fix, isTransient);
}

/** Lends the files of the pinned commit, or the reason why they cannot be had. */
async function withFiles<T>(
  submodule: Submodule,
  access: SubmoduleAccess,
  use: (files: Tree | Refusal) => Promise<T>,
): Promise<T> {
  const useFault = ({ problem, retryAt }: Refusal): Promise<T> => use(new SubmoduleUnreadable(problem, { retryAt }));
  const { url, commit } = submodule;
  if (!url || !commit) {
    const cause = `The ${submoduleTitle(submodule)} has no URL in .gitmodules, so its files cannot be read.`;
    return useFault(invalidArgument(cause, 'Add its path and url to .gitmodules.'));
  }
  const fetch = async (): Promise<GitRepository> => {
    const repository = openRepository(access.services, await remoteOf(url, access));
    await repository.resolve(commit, 0);
    return repository;
  };
  const fetched = await orRefusal(fetch());
  if (!(fetched instanceof Refusal)) return fetched.withCheckout(commit, ({ tree }) => use(tree));
  if (fetched.problem.reason === 'TempFolderUnusable') throw fetched;
  return useFault(notFetched(submodule, fetched));
}

/**
 * Runs work that reads a tree. When it reads in a submodule, that one is fetched and the work starts again, so a
 * submodule that nothing reads costs nothing. Each run gets a fork of its own.
 */
export function withSubmodules<T>(tree: Tree, access: SubmoduleAccess, work: (tree: Tree) => Promise<T>): Promise<T> {
  const run = async (current: Tree, mounted: number): Promise<T> => {
    try {
      return await work(current.fork());
    } catch (error) {
      // The work may read other repositories too, whose submodules are not for this login.
      if (!(error instanceof SubmoduleNeeded) || !current.lacks(error.submodule)) throw error;
      if (mounted === mostSubmodules)
        throw unavailable(`The render reads more than ${mostSubmodules} submodules`, 'Name a narrower path.');
      const { submodule } = error;
      return withFiles(submodule, access, (files) => run(current.mount(submodule, files), mounted + 1));
    }
  };
  return run(tree, 0);
}

/** For a search of a folder that found no image: it did not look everywhere. */
export function notingSubmodules(error: unknown, tree: Tree, folder: string): unknown {
  const skipped = tree.submodules.filter(({ path }) => path !== folder && isWithin(path, folder));
  if (!refusedWith(error, 'ImageNotInTarget') || skipped.length === 0) return error;
  const note = `Files in the ${listed(skipped.map(submoduleTitle), 2)} are not searched for a place to edit.`;
  return new Refusal({ ...error.problem, cause: `${error.problem.cause} ${note}` }, { retryAt: error.retryAt });
}

/** A commit of the superproject holds none of a submodule's files. */
export function editInSubmodule(file: string, submodule: Submodule, fix: string): Refusal {
  return invalidArgument(`The edit would change ${file}, which belongs to the ${submoduleTitle(submodule)}.`, fix);
}
