import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

const smallCaches = {
  name: 'small-caches',
  setup: (bundle) =>
    bundle.onResolve({ filter: /^lru-cache$/ }, ({ importer }) =>
      importer === here('small-cache.mjs') ? undefined : { path: here('small-cache.mjs') },
    ),
};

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
  plugins: [smallCaches],
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
await import(pathToFileURL(outfile).href);
