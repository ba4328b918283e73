/** Imports point down this list, or sideways within a row. */
const layers = [
  ['cli', 'controller', 'agent'],
  ['features', 'compat'],
  ['runtime'],
  ['rollout', 'check', 'prepull'],
  ['adapters'],
  ['ports'],
  ['observe', 'render'],
  ['clients'],
  ['model'],
  ['base'],
];

const folders = (names) => `^src/(${names.join('|')})/`;

module.exports = {
  forbidden: [
    ...layers.slice(1).map((layer, above) => ({
      name: 'imports-point-down',
      severity: 'error',
      from: { path: folders(layer) },
      to: { path: folders(layers.slice(0, above + 1).flat()) },
    })),
    {
      name: 'every-folder-has-a-layer',
      severity: 'error',
      from: {},
      to: { path: '^src/[^/]+/', pathNot: folders(layers.flat()) },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    {
      name: 'source-stands-alone',
      severity: 'error',
      from: { path: '^src/' },
      to: { path: '^(sandbox|test|bench)/' },
    },
  ],
  // Without swc, dependency-cruiser reads no TypeScript 7 project and reports success.
  options: { parser: 'swc', doNotFollow: { path: 'node_modules' }, exclude: { path: '\\.test\\.ts$' } },
};
