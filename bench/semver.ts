import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { registryCommand } from '../sandbox/cluster/registries.ts';
import { freePort, listenOnLoopback, until } from '../sandbox/exec.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { ensureTools } from '../sandbox/tools/install.ts';
import { HttpClient } from '../src/clients/http/client.ts';
import { lookupFor } from '../src/clients/lookups.ts';
import { chooseTag } from '../src/clients/registry/choose.ts';
import { createServices } from '../src/clients/services.ts';
import { reportRatio, secondsFor, sideBySide } from './support/measure.ts';

const path = 'bench/api';
const roundTripMs = 10;

/** Each release has four flavours, two prereleases and three commit tags, as a busy project's has. */
function tagsOf(releases: number): { tags: string[]; newest: string } {
  const versions = Array.from(
    { length: releases },
    (_, at) => `${1 + Math.floor(at / 1000)}.${Math.floor(at / 10) % 100}.${at % 10}`,
  );
  const tags = versions.flatMap((version, at) => [
    ...['', '-alpine', '-slim', '-bookworm', '-debug', '-rc.1', '-rc.2'].map((suffix) => version + suffix),
    ...[0, 1, 2].map((commit) => `sha-${(0x1000000 + (at * 3 + commit) * 7919).toString(16)}`),
  ]);
  return { tags: tags.sort(), newest: versions.at(-1) ?? '' };
}

/** Links the tags to the one that was pushed, in Distribution's storage: pushing them all would take minutes. */
function storeTags(folder: string, tags: string[], pushed: string): void {
  const stored = join(folder, 'docker/registry/v2/repositories', path, '_manifests/tags');
  for (const tag of tags) if (tag !== pushed) symlinkSync(pushed, join(stored, tag));
}

/** Lists as hosted registries do, 1,000 tags to a page and a round trip away. The rest is the real registry's. */
function pagingServer(tags: string[], upstream: string): ReturnType<typeof createServer> {
  return createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', upstream);
    const start = Number(searchParams.get('from'));
    const link = start + 1000 < tags.length && { link: `<${pathname}?from=${start + 1000}>; rel="next"` };
    setTimeout(() => {
      if (!pathname.endsWith('/tags/list')) response.writeHead(307, { location: upstream + pathname }).end();
      else response.writeHead(200, { ...link }).end(JSON.stringify({ tags: tags.slice(start, start + 1000) }));
    }, roundTripMs);
  });
}

async function fetchPages(registry: string): Promise<void> {
  const http = new HttpClient();
  for (let next: string | undefined = `/v2/${path}/tags/list?n=1000`; next; ) {
    const { headers, body } = await http.send({ url: new URL(next, `http://${registry}`), maxBytes: 2 ** 26 });
    JSON.parse(body.toString());
    next = /<(.*)>/.exec(String(headers.link))?.[1];
  }
  http.close();
}

/** From nothing cached to a tag whose digest and platform are known, with every release in range. */
async function choose(registry: string, newest: string): Promise<void> {
  const lookup = lookupFor(createServices({ actor: 'controller' }), { maxAgeMs: 60_000 });
  const request = { repository: { registry, repository: path }, selection: { semver: '>=1' }, running: '1.0.0' };
  const { tag } = await chooseTag(lookup, {
    ...request,
    platforms: async () => [{ os: 'linux', architecture: 'amd64' }],
  });
  if (tag !== newest) throw new Error(`It chose ${tag}, not ${newest}.`);
}

async function compare(work: string, registry: string, newest: string): Promise<void> {
  const { landfall, floor } = await sideBySide(21, {
    landfall: () => secondsFor(() => choose(registry, newest)),
    floor: () => secondsFor(() => fetchPages(registry)),
  });
  reportRatio(work, landfall, floor, 's', 1.5);
}

/** Choosing a version among 50,000 tags, beside fetching their pages alone, both in this process. */
export async function run(scale = 1): Promise<void> {
  await ensureTools(['docker-registry'], console.error);
  const { tags, newest } = tagsOf(5000 * scale);
  const [folder, host] = [mkdtempSync(join(tmpdir(), 'landfall-bench-')), `127.0.0.1:${await freePort()}`];
  const [program = '', ...args] = registryCommand(folder, 'registry', host);
  const registry = spawn(program, args, { stdio: 'ignore' });
  const paging = pagingServer(tags, `http://${host}`);
  try {
    await until('the registry', () => fetch(`http://${host}/v2/`));
    await pushImage(`${host}/${path}:${newest}`, { version: 'any', bare: true, architecture: 'amd64' });
    storeTags(join(folder, 'registry'), tags, newest);
    const work = `Semver among ${tags.length} tags`;
    await compare(
      `${work}, in pages of 1,000 that are ${roundTripMs} ms away`,
      `127.0.0.1:${await listenOnLoopback(paging)}`,
      newest,
    );
    await compare(`${work}, in one page from Distribution on loopback`, host, newest);
  } finally {
    registry.kill();
    paging.close().closeAllConnections();
    rmSync(folder, { recursive: true, force: true });
  }
}
