import { RepositoryMoved } from '../forge-http.ts';
import { newNameMaxAgeMs } from '../redirects.ts';
import type { Forge } from './forge.ts';

/**
 * A forge that asks again under a repository's new name. Following each redirect would not do: GitHub finds a branch's
 * requests by the owner's name in the query, and GitLab redirects no write.
 */
export function followingRenames(
  project: string,
  open: (project: string) => Forge,
  presentName: () => Promise<string>,
): Forge {
  const given = open(project);
  let renamed: { forge: Forge; until: number } | undefined;
  const ask = async <T>(work: (forge: Forge) => Promise<T>): Promise<T> => {
    try {
      return await work(renamed && Date.now() < renamed.until ? renamed.forge : given);
    } catch (error) {
      if (!(error instanceof RepositoryMoved)) throw error;
      renamed = { forge: open(await presentName()), until: Date.now() + newNameMaxAgeMs };
      return work(renamed.forge);
    }
  };
  return {
    open: () => ask((forge) => forge.open()),
    ended: (branches) => ask((forge) => forge.ended(branches)),
    get: (number) => ask((forge) => forge.get(number)),
    create: (branches, wording) => ask((forge) => forge.create(branches, wording)),
    update: (number, wording) => ask((forge) => forge.update(number, wording)),
    label: (number, labels) => ask((forge) => forge.label(number, labels)),
  };
}
