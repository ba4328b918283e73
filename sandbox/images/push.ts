import { existsSync, readFileSync } from 'node:fs';
import PQueue from 'p-queue';
import { getOrCreate } from '../../src/base/collections.ts';
import { isLoopbackHost } from '../../src/clients/http/address.ts';
import { parseChallenges } from '../../src/clients/registry/challenge.ts';
import { parseReference } from '../../src/model/image/reference.ts';
import { registryLogin } from '../cluster/layout.ts';
import { toolPath } from '../tools/install.ts';
import { digestOf, type Files, type Layer, layerOf } from './layer.ts';

export interface ImageOptions {
  /** Goes into `/version`, and makes the content differ. */
  version: string;
  /** What it runs, in `sh`. Default: it sleeps until it is told to stop. */
  script?: string;
  /** Default: this machine's. */
  architecture?: string;
  /** Says that it is for this version of Windows. */
  windows?: string;
  files?: Files;
  /** Leave out the shell, so that nothing in the image can run. */
  bare?: boolean;
  created?: string;
  /** Who it runs as. Default: root. */
  user?: string;
  labels?: Record<string, string>;
}

export interface Pushed {
  digest: string;
  /** The reference that was pushed, with its digest. */
  pinned: string;
  mediaType: string;
  size: number;
}

export type PushedImage = Pushed & {
  config: string;
  architecture: string;
  platform: Record<string, string | undefined>;
};

export const hostArchitecture = process.arch === 'x64' ? 'amd64' : process.arch;
export const sleepScript = 'trap "exit 0" TERM; sleep 999999 & wait';
/** Simulated nodes run nothing, and read what an image would do from this label. */
export const scriptLabel = 'dev.landfall.sandbox.script';

let shell: Promise<Layer> | undefined;

function shellLayer(): Promise<Layer> {
  const applets = ['sh', 'sleep', 'cat', 'httpd', 'test', 'true', 'false', 'echo', 'ls', 'wget'];
  const busybox = existsSync(toolPath('busybox-static')) ? readFileSync(toolPath('busybox-static')) : '';
  shell ??= layerOf({
    'bin/busybox': busybox,
    ...Object.fromEntries(applets.map((name) => [`bin/${name}`, { link: 'busybox' }])),
  });
  return shell;
}

/**
 * Distribution empties a repository's link to a blob before it writes the link again, and meanwhile calls the blob
 * unknown. So two uploads to one repository must not overlap.
 */
const uploadsByRepository = new Map<string, PQueue>();

/** Writes to one repository of a registry on loopback. */
export class Pusher {
  readonly #base: string;
  readonly #repository: string;
  readonly #uploads: PQueue;
  #authorization = `Basic ${Buffer.from(`${registryLogin.username}:${registryLogin.password}`).toString('base64')}`;
  readonly #basic = this.#authorization;

  constructor(private readonly reference: string) {
    const { registry, repository } = parseReference(reference);
    this.#base = `http://${registry}/v2/${repository}/`;
    this.#repository = repository;
    this.#uploads = getOrCreate(uploadsByRepository, this.#base, () => new PQueue({ concurrency: 1 }));
    if (!isLoopbackHost(new URL(this.#base).hostname)) throw new Error(`${registry} is not on loopback.`);
  }

  async blob(content: Buffer, mediaType: string): Promise<{ mediaType: string; digest: string; size: number }> {
    const digest = digestOf(content);
    await this.#uploads.add(async () => {
      if ((await this.send('HEAD', `blobs/${digest}`)).ok) return;
      const location = new URL((await this.send('POST', 'blobs/uploads/')).headers.get('location') ?? '', this.#base);
      location.searchParams.set('digest', digest);
      await this.send('PUT', location.href, content, 'application/octet-stream');
    });
    return { mediaType, digest, size: content.length };
  }

  /** Under the reference's tag, if it has one. */
  async manifest(document: { mediaType: string } & Record<string, unknown>): Promise<Pushed> {
    const content = Buffer.from(JSON.stringify({ schemaVersion: 2, ...document }));
    const [digest, { mediaType }] = [digestOf(content), document];
    const path = `manifests/${parseReference(this.reference).tag ?? digest}`;
    await this.#uploads.add(() => this.send('PUT', path, content, mediaType));
    return { digest, pinned: `${this.reference}@${digest}`, mediaType, size: content.length };
  }

  async send(method: string, path: string, body?: Buffer, type?: string): Promise<Response> {
    const attempt = (): Promise<Response> =>
      fetch(new URL(path, this.#base), {
        method,
        body,
        headers: { authorization: this.#authorization, ...(type && { 'content-type': type }) },
      });
    let response = await attempt();
    const realm = parseChallenges(response.headers.get('www-authenticate') ?? '')
      .find(({ scheme }) => scheme === 'bearer')
      ?.parameters.get('realm');
    if (realm) {
      const issued = await fetch(`${realm}?scope=repository:${this.#repository}:pull,push,delete,*`, {
        headers: { authorization: this.#basic },
      });
      this.#authorization = `Bearer ${((await issued.json()) as { token: string }).token}`;
      response = await attempt();
    }
    if (!response.ok && method !== 'HEAD')
      throw new Error(`${method} ${path} answered ${response.status}: ${await response.text()}`);
    return response;
  }
}

/** Builds a tiny image and pushes it. The tag moves once, to a whole image. */
export async function pushImage(reference: string, options: ImageOptions): Promise<PushedImage> {
  const {
    version,
    script = sleepScript,
    architecture = hostArchitecture,
    windows,
    files,
    bare,
    created,
    user,
  } = options;
  const pusher = new Pusher(reference);
  const layers = [...(bare ? [] : [await shellLayer()]), await layerOf({ version: `${version}\n`, ...files })];
  const settings = {
    Env: ['PATH=/bin'],
    Entrypoint: ['/bin/sh', '-c', script],
    Labels: { [scriptLabel]: script, ...options.labels },
  };
  const rootfs = { type: 'layers', diff_ids: layers.map(({ diffId }) => diffId) };
  const platform = { architecture, os: windows ? 'windows' : 'linux', 'os.version': windows };
  const document = Buffer.from(JSON.stringify({ ...platform, created, config: { ...settings, User: user }, rootfs }));
  const config = await pusher.blob(document, 'application/vnd.oci.image.config.v1+json');
  const descriptors = [];
  for (const { compressed } of layers)
    descriptors.push(await pusher.blob(compressed, 'application/vnd.oci.image.layer.v1.tar+gzip'));
  const pushed = await pusher.manifest({
    mediaType: 'application/vnd.oci.image.manifest.v1+json',
    config,
    layers: descriptors,
  });
  return { ...pushed, config: config.digest, architecture, platform };
}

/** The images must have been pushed to the same repository. */
export function pushIndex(reference: string, images: readonly PushedImage[]): Promise<Pushed> {
  const manifests = images.map(({ mediaType, digest, size, platform }) => ({ mediaType, digest, size, platform }));
  return new Pusher(reference).manifest({ mediaType: 'application/vnd.oci.image.index.v1+json', manifests });
}

/** Removes a manifest, and with it every tag that names it. */
export async function deleteManifest(reference: string, digest: string): Promise<void> {
  await new Pusher(reference).send('DELETE', `manifests/${digest}`);
}
