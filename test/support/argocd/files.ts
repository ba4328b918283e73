import { stringify } from 'yaml';
import { deployment } from '../manifests.ts';

/** Files for a repository that Argo CD deploys. */

export const inFolder = (folder: string, files) =>
  Object.fromEntries(
    Object.entries(files).map(([name, content]) => [
      `${folder}/${name}`,
      typeof content === 'string' ? content : stringify(content, { aliasDuplicateObjects: false }),
    ]),
  );

/** `deployments` maps each name to the template text of its image. `options` are those of `deployment`. */
export function chartFiles(folder: string, values, deployments, options = {}) {
  const templates = Object.entries(deployments).map(([name, image]) => [
    `templates/${name}.yaml`,
    JSON.stringify(deployment(name, image, options), null, 1),
  ]);
  return inFolder(folder, {
    'Chart.yaml': { apiVersion: 'v2', name: folder.split('/').at(-1), version: '1.0.0' },
    'values.yaml': values,
    ...Object.fromEntries(templates),
  });
}

/** The usual chart: one Deployment, whose image is `image.repository` and `image.tag`. */
export function usualChart(folder: string, name: string, repository: string, tag: string, options = {}) {
  const image = '{{ .Values.image.repository }}:{{ .Values.image.tag }}';
  return chartFiles(folder, { image: { repository, tag } }, { [name]: image }, options);
}

export const manifestFiles = (folder: string, objects) =>
  inFolder(folder, Object.fromEntries(objects.map((object) => [`${object.metadata.name}.yaml`, object])));

export function kustomizeFiles(folder: string, objects, kustomization = {}) {
  const resources = objects.map(({ metadata }) => `${metadata.name}.yaml`);
  return {
    ...manifestFiles(folder, objects),
    ...inFolder(folder, { 'kustomization.yaml': { resources, ...kustomization } }),
  };
}

/**
 * The one plugin there is. It wraps kustomize or Helm where the folder is theirs. Else it prints the folder's manifests
 * with its variable `IMAGE` in place of `$IMAGE`.
 */
export const plugin = {
  name: 'substitute',
  script: [
    'if [ -f kustomization.yaml ]; then kustomize build .',
    'elif [ -f Chart.yaml ]; then helm template .',
    'else sed -s -e "s|[$]IMAGE|$ARGOCD_ENV_IMAGE|" -e "1i---" *.yaml; fi',
  ].join('; '),
};
