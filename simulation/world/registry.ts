import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import type { Clock } from '../clock.ts';
import type { Behaviour } from '../history/history.ts';

export const registryHost = 'registry.test';

export interface Build {
  /** Such as `shop/api-a`. */
  path: string;
  number: number;
  digest: string;
  behaviour: Behaviour;
  fitsNodes: boolean;
  pushedAt: number;
  signedAt?: number;
  deletedAt?: number;
}

const keys = generateKeyPairSync('ed25519');
export const publicKey = keys.publicKey.export({ type: 'spki', format: 'pem' }).toString();

/** Content by digest. It is the same in every history, so it is made once. */
const documents = new Map<string, Buffer>();
const digests = new Map<string, string>();

function keep(document: unknown): string {
  const body = Buffer.from(JSON.stringify(document));
  const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`;
  documents.set(digest, body);
  return digest;
}

function once(key: string, make: () => string): string {
  const digest = digests.get(key) ?? make();
  digests.set(key, digest);
  return digest;
}

function imageDigest(path: string, number: number, architecture: string): string {
  return once(`${path} ${number} ${architecture}`, () =>
    keep({ schemaVersion: 2, config: { digest: keep({ os: 'linux', architecture, path, number }) } }),
  );
}

function signatureDigest(image: string): string {
  return once(`signature ${image}`, () => {
    const type = 'cosign container image signature';
    const digest = keep({ critical: { type, image: { 'docker-manifest-digest': image } } });
    const signature = sign(null, documents.get(digest) as Buffer, keys.privateKey).toString('base64');
    const mediaType = 'application/vnd.dev.cosign.simplesigning.v1+json';
    const annotations = { 'dev.cosignproject.cosign/signature': signature };
    return keep({ schemaVersion: 2, layers: [{ mediaType, digest, size: 200, annotations }] });
  });
}

export const versionTag = ({ number }: Build): string => `1.${number}.0`;
export const labelOf = ({ path, number }: Build): string => `${path.split('/')[1]} v${number}`;
export const referenceTo = (build: Build, tag = versionTag(build)): string =>
  `${registryHost}/${build.path}:${tag}@${build.digest}`;

export function partsOf(reference: string): { path: string; tag?: string; digest?: string } {
  const [, path = '', tag, digest] = /^[^/]+\/([^:@]+)(?::([^@]+))?(?:@(.+))?$/.exec(reference) ?? [];
  return { path, tag, digest };
}

/** One repository. Each push gets a version tag, and moves `stable`. */
export class Repository {
  readonly builds: Build[] = [];
  readonly tags = new Map<string, Build>();
  changedAt = 0;

  constructor(
    private readonly clock: Clock,
    readonly path: string,
  ) {
    this.push('good');
  }

  /** The build that is so many before the newest, or else the first. */
  back(count: number): Build {
    return this.builds[Math.max(0, this.builds.length - 1 - count)] as Build;
  }

  withDigest(digest: string | undefined): Build | undefined {
    return this.builds.find((build) => build.digest === digest);
  }

  push(behaviour: Behaviour, flaw?: 'unsigned' | 'wrongPlatform'): Build {
    const [{ now }, { path }, number] = [this.clock, this, this.builds.length + 1];
    const fitsNodes = flaw !== 'wrongPlatform';
    const digest = imageDigest(path, number, fitsNodes ? 'amd64' : 's390x');
    const signedAt = flaw === 'unsigned' ? undefined : now;
    const build = { path, number, digest, behaviour, fitsNodes, pushedAt: now, signedAt };
    this.builds.push(build);
    this.tags.set(versionTag(build), build).set('stable', build);
    this.changedAt = now;
    return build;
  }

  /** Withdraws every later release. */
  moveTags(to: Build): void {
    for (const [tag, { number }] of this.tags) if (number > to.number) this.tags.delete(tag);
    if (!to.deletedAt) this.tags.set('stable', to);
    this.changedAt = this.clock.now;
  }

  delete(build: Build): void {
    build.deletedAt ??= this.clock.now;
    for (const [tag, tagged] of this.tags) if (tagged === build) this.tags.delete(tag);
    this.changedAt = this.clock.now;
  }

  sign(build: Build): void {
    build.signedAt ??= this.clock.now;
    this.changedAt = this.clock.now;
  }

  /** The Distribution API, below the repository. `undefined` is a 404. */
  serve(resource: string): { body: Buffer; digest?: string } | undefined {
    const [kind, name = ''] = resource.split('/');
    if (kind === 'tags') return { body: Buffer.from(JSON.stringify({ name: this.path, tags: [...this.tags.keys()] })) };
    const digest = kind === 'manifests' ? this.#manifestNamed(name) : name;
    const body = kind !== 'referrers' && digest && !this.withDigest(digest)?.deletedAt && documents.get(digest);
    return body ? { body, digest } : undefined;
  }

  #manifestNamed(name: string): string | undefined {
    if (!name.endsWith('.sig')) return (this.tags.get(name) ?? this.withDigest(name))?.digest;
    const signed = this.withDigest(name.slice(0, -'.sig'.length).replace('-', ':'));
    return signed?.signedAt ? signatureDigest(signed.digest) : undefined;
  }
}

export class Registry {
  readonly #repositories = new Map<string, Repository>();

  constructor(private readonly clock: Clock) {}

  repository(path: string): Repository {
    const repository = this.#repositories.get(path) ?? new Repository(this.clock, path);
    this.#repositories.set(path, repository);
    return repository;
  }

  /** What a reference means now, though the build may have been deleted. */
  resolve(reference: string): Build | undefined {
    const { path, tag = 'latest', digest } = partsOf(reference);
    const repository = this.repository(path);
    return digest ? repository.withDigest(digest) : repository.tags.get(tag);
  }

  builds(): Build[] {
    return [...this.#repositories.values()].flatMap(({ builds }) => builds);
  }
}
