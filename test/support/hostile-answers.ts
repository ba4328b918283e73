import { gzipSync } from 'node:zlib';
import { digestOf } from '../../sandbox/images/layer.ts';
import { serve } from './servers.ts';

const mebibyte = 2 ** 20;

/** `start`, then as many of `unit` as fit in that size, then `end`. */
const filled = (mebibytes: number, start: string, unit: string, end: string): Buffer =>
  Buffer.from(start + unit.repeat(Math.floor((mebibytes * mebibyte - start.length - end.length) / unit.length)) + end);

const numbered = <T>(count: number, make: (at: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));
const json = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));
const version = (at: number): string => `1.${Math.floor(at / 1000)}.${at % 1000}`;
const someDigest = (at: number): string => `sha256:${String(at).padStart(64, '0')}`;

interface Answer {
  /** What is asked for. Default: the tags. */
  of?: 'manifest';
  body(page: number): Buffer;
  /** Each page differs, and links to another. */
  isEndless?: boolean;
  headers?: Record<string, string>;
  status?: number;
}

const gzip = { 'content-encoding': 'gzip' };
const googlesDetails = (at: number) => ({
  ...{ imageSizeBytes: '52428800', layerId: '', mediaType: 'application/vnd.docker.distribution.manifest.v2+json' },
  ...{ tag: [version(at)], timeCreatedMs: '1700000000000', timeUploadedMs: '1700000000000' },
});

/** Answers at and past each limit, by the name of the repository that gives them. */
export const answers: Record<string, Answer> = {
  'most-tags': { body: () => json({ tags: numbered(250_000, version) }) },
  'longest-tags': {
    body: () => json({ tags: numbered(125_000, (at) => (at ? `${version(at)}-`.padEnd(128, 'x') : '1.0.0')) }),
  },
  google: {
    body: () =>
      json({
        manifest: Object.fromEntries(numbered(200_000, (at) => [someDigest(at), googlesDetails(at)])),
        tags: numbered(200_000, version),
      }),
  },
  'dense-page': { body: () => filled(64, '{"tags":[', '[],', '[]]}') },
  'deep-page': { body: () => filled(64, '{"tags":', '[', '') },
  'dense-details': { body: () => filled(64, '{"tags":["1.0.0"],"manifest":{"a":[', '[],', '[]]}}') },
  'tiny-tags': { body: () => filled(64, '{"tags":[', '"a",', '"a"]}') },
  'one-tag': { body: () => filled(64, '{"tags":["', 'a', '"]}') },
  'gzip-page': { headers: gzip, body: () => Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(mebibyte, ' ')))) },
  'endless-pages': { isEndless: true, body: (page) => json({ tags: numbered(10_000, (at) => `${page}.${at}.0`) }) },
  'endless-long-tags': {
    isEndless: true,
    body: (page) => json({ tags: numbered(10_000, (at) => `${page}.${at}.0-`.padEnd(128, 'x')) }),
  },
  'dense-error': { status: 400, body: () => filled(8, '{"errors":[', '{},', '{}]}') },
  'largest-manifest': { of: 'manifest', body: () => filled(8, '{"manifests":[],"note":"', 'x', '"}') },
  'most-fields': {
    of: 'manifest',
    body: () =>
      json({ manifests: [], ...Object.fromEntries(numbered(99_000, (at) => [`k${at}`.padEnd(70, 'x'), at])) }),
  },
  'dense-manifest': { of: 'manifest', body: () => filled(8, '{"manifests":[', '{},', '{}]}') },
  'wide-index': {
    of: 'manifest',
    body: () =>
      json({
        manifests: numbered(16_000, (at) => ({
          digest: someDigest(at),
          platform: { os: 'x'.repeat(200), architecture: 'x'.repeat(200) },
        })),
      }),
  },
  'gzip-manifest': { of: 'manifest', headers: gzip, body: () => answers['gzip-page'].body(0) },
};

/** Gives that answer in every repository. Any tag names an empty index. */
export async function hostileRegistry({ of, body, isEndless, headers, status = 200 }: Answer) {
  const [fixed, index] = [body(0), json({ manifests: [] })];
  const server = await serve((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://registry');
    const page = Number(searchParams.get('page'));
    if (!pathname.includes(of === 'manifest' ? '/manifests/' : '/tags/')) {
      return response.writeHead(200, { 'docker-content-digest': digestOf(index) }).end(index);
    }
    response.writeHead(status, { ...headers, ...(isEndless && { link: `<list?page=${page + 1}>; rel="next"` }) });
    response.end(isEndless ? body(page) : fixed);
  });
  return { ...server, digest: of === 'manifest' ? digestOf(fixed) : undefined };
}
