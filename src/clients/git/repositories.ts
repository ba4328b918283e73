import { minute } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import type { Shared } from '../../base/shared.ts';
import { checkTransport } from './access.ts';
import { GitRepository } from './repository.ts';
import type { GitUser, Remote } from './types.ts';
import { parseGitUrl } from './url.ts';

interface CachedRepository {
  repository: GitRepository;
  usedAt: number;
}

const idleMs = 60 * minute;

function clones(): Map<string, CachedRepository> {
  const cache = new Map<string, CachedRepository>();
  const sweep = (): void => {
    for (const [key, { repository, usedAt }] of cache) {
      if (Date.now() - usedAt > idleMs && cache.delete(key)) void repository.close();
    }
  };
  setInterval(sweep, 10 * minute).unref();
  return cache;
}

/** One clone for each repository and credential. Ask for it again for each piece of work, as an idle one is removed. */
export function openRepository(services: GitUser & { shared: Shared<unknown> }, remote: Remote): GitRepository {
  const url = parseGitUrl(remote.url);
  checkTransport(url, services);
  const credentials = { ...remote.credentials, ...url.login };
  const credentialsFrom = url.login ? 'the URL' : remote.credentialsFrom;
  const key = fingerprint([url.text, credentials, credentialsFrom], 64);
  const cache = services.shared(clones);
  const known = cache.get(key);
  // Work may still be under way in a worn clone, so it is left for the sweep.
  if (known?.repository.isWorn) cache.set(known.repository.clone.folder, known);
  const repository =
    known && !known.repository.isWorn
      ? known.repository
      : new GitRepository(services, url, { credentials, credentialsFrom });
  cache.set(key, { repository, usedAt: Date.now() });
  return repository;
}
