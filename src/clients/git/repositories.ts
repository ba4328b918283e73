import { LRUCache } from 'lru-cache';
import { hour } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { checkTransport } from './access.ts';
import { GitRepository } from './repository.ts';
import type { GitUser, Remote } from './types.ts';
import { parseGitUrl } from './url.ts';

function clones(): LRUCache<string, GitRepository> {
  const dispose = (idle: GitRepository): void => void idle.close();
  return new LRUCache({ ttl: hour, ttlAutopurge: true, noDisposeOnSet: true, dispose });
}

/** One clone for each repository and credential. Ask for it again for each piece of work, as an idle one is removed. */
export function openRepository(services: GitUser, remote: Remote): GitRepository {
  const url = parseGitUrl(remote.url);
  checkTransport(url, services);
  const credentials = { ...remote.credentials, ...url.login };
  const credentialsFrom = url.login ? 'the URL' : remote.credentialsFrom;
  const key = fingerprint([url.text, credentials, credentialsFrom], 64);
  const cache = services.shared(clones);
  const known = cache.get(key);
  // Work may still be under way in a worn clone, so it is left to expire.
  if (known?.isWorn) cache.set(known.clone.folder, known);
  const repository =
    known && !known.isWorn ? known : new GitRepository(services, url, { credentials, credentialsFrom });
  cache.set(key, repository);
  return repository;
}
