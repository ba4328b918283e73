import { posix } from 'node:path';
import { fingerprint, isRecord, valueAt } from '../../base/json.ts';
import { type Application, isInGit, refOf, sourcesOf } from '../../clients/argocd/application.ts';
import { isApplication, isFluxKustomization, isFluxRelease } from '../../model/edit/kinds.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import { textOf } from '../../model/edit/values.ts';
import type { Values } from '../contract.ts';
import { folded } from '../kustomize-runs.ts';

/** The files and folders that a kustomization, a chart or a deployer names. */

export const listAt = (root: unknown, ...path: string[]): unknown[] => [valueAt(root, path) ?? []].flat();
export const textAt = (root: unknown, ...path: string[]): string => textOf(valueAt(root, path));

/** With no `./` before it and no `/` after it. The root is `.`. */
export const normalPath = (...parts: string[]): string => posix.join('.', ...parts).replace(/\/$/, '');

const pathFields = new Set(
  `resources bases components crds configurations generators transformers validators patchesstrategicmerge path files
  envs env valuesfile additionalvaluesfiles charthome`.split(/\s+/),
);

/** From the kustomization's folder. */
export function pathsInKustomization(value: unknown, key = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => pathsInKustomization(item, key));
  if (isRecord(value)) return Object.entries(value).flatMap(([name, item]) => pathsInKustomization(item, name));
  const isPath = typeof value === 'string' && pathFields.has(folded(key)) && !/\n|:\/\//.test(value);
  return isPath ? [value.replace(/^[^=]*=/, '')] : [];
}

/** What a kustomization in that folder takes as resources, each from the root. `bases` is the older key. */
export function resourcesOf(kustomization: unknown, folder: string): string[] {
  const names = [...listAt(kustomization, 'resources'), ...listAt(kustomization, 'bases')];
  return names.map((name) => normalPath(folder, textOf(name)));
}

/** From the chart's folder. */
export function pathsInChart(metadata: unknown): string[] {
  return listAt(metadata, 'dependencies').flatMap((one) => /^file:\/\/(.*)/.exec(textAt(one, 'repository'))?.[1] ?? []);
}

/** The folder of a HelmRelease's chart, if that is in a Git repository. */
export function chartFolderOf(release: Values): string | undefined {
  const chart = valueAt(release, ['spec', 'chart', 'spec']);
  return textAt(chart, 'sourceRef', 'kind') === 'GitRepository' ? normalPath(textAt(chart, 'chart')) : undefined;
}

/** An Application in a file is unchecked, so only what has the right types is kept. */
export function asApplication(object: Values): Application {
  const isTexts = (list: unknown): boolean => Array.isArray(list) && list.every((item) => typeof item === 'string');
  const isSound = (source: unknown): boolean =>
    typeof valueAt(source, ['repoURL']) === 'string' &&
    typeof (valueAt(source, ['path']) ?? '') === 'string' &&
    isTexts(valueAt(source, ['helm', 'valueFiles']) ?? []) &&
    isTexts(valueAt(source, ['kustomize', 'images']) ?? []) &&
    typeof (valueAt(source, ['helm', 'values']) ?? '') === 'string' &&
    ['parameters', 'fileParameters'].every((key) => listAt(source, 'helm', key).every((one) => textAt(one, 'name')));
  const app = { ...object, metadata: nameOf(object), spec: isRecord(object.spec) ? object.spec : {} } as Application;
  const sources: unknown = sourcesOf(app);
  return Array.isArray(sources) && sources.every(isSound) ? app : { ...app, spec: {} };
}

function pathsInApplication(object: Values): string[] {
  return sourcesOf(asApplication(object)).flatMap(({ path, helm, kustomize }) => {
    const named = [...(helm?.valueFiles ?? []), ...listAt(kustomize, 'components').map(textOf)];
    const files = named.map((name) => refOf(name)?.path ?? (name.startsWith('/') ? name : `${path ?? '.'}/${name}`));
    return [path ?? [], files].flat();
  });
}

/** From the root of the repository that the deployer reads. */
export function pathsInDeployer(object: Values): string[] {
  if (isApplication(object)) return pathsInApplication(object).map((path) => normalPath(path));
  if (isFluxRelease(object)) {
    const chart = chartFolderOf(object);
    return chart
      ? [chart, ...listAt(object, 'spec', 'chart', 'spec', 'valuesFiles').map((file) => normalPath(textOf(file)))]
      : [];
  }
  const path = textAt(object, 'spec', 'path');
  if (!isFluxKustomization(object) || !path) return [];
  return [normalPath(path), ...listAt(object, 'spec', 'components').map((name) => normalPath(path, textOf(name)))];
}

const gathering = new Set(['apiversion', 'kind', 'metadata', 'resources', 'bases', 'namespace', 'sortoptions']);

/** Whether a kustomization only gathers others, so that their images pass through it as they are. */
export const onlyGathers = (kustomization: unknown): boolean =>
  isRecord(kustomization) && Object.keys(kustomization).every((key) => gathering.has(folded(key)));

const fluxSettings = [
  'patches',
  'images',
  'components',
  'postBuild',
  'namePrefix',
  'nameSuffix',
  'patchesStrategicMerge',
];

/** A name for all that a deployer's output depends on. */
export function settingsFingerprint(deployer: Values): string {
  const keys = [...fluxSettings, 'path', 'source', 'sources', 'chart', 'values', 'valuesFrom'];
  return fingerprint([keys.map((key) => valueAt(deployer, ['spec', key])), namespaceSetBy(deployer)]);
}

/** Whether a deployer applies its folder as it is. */
export function appliesUnchanged(object: Values): boolean {
  if (isApplication(object))
    return sourcesOf(asApplication(object)).every(({ kustomize, helm, plugin }) => !kustomize && !helm && !plugin);
  return isFluxKustomization(object) && fluxSettings.every((key) => !valueAt(object, ['spec', key]));
}

/** Flux always does. Argo CD does on request, and a plugin may. */
export const readsSubfolders = (deployer: Values): boolean =>
  !isApplication(deployer) ||
  sourcesOf(asApplication(deployer)).some((source) => source.plugin || valueAt(source, ['directory', 'recurse']));

/** The branches, tags or commits that an Application reads. None where it reads the default branch. */
export function revisionsOf(deployer: Values): string[] {
  const sources = isApplication(deployer) ? sourcesOf(asApplication(deployer)).filter(isInGit) : [];
  const revisions = sources.map(({ targetRevision }) => textOf(targetRevision).replace(/^refs\/heads\//, ''));
  return revisions.some((revision) => /^(?:HEAD)?$|[{$]/.test(revision)) ? [] : revisions;
}

export const namespaceSetBy = (deployer: Values): string | undefined =>
  textAt(deployer, 'spec', 'targetNamespace') || textAt(deployer, 'spec', 'destination', 'namespace') || undefined;
