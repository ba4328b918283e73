import { stringify } from 'yaml';

/** Flux's image objects and marked files, to import. */

const apiVersion = 'image.toolkit.fluxcd.io/v1';

/** An ImageRepository, and an ImagePolicy of the same name. */
export function imagePolicy(name: string, namespace: string, image: string, policy = {}, repository = {}) {
  const metadata = { name, namespace };
  const spec = { imageRepositoryRef: { name }, policy: { semver: { range: '1.x' } }, ...policy };
  return [
    { apiVersion, kind: 'ImageRepository', metadata, spec: { image, interval: '1s', ...repository } },
    { apiVersion, kind: 'ImagePolicy', metadata, spec },
  ];
}

export function automation(namespace: string, { git = {}, ...spec } = {}) {
  const commit = { author: { name: 'Flux', email: 'flux@example.com' } };
  const given = {
    interval: '1m',
    sourceRef: { kind: 'GitRepository', name: 'fleet' },
    git: { commit, ...git },
    ...spec,
  };
  return { apiVersion, kind: 'ImageUpdateAutomation', metadata: { name: 'images', namespace }, spec: given };
}

/** As YAML, in which a value such as `1.0.0<ns:api:tag>` gets that marker. */
export const marked = (...objects) =>
  objects
    .map((object) => stringify(object, { aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n')
    .replace(/<([\w:-]+)>$/gm, ' # {"$imagepolicy": "$1"}');
