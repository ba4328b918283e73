import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Gives the stand-in to all that import a module, but for the stand-in itself. */
const replacing = (filter, standIn) => ({
  name: standIn,
  setup: (bundle) =>
    bundle.onResolve({ filter }, ({ importer }) => (importer === here(standIn) ? undefined : { path: here(standIn) })),
});

// One bundle, in which a dynamic import reads no file. Real I/O would come back outside the simulated clock.
const folder = mkdtempSync(join(tmpdir(), 'landfall-simulation-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
const outfile = join(folder, 'simulation.mjs');
await build({
  entryPoints: [here('main.ts')],
  outfile,
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  plugins: [replacing(/^lru-cache$/, 'small-cache.mjs'), replacing(/(base|\.)\/tenant\.ts$/, 'plain-turns.mjs')],
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
await import(pathToFileURL(outfile).href);
