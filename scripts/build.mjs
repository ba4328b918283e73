import { execFile } from 'node:child_process';
import { chmodSync, copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { lazyProxyAgent, lazyStringWidth, refuseLazyCommonJs } from './lazy-imports.mjs';
import { noticesFor } from './notices.mjs';

const program = {
  entryPoints: { landfall: 'src/cli/main.ts', index: 'src/index.ts', rank: 'src/controller/rank.ts' },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  // Each command is a dynamic import, so a run loads only the chunks that it uses.
  splitting: true,
  plugins: [lazyProxyAgent, lazyStringWidth],
  platform: 'node',
  target: 'node20',
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
};

const page = {
  entryPoints: ['web/index.html', 'web/main.tsx', 'web/style.css', 'web/icon.svg'],
  outdir: 'dist/web',
  loader: { '.html': 'copy', '.svg': 'copy' },
  target: 'es2022',
  minify: true,
};

/** One file, apart from the rest, so that each node loads only what it runs. */
const agent = { ...program, entryPoints: { agent: 'src/agent/main.ts' }, splitting: false };

const bundle = async (options) =>
  (await build({ bundle: true, format: 'esm', metafile: true, logLevel: 'warning', ...options })).metafile;

function declareTypes() {
  const tsc = ['node_modules/typescript/bin/tsc', '-p', 'scripts/tsconfig.types.json'];
  return promisify(execFile)(process.execPath, tsc);
}

rmSync('dist', { recursive: true, force: true });
const [metafiles] = await Promise.all([Promise.all([program, agent, page].map(bundle)), declareTypes()]);
metafiles.forEach(refuseLazyCommonJs);
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', noticesFor(metafiles));
copyFileSync('LICENSE', 'dist/LICENSE');
chmodSync('dist/landfall.js', 0o755);
