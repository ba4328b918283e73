import { gzipSync } from 'node:zlib';
import type { Entry } from '../origin.ts';

/** Folders that cost far more to read than their size suggests. Each holds a Deployment's manifest, which runs `image`. */

export interface CostlyFolder {
  what: string;
  /** It is large on the disk too, so one copy of it is enough. */
  isBulky?: boolean;
  files(manifest: string, image: string): Record<string, Entry>;
  /** How it is refused under a memory limit of 1 GiB. Absent for one that is within the limits, and is edited. */
  refusal?: RegExp;
}

export const mebibytes = (count: number): number => Math.floor(count * 2 ** 20);
export const lines = (count: number, line: (at: number) => string): string =>
  Array.from({ length: count }, (_, at) => `${line(at)}\n`).join('');

const tooLarge = /^InputTooLarge/;
const denseList = (bytes: number): string => `[${'a,'.repeat(bytes / 2)}a]`;

/** About 0.2 MiB for each 1,000 fields, and as dense as real ones are. */
function crd(name: string, fields: number): string {
  const field = (at: number): string =>
    `field${at}:\n  description: |-\n    What this field of the image is for, in more words than most would need.\n    More info: https://example.com/docs\n  type: string`;
  const properties = lines(fields, (at) => field(at).replace(/^/gm, ' '.repeat(10)));
  const head = `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: ${name}\n`;
  return `---\n${head}spec:\n  versions:\n    - schema:\n        properties:\n${properties}`;
}

function chart(manifest: string, image: string, more: Record<string, Entry>): Record<string, Entry> {
  return {
    'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
    'values.yaml': `image: ${image}\n`,
    'templates/app.yaml': manifest.replace(image, '{{ .Values.image }}'),
    ...more,
  };
}

/** A tar file of zeros, which packs to a thousandth. */
export function archiveBomb(mebibytesOfZeros: number): Buffer {
  const header = Buffer.alloc(512);
  header.write('bomb/zeros');
  header.write(mebibytes(mebibytesOfZeros).toString(8).padStart(11, '0'), 124);
  header.write('        0', 148);
  header.write('ustar\x0000', 257);
  const checksum = header.reduce((sum, byte) => sum + byte, 0);
  header.write(`${checksum.toString(8).padStart(6, '0')}\0`, 148);
  const zeros = gzipSync(Buffer.alloc(mebibytes(1)));
  return Buffer.concat([gzipSync(header), ...Array.from({ length: mebibytesOfZeros }, () => zeros)]);
}

export const costlyFolders: CostlyFolder[] = [
  {
    what: 'a CRD bundle of 16 MiB',
    files: (manifest) => ({ 'app.yaml': manifest + lines(20, (at) => crd(`kind${at}`, 4000)) }),
  },
  {
    what: 'a document of 130,000 values',
    files: (manifest) => ({ 'app.yaml': `${manifest}---\nlist: ${denseList(260_000)}\n` }),
  },
  {
    what: 'a document of 20,000 keys to edit',
    files: (manifest) => ({ 'app.yaml': manifest + lines(20_000, (at) => `key${at}: value`) }),
  },
  {
    what: '60 MiB of YAML in 2,000 other files',
    isBulky: true,
    files: (manifest) => ({
      'app.yaml': manifest,
      ...Object.fromEntries(
        Array.from({ length: 2000 }, (_, at) => [`more/${at}.yaml`, `# ${at}${'#'.repeat(31_000)}\n`]),
      ),
    }),
  },
  {
    what: 'a dense file of 8 MiB',
    files: (manifest) => ({ 'app.yaml': manifest + lines(16, (at) => `---\nlist${at}: ${denseList(mebibytes(0.5))}`) }),
    refusal: tooLarge,
  },
  {
    what: 'a dense document of 4 MiB',
    files: (manifest) => ({ 'app.yaml': `${manifest}list: ${denseList(mebibytes(3.9))}\n` }),
    refusal: tooLarge,
  },
  {
    what: 'a document of 200,000 keys',
    files: (manifest) => ({ 'app.yaml': manifest + lines(200_000, (at) => `k${at}: v`) }),
    refusal: /^InputTooLarge .* values in one document/,
  },
  {
    what: 'a document of 60,000 keys to edit',
    files: (manifest) => ({ 'app.yaml': manifest + lines(60_000, (at) => `k${at}: v`) }),
    refusal: /^InputTooLarge \S*app\.yaml is too large to work with/,
  },
  {
    what: 'two million empty documents',
    files: (manifest) => ({ 'app.yaml': manifest + '---\n'.repeat(2e6) }),
    refusal: tooLarge,
  },
  {
    what: 'aliases of a long text',
    files: (manifest) => ({ 'app.yaml': `${manifest}a: &a ${'x'.repeat(1e6)}\nb: [${'*a, '.repeat(5000)}]\n` }),
    refusal: tooLarge,
  },
  {
    what: 'merge keys that multiply',
    files: (manifest) => ({
      'app.yaml': `${manifest}a0: &a0 !own {}\n${lines(40, (at) => `a${at + 1}: &a${at + 1} {<<: [*a${at}, *a${at}]}`)}`,
    }),
    refusal: /^(InputTooLarge|FileInvalid .*aliases)/,
  },
  {
    what: 'a document of brackets that close nothing',
    files: (manifest) => ({ 'app.yaml': manifest + ']\n'.repeat(1e6) }),
    refusal: /^FileInvalid .*cannot be read as YAML/,
  },
  {
    what: 'a document that nests 10,000 levels',
    files: (manifest) => ({ 'app.yaml': `${manifest}a: ${'['.repeat(10_000)}${']'.repeat(10_000)}\n` }),
    refusal: /^FileInvalid .*nests deeper than 100/,
  },
  {
    what: 'a file of 33 MiB',
    isBulky: true,
    files: (manifest) => ({ 'app.yaml': manifest + '#'.repeat(mebibytes(33)) }),
    refusal: /^FileInvalid .*larger than 32 MiB/,
  },
  {
    what: 'a chart with an archive of 1 GiB of zeros',
    files: (manifest, image) => chart(manifest, image, { 'charts/bomb.tgz': { bytes: archiveBomb(1024) } }),
    refusal: tooLarge,
  },
  {
    what: 'a chart that prints two million values',
    files: (manifest, image) =>
      chart(manifest, image, {
        'templates/more.yaml':
          '{{ range until 200 }}\n---\n# {{ . }}\nkind: ConfigMap\ndata: [{{ repeat 10000 "a," }}]\n{{ end }}\n',
      }),
    refusal: tooLarge,
  },
  {
    what: 'a chart that asks for 2 GiB at once',
    files: (manifest, image) =>
      chart(manifest, image, { 'templates/more.yaml': `{{ $a := repeat ${mebibytes(2048)} "a" }}\n` }),
  },
  {
    what: 'a chart that doubles a text without end',
    files: (manifest, image) =>
      chart(manifest, image, {
        'templates/more.yaml': '{{ $a := "a" }}{{ range until 40 }}{{ $a = print $a $a }}{{ end }}\n',
      }),
  },
];

/** Its renderer runs until it is stopped. */
export const endlessChart = (manifest: string, image: string): Record<string, Entry> =>
  chart(manifest, image, {
    'templates/more.yaml':
      '{{ $all := until 10000 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}\n',
  });
