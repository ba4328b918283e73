import { minute } from '../base/duration.ts';
import { Refusal } from '../base/problem.ts';
import { openRepository } from '../clients/git/repositories.ts';
import type { Tree } from '../model/edit/tree.ts';
import type { RenderContext } from './contract.ts';
import { notFetched, servicesOf, sourceRefused } from './fetch.ts';
import { withSubmodules } from './submodules.ts';

export interface RemoteBase {
  url: string;
  folder: string;
  ref?: string;
}

/** Reads a base in Git as kustomize writes one. A URL of a single YAML or JSON file is none. */
export function parseRemoteBase(text: string): RemoteBase | undefined {
  // Nothing that is this long is an address, and the patterns below are slow on it.
  if (text.length > 4096) return undefined;
  const [address = '', query] = text.replace(/^git::/i, '').split('?');
  const parameters = new URLSearchParams(query);
  const ref = parameters.get('ref') ?? parameters.get('version') ?? undefined;
  const [, given, path = ''] =
    /^((?:https?|ssh|file):\/\/[^/]*\/|[\w.-]+@[\w.-]+[:/]|github\.com[:/])(.+)$/i.exec(address) ?? [];
  if (!given) return undefined;
  const [, repository, folder = ''] =
    /^(.*?_git\/[^/]+)(.*)$/.exec(path) ??
    /^(.+?)\/\/(.*)$/.exec(path) ??
    /^(.+?\.git)(\/.*)?$/.exec(path) ??
    /^([^/]+\/[^/]+)(.*)$/.exec(path) ??
    [];
  const isFile = /^https?:/i.test(given) && (/\.(ya?ml|json)$/i.test(path) || !repository);
  if (isFile) return undefined;
  const host = /^github\.com/i.test(given) ? 'https://github.com/' : given.replace(/^([^/]+)\/$/, '$1:');
  return { url: host + (repository ?? path), folder, ref };
}

/** Lends the files of a remote base's repository. */
export async function withRemoteBase<T>(
  { url, ref }: RemoteBase,
  context: RenderContext,
  use: (tree: Tree, commit: string) => Promise<T>,
): Promise<T> {
  const services = servicesOf(context, url);
  if (services.guard && url.toLowerCase().startsWith('file:')) throw sourceRefused(url, 'it is a local file');
  const open = async (): Promise<[ReturnType<typeof openRepository>, string]> => {
    const repository = openRepository(services, (await context.remoteFor?.(url)) ?? { url });
    return [repository, await repository.resolve(ref, minute)];
  };
  const [repository, commit] = await open().catch((error: unknown) => {
    if (!(error instanceof Refusal) || error.problem.reason === 'TempFolderUnusable') throw error;
    throw notFetched('base', url, error);
  });
  const access = { services, superproject: repository, remoteFor: context.remoteFor };
  return repository.withCheckout(commit, ({ tree }) => withSubmodules(tree, access, (files) => use(files, commit)));
}
