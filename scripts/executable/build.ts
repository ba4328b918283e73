import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { transform } from 'esbuild';
import { inject } from 'postject';
import { nodeNotice, refuseSharedLibraries } from './node.ts';
import { executableName, notices, thisPlatform } from './platforms.ts';

/** Makes the single executable from dist/, so that it runs the very code of the package. */

const dist = fileURLToPath(new URL('../../dist', import.meta.url));
const sentinelFuse = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

const filesIn = (folder: string): string[] => readdirSync(join(dist, folder)).map((name) => `${folder}/${name}`);

/** Node loads ES modules only from disk. This fails on a top-level await, which CommonJS lacks. */
async function asCommonJs(path: string): Promise<string> {
  const { code } = await transform(readFileSync(join(dist, path)), {
    sourcefile: path,
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'executableUrl' },
    // ES modules are strict without saying so.
    banner: "'use strict';",
  });
  return code.replace(/^#!.*/, '');
}

async function assetsOf(): Promise<Map<string, string | Buffer>> {
  const scripts = ['landfall.js', 'rank.js', ...filesIn('chunks')];
  const libraries = readFileSync(join(dist, notices), 'utf8');
  return new Map<string, string | Buffer>([
    ...(await Promise.all(scripts.map(async (path) => [path, await asCommonJs(path)] as const))),
    ...['LICENSE', ...filesIn('web')].map((path) => [path, readFileSync(join(dist, path))] as const),
    [notices, `${libraries}\n${'-'.repeat(80)}\n${nodeNotice()}`],
  ]);
}

/** What Node looks for inside itself at its start. */
function blobOf(assets: Map<string, string | Buffer>): Buffer {
  const cwd = mkdtempSync(join(tmpdir(), 'landfall-executable-'));
  try {
    const files = [...assets].map(([path, content], position) => {
      writeFileSync(join(cwd, `${position}`), content);
      return [path, `${position}`];
    });
    copyFileSync(new URL('start.cjs', import.meta.url), join(cwd, 'start.cjs'));
    const config = { main: 'start.cjs', output: 'blob', disableExperimentalSEAWarning: true };
    writeFileSync(join(cwd, 'config.json'), JSON.stringify({ ...config, assets: Object.fromEntries(files) }));
    execFileSync(process.execPath, ['--experimental-sea-config', 'config.json'], { cwd, stdio: 'pipe' });
    return readFileSync(join(cwd, 'blob'));
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** macOS kills a program whose signature no longer fits it. `-` signs with no identity. */
function codesign(...args: string[]): void {
  if (process.platform === 'darwin') execFileSync('codesign', args, { stdio: 'inherit' });
}

/** Writes the executable and its licences into a folder, and gives the executable's path. */
export async function buildExecutable(folder: string): Promise<string> {
  refuseSharedLibraries();
  const assets = await assetsOf();
  const executable = join(folder, executableName(thisPlatform));
  mkdirSync(folder, { recursive: true });
  // An earlier one may still be running.
  rmSync(executable, { force: true });
  copyFileSync(process.execPath, executable);
  chmodSync(executable, 0o755);
  codesign('--remove-signature', executable);
  await inject(executable, 'NODE_SEA_BLOB', blobOf(assets), { sentinelFuse, machoSegmentName: 'NODE_SEA' });
  codesign('--sign', '-', executable);
  for (const name of ['LICENSE', notices]) writeFileSync(join(folder, name), assets.get(name) ?? '');
  return executable;
}
