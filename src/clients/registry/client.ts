import { createHash } from 'node:crypto';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { isDigest, type Repository } from '../../model/image/reference.ts';
import { type BodyLimits, documentLimits, isGzipped } from './body.ts';
import type { Reply } from './endpoint.ts';
import {
  indexTooWide,
  isHangUp,
  LoginRefused,
  noSuchManifest,
  tagNotFound,
  UnexpectedStatus,
  unreachable,
} from './errors.ts';
import type { Login } from './login.ts';
import type { Manifest, Referrer } from './manifest.ts';
import { hashedBytes, manifestTypes, mostEntries, parseManifest, parseReferrers, referrersTag } from './manifest.ts';
import { OutOfRoom } from './memory.ts';
import { listTags, nextPage, pageLimits } from './pages.ts';
import type { Transport } from './transport.ts';

const mostReferrerPages = 20;

function digestOf(body: Buffer, like = 'sha256:'): string {
  const [algorithm = ''] = like.split(':');
  return `${algorithm}:${createHash(algorithm).update(body).digest('hex')}`;
}

/** Node has no BLAKE3. */
const hasDigest = (body: Buffer, digest: string): boolean =>
  digest.startsWith('blake3:') || digestOf(body, digest) === digest;

function answered(result: unknown, ...statuses: number[]): boolean {
  return result instanceof UnexpectedStatus && statuses.includes(result.status);
}

/** Firewalls, caches and signed URLs treat HEAD in many ways. A GET is spared only where it could not fare better. */
function mayDifferForGet(refusal: Refusal): boolean {
  if (refusal instanceof LoginRefused) return refusal.isByRepository;
  return refusal instanceof UnexpectedStatus ? (refusal.retryAt ?? 0) <= Date.now() : isHangUp(refusal.cause);
}

export interface ClientOptions {
  mirror?: string;
  tenant?: string;
  /** The last answer was that it is absent or forbidden. Only a GET can settle that, and a failed one is no pull. */
  skipsHead?: boolean;
}

/** One repository, read with one login. Nothing is cached here. */
export class RepositoryClient {
  constructor(
    private readonly transport: Transport,
    readonly repository: Repository,
    readonly login: Login,
    private readonly options: ClientOptions = {},
  ) {}

  /** Uses HEAD where it can, as a GET counts against pull quotas. */
  async digestOf(tag: string): Promise<string> {
    const stated = await this.#statedDigest(tag);
    if (stated) return stated;
    const body = await this.rawManifest(tag);
    if (!body) throw tagNotFound(this.repository, tag);
    // A proxy's login page has a hash too.
    if (!parseManifest(body)) throw unreachable(this.repository, `what it sent for the tag ${tag} is no manifest`);
    return digestOf(hashedBytes(body));
  }

  /** Succeeds when this login can pull that digest now. */
  async confirm(digest: string): Promise<void> {
    if ((await this.#statedDigest(digest)) !== digest) await this.manifest(digest);
  }

  async manifest(digest: string): Promise<Manifest> {
    const response = await orRefusal(this.#send('GET', `manifests/${digest}`));
    if (response instanceof Refusal) {
      // Distribution answers 500 when asked for a blob as a manifest.
      const isBlob = answered(response, 500) && (await this.#hasBlob(digest)) && !(await this.#mayBeManifest(digest));
      throw isBlob ? noSuchManifest(this.repository, digest, true) : response;
    }
    if (response.status === 404) throw noSuchManifest(this.repository, digest, await this.#hasBlob(digest));
    const bytes = hashedBytes(response.body);
    this.#checkBytes(bytes, digest);
    const manifest = parseManifest(bytes);
    if (!manifest) throw noSuchManifest(this.repository, digest, true);
    if (manifest.kind === 'index' && manifest.entries.length > mostEntries) throw indexTooWide(this.repository);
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
    let response = await this.#send('GET', `blobs/${digest}`, { ...documentLimits, keepsEncoding: true });
    if (isGzipped(response) && !hasDigest(response.body, digest)) response = await this.#send('GET', `blobs/${digest}`);
    if (response.status === 404) throw noSuchManifest(this.repository, digest, false);
    this.#checkBytes(response.body, digest);
    return response.body;
  }

  /** Gives `previous` itself for as long as the listing is the same, so that what is worked out from it can be kept. */
  async tags(previous?: string[]): Promise<string[]> {
    const claim = this.transport.memory.claim(this.options.tenant);
    try {
      const tags = await listTags(this.repository, (page) => this.#send('GET', page, pageLimits), claim);
      const isSame = previous?.length === tags.length && tags.every((tag, at) => tag === previous[at]);
      if (isSame) claim.release();
      else claim.releaseAfter(tags);
      return isSame ? previous : tags;
    } catch (error) {
      claim.release();
      throw error instanceof OutOfRoom ? unreachable(this.repository, error) : error;
    }
  }

  /** What a HEAD says, or `undefined` where a GET must tell. */
  async #statedDigest(tagOrDigest: string): Promise<string | undefined> {
    if (this.options.skipsHead) return undefined;
    const head = await orRefusal(this.#send('HEAD', `manifests/${tagOrDigest}`));
    if (head instanceof Refusal && !mayDifferForGet(head)) throw head;
    const stated = head instanceof Refusal || head.status !== 200 ? '' : String(head.headers['docker-content-digest']);
    return isDigest(stated) ? stated : undefined;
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
    if (hasDigest(body, digest)) return;
    throw unreachable(this.repository, `what it sent for ${digest} has another digest`);
  }

  #send(method: 'GET' | 'HEAD', resource: string | URL, limits: BodyLimits = documentLimits): Promise<Reply> {
    const { repository, login } = this;
    const { mirror, tenant } = this.options;
    const accept = String(resource).startsWith('manifests/') ? manifestTypes : undefined;
    return this.transport.send({ repository, login, mirror, tenant, method, resource, accept, limits });
  }
}
