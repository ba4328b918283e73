// Loaded with import(), a bundled CommonJS package has only a default export. Neither the types nor a test of the
// source would show that its named exports are missing.

/** Google's HTTP client loads its proxy agent that way, so it is given a module that has the name. */
export const lazyProxyAgent = {
  name: 'lazy-proxy-agent',
  setup(build) {
    build.onResolve({ filter: /^https-proxy-agent$/ }, ({ kind, path }) =>
      kind === 'dynamic-import' ? { path, namespace: 'named' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'named' }, ({ path }) => ({
      contents: `export { HttpsProxyAgent } from '${path}';`,
      resolveDir: process.cwd(),
    }));
  },
};

/** Its Unicode patterns take as long to compile as Node takes to start, and most tables have no use for them. */
export const lazyStringWidth = {
  name: 'lazy-string-width',
  setup(build) {
    build.onResolve({ filter: /^string-width$/ }, ({ path, namespace }) =>
      namespace === 'file' ? { path, namespace: 'lazy' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `export default (text) => (/^[ -~]*$/.test(text) ? text.length : require('${path}').default(text));`,
      resolveDir: process.cwd(),
    }));
  },
};

export function refuseLazyCommonJs({ inputs }) {
  for (const [file, { imports }] of Object.entries(inputs)) {
    const lazy = imports.find(({ kind, path }) => kind === 'dynamic-import' && inputs[path]?.format === 'cjs');
    if (lazy) throw new Error(`${file} loads ${lazy.original} with import(). Load a file that imports it statically.`);
  }
}
