import { createHash } from 'node:crypto';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { isDigest, type Repository } from '../../model/image/reference.ts';
import type { Reply } from './endpoint.ts';
import { noSuchManifest, tagNotFound, UnexpectedStatus, unreachable } from './errors.ts';
import type { Login } from './login.ts';
import type { Manifest, Referrer } from './manifest.ts';
import { manifestTypes, parseManifest, parseReferrers, referrersTag } from './manifest.ts';
import { listTags, nextPage } from './pages.ts';
import type { Transport } from './transport.ts';

/** For a manifest, a config or a signature. containerd stops at half of this. */
const largestDocument = 8 * 2 ** 20;
/** Some registries send every tag on one page, and Google's with details of each image. */
const largestPage = 64 * 2 ** 20;
const mostReferrerPages = 20;

function digestOf(body: Buffer, like = 'sha256:'): string {
  const [algorithm = ''] = like.split(':');
  return `${algorithm}:${createHash(algorithm).update(body).digest('hex')}`;
}

function answered(result: unknown, ...statuses: number[]): boolean {
  return result instanceof UnexpectedStatus && statuses.includes(result.status);
}

/** One repository, read with one login. Nothing is cached here. */
export class RepositoryClient {
  constructor(
    private readonly transport: Transport,
    readonly repository: Repository,
    readonly login: Login,
    private readonly mirror?: string,
  ) {}

  /** Uses HEAD where it can, as a GET counts against pull quotas. */
  async digestOf(tag: string): Promise<string> {
    const head = await this.#head(tag);
    if (head?.status === 404) throw tagNotFound(this.repository, tag);
    const stated = String(head?.headers['docker-content-digest']);
    if (isDigest(stated)) return stated;
    const body = await this.rawManifest(tag);
    if (!body) throw tagNotFound(this.repository, tag);
    // A proxy's login page has a hash too.
    if (!parseManifest(body)) throw unreachable(this.repository, `what it sent for the tag ${tag} is no manifest`);
    return digestOf(body);
  }

  /** Succeeds when this login can pull that digest now. */
  async confirm(digest: string): Promise<void> {
    const head = await orRefusal(this.#head(digest));
    if (head instanceof Refusal && !answered(head, 500)) throw head;
    const isServed = head && !(head instanceof Refusal) && head.status === 200;
    if (!isServed || head.headers['docker-content-digest'] !== digest) await this.manifest(digest);
  }

  async manifest(digest: string): Promise<Manifest> {
    const response = await orRefusal(this.#send('GET', `manifests/${digest}`));
    if (response instanceof Refusal) {
      // Distribution answers 500 when asked for a blob as a manifest.
      const isBlob = answered(response, 500) && (await this.#hasBlob(digest)) && !(await this.#mayBeManifest(digest));
      throw isBlob ? noSuchManifest(this.repository, digest, true) : response;
    }
    if (response.status === 404) throw noSuchManifest(this.repository, digest, await this.#hasBlob(digest));
    const manifest = parseManifest(response.body);
    // The digest of a signed schema 1 manifest is not the hash of its bytes.
    if (manifest?.kind !== 'legacy') this.#checkBytes(response.body, digest);
    if (!manifest) throw noSuchManifest(this.repository, digest, true);
    return manifest;
  }

  /** The bytes under a tag or a digest, or `undefined` when there are none. */
  async rawManifest(tagOrDigest: string): Promise<Buffer | undefined> {
    const response = await this.#send('GET', `manifests/${tagOrDigest}`);
    if (response.status === 404) return undefined;
    if (isDigest(tagOrDigest)) this.#checkBytes(response.body, tagOrDigest);
    return response.body;
  }

  /** What refers to a digest, by the referrers API or else by its tag. Their stated types may be wrong. */
  async referrers(digest: string): Promise<Referrer[]> {
    const first = await orRefusal(this.#send('GET', `referrers/${digest}`));
    if (first instanceof Refusal && !answered(first, 400, 405, 406, 501)) throw first;
    if (first instanceof Refusal || first.status === 404) {
      const index = await this.rawManifest(referrersTag(digest));
      return index ? parseReferrers(index) : [];
    }
    let [page, referrers] = [first, parseReferrers(first.body)];
    for (let pages = 1, next = nextPage(this.repository, page); next; next = nextPage(this.repository, page)) {
      if (++pages > mostReferrerPages) throw unreachable(this.repository, 'its list of referrers does not end');
      page = await this.#send('GET', next);
      if (page.status === 404) throw unreachable(this.repository, 'a page of its referrers is missing');
      referrers = referrers.concat(parseReferrers(page.body));
    }
    return referrers;
  }

  async blob(digest: string): Promise<Buffer> {
    const response = await this.#send('GET', `blobs/${digest}`);
    if (response.status === 404) throw noSuchManifest(this.repository, digest, false);
    this.#checkBytes(response.body, digest);
    return response.body;
  }

  tags(): Promise<string[]> {
    return listTags(this.repository, (page) => this.#send('GET', page, largestPage));
  }

  /** `undefined` from a registry that does not serve HEAD. */
  #head(tagOrDigest: string): Promise<Reply | undefined> {
    return this.#send('HEAD', `manifests/${tagOrDigest}`).catch((error: unknown) => {
      if (!answered(error, 400, 405, 501)) throw error;
      return undefined;
    });
  }

  async #hasBlob(digest: string): Promise<boolean> {
    const response = await orRefusal(this.#send('HEAD', `blobs/${digest}`));
    return !(response instanceof Refusal) && response.status === 200;
  }

  /** Distribution keeps manifests as blobs too, so a 500 for one of those is only a 500. */
  async #mayBeManifest(digest: string): Promise<boolean> {
    const body = await orRefusal(this.blob(digest));
    return body instanceof Refusal ? body instanceof UnexpectedStatus : parseManifest(body) !== undefined;
  }

  #checkBytes(body: Buffer, digest: string): void {
    // Node has no BLAKE3.
    if (digest.startsWith('blake3:') || digestOf(body, digest) === digest) return;
    throw unreachable(this.repository, `what it sent for ${digest} has another digest`);
  }

  #send(method: 'GET' | 'HEAD', resource: string | URL, maxBytes = largestDocument): Promise<Reply> {
    const { repository, login, mirror } = this;
    const accept = String(resource).startsWith('manifests/') ? manifestTypes : undefined;
    return this.transport.send({ repository, login, mirror, method, resource, accept, maxBytes });
  }
}
