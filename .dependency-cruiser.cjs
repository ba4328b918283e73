/** Imports point down this list, or sideways within a row. */
const layers = [
  ['cli', 'controller', 'agent'],
  ['features', 'compat'],
  ['runtime'],
  ['rollout', 'check', 'follow', 'prepull'],
  ['adapters'],
  ['ports'],
  ['observe', 'render'],
  ['clients'],
  ['model'],
  ['base'],
];

/** The same holds inside two of the layers. */
const clientLayers = [
  ['clients/argocd', 'clients/flux', 'clients/checks', 'clients/upstreams'],
  ['clients/lookups', 'clients/remote-clusters'],
  ['clients/services'],
  ['clients/logins', 'clients/openshift'],
  ['clients/registry', 'clients/kube', 'clients/git', 'clients/cri'],
  ['clients/http'],
];
const modelLayers = [
  ['model/release', 'model/follow'],
  ['model/select', 'model/gates', 'model/diagnose', 'model/edit'],
  ['model/commands'],
  ['model/api'],
  ['model/image'],
];

/** No folder in one of these imports another in it. A file that lies beside those folders is for them all. */
const families = ['features', 'compat', 'adapters', 'adapters/targets', 'adapters/writers', 'adapters/pullers'];

const folders = (names) => `^src/(${names.join('|')})(/|\\.ts$)`;

const pointDown = (rows) =>
  rows.slice(1).map((row, above) => ({
    name: 'imports-point-down',
    severity: 'error',
    from: { path: folders(row) },
    to: { path: folders(rows.slice(0, above + 1).flat()) },
  }));

module.exports = {
  forbidden: [
    ...[layers, clientLayers, modelLayers].flatMap(pointDown),
    ...families.map((family) => ({
      name: 'siblings-stay-apart',
      severity: 'error',
      from: { path: `^src/${family}/([^/]+)/` },
      to: { path: `^src/${family}/[^/]+/`, pathNot: `^src/${family}/$1/` },
    })),
    ...[
      ['features', 'compat'],
      ['compat', 'features'],
    ].map(([from, to]) => ({
      name: 'siblings-stay-apart',
      severity: 'error',
      from: { path: folders([from]) },
      to: { path: folders([to]) },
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
