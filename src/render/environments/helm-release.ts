import { posix } from 'node:path';
import { isRecord, valueAt } from '../../base/json.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { fluxValues } from '../../model/edit/kinds.ts';
import { entriesOf, imageOf } from '../../model/edit/kustomization.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { textOf } from '../../model/edit/values.ts';
import { loadChart } from '../chart.ts';
import type { HelmOptions, RemoteChart, Rendered, Values } from '../contract.ts';
import { jsonFile } from '../files.ts';
import { guessedImage, idOf, isHelmHook, parseRendered, renderedFrom } from '../images.ts';
import { build } from '../kustomize-runs.ts';
import { withRemoteBase } from '../remote-base.ts';
import { unavailable } from '../run.ts';
import { parseValues, readValues } from '../values.ts';
import { patchesIn } from './flux-kustomization.ts';
import { chartFolderOf, listAt, normalPath, textAt } from './references.ts';
import { inNamespace, type ReleaseRequest, renderRelease } from './release.ts';
import { isChart } from './repository-index.ts';
import { type Deployment, dataOf, knownObject, referredObject } from './scope.ts';

function requireSource(deployment: Deployment, reference: unknown): Values {
  const [kind = '', name = '', namespace] = ['kind', 'name', 'namespace'].map((key) => textAt(reference, key));
  const source = referredObject(deployment, kind, name, namespace);
  if (source) return source;
  throw unavailable(kind ? `Its ${kind} ${name} is not in these files` : 'It names no chart', 'Add it.');
}

function inRegistry({ spec }: Values): RemoteChart {
  const [url, reference] = [textAt(spec, 'url'), valueAt(spec, ['ref'])];
  const version = textAt(reference, 'digest') || textAt(reference, 'semver') || textAt(reference, 'tag');
  return { repository: url.replace(/\/[^/]*$/, ''), name: posix.basename(url), version };
}

async function loadRemote(deployment: Deployment): ReturnType<typeof loadChart> {
  const { object, scope } = deployment;
  const chartRef = valueAt(object, ['spec', 'chartRef']);
  const referred = chartRef ? requireSource(deployment, chartRef) : undefined;
  const deployedVersion = scope.context.chartVersionOf?.(nameOf(object));
  if (referred?.kind === 'OCIRepository') {
    const isRange = Boolean(textAt(referred, 'spec', 'ref', 'semver'));
    return loadChart({ ...inRegistry(referred), ...(isRange && { deployedVersion }) }, undefined, scope.context);
  }
  const template = referred?.spec ?? valueAt(object, ['spec', 'chart', 'spec']);
  const { kind, spec } = requireSource(deployment, valueAt(template, ['sourceRef']));
  const [url, name] = [textAt(spec, 'url'), textAt(template, 'chart')];
  if (kind === 'HelmRepository')
    return loadChart(
      { repository: url, name, version: textAt(template, 'version'), deployedVersion },
      undefined,
      scope.context,
    );
  if (kind !== 'GitRepository' || textAt(spec, 'ref', 'semver'))
    throw unavailable(`It comes from a ${kind} that is not read`, 'Name a copy of the chart.');
  const ref = ['commit', 'name', 'tag', 'branch'].map((key) => textAt(spec, 'ref', key)).find(Boolean);
  const load = (tree: Tree): ReturnType<typeof loadChart> => loadChart({ folder: name }, tree, scope.context);
  return withRemoteBase({ url, ref, folder: name }, scope.context, load);
}

interface ReferredValues extends Required<Pick<HelmOptions, 'values' | 'parameters'>> {
  settings: Values[];
  missing: string[];
}

/** What `valuesFrom` gives. A value with a `targetPath` is set as by `--set`, and beats the inline values. */
function referredValues(deployment: Deployment): ReferredValues {
  const found: ReferredValues = { values: [], parameters: [], settings: [], missing: [] };
  for (const reference of listAt(deployment.object, 'spec', 'valuesFrom')) {
    const [kind, name, targetPath] = [
      textAt(reference, 'kind'),
      textAt(reference, 'name'),
      textAt(reference, 'targetPath'),
    ];
    const object = referredObject(deployment, kind, name);
    const text = dataOf(object)?.[textAt(reference, 'valuesKey') || 'values.yaml'];
    const values = text === undefined || targetPath ? {} : tried(() => parseValues(text, name));
    if (object) found.settings.push(object);
    if (text === undefined || values instanceof Refusal) {
      // One value at a path that is about no image cannot change which one runs.
      if (!targetPath || /image|tag|version|digest|repository|registry/i.test(targetPath))
        found.missing.push(`${kind} ${name}`);
    } else if (targetPath) {
      const unquoted = /^(["'])(.*)\1$/s.exec(text)?.[2];
      const forceString = unquoted !== undefined || valueAt(reference, ['literal']) === true;
      found.parameters.push({ name: targetPath, value: unquoted ?? text, forceString });
    } else found.values.push(values);
  }
  return found;
}

/** Helm 3 hands a post-renderer no hooks. */
async function postRendered(rendered: Rendered, settings: unknown): Promise<Rendered> {
  const resources = rendered.objects.filter((object) => object.kind && !isHelmHook(object));
  const images = entriesOf(valueAt(settings, ['images']));
  const files = new Map([
    ['release/all.yaml', Buffer.from(resources.map((object) => JSON.stringify(object)).join('\n---\n'))],
    ['release/kustomization.yaml', jsonFile({ resources: ['all.yaml'], patches: patchesIn(settings), images })],
  ]);
  const { objects } = await parseRendered(await build(files, 'release'), 'kustomize');
  const changed = renderedFrom([...objects, ...rendered.objects.filter(isHelmHook)]);
  const { release, unproved } = rendered.images[0] ?? {};
  return {
    ...rendered,
    objects: changed.objects,
    images: changed.images.map((use) => ({ ...use, release, unproved })),
  };
}

async function withPostRenderers(object: Values, rendered: Rendered): Promise<Rendered> {
  const unproved = rendered.releases?.[0]?.whyNotRendered;
  let result = rendered;
  for (const [position, renderer] of listAt(object, 'spec', 'postRenderers').entries()) {
    const path = ['spec', 'postRenderers', position, 'kustomize'];
    const guessed = entriesOf(valueAt(object, [...path, 'images'])).map((entry, at) =>
      guessedImage(object, [...path, 'images', at], imageOf(entry), unproved),
    );
    if (unproved) result = { ...result, images: [...result.images, ...guessed] };
    else result = await postRendered(result, valueAt(renderer, ['kustomize']));
  }
  return result;
}

/** The files that the chart is made from, if it is in this repository. */
function filesOfChart(deployment: Deployment, folder: string): Tree | undefined {
  const { tree, scope, object } = deployment;
  const template = valueAt(object, ['spec', 'chart', 'spec']);
  const source = knownObject(deployment, valueAt(template, ['sourceRef']));
  if (!source) return scope.index.holds(folder) && isChart(tree, folder) ? tree : undefined;
  if (!source.isRepository) return undefined;
  // By default Flux builds a chart again only when its version changes, so no edit of its files has any effect.
  return textAt(template, 'reconcileStrategy') === 'Revision' ? tree : scope.index.tree;
}

export async function renderHelmRelease(deployment: Deployment): Promise<Rendered> {
  const { scope, object } = deployment;
  const { name, namespace } = nameOf(object);
  const targetNamespace = textAt(object, 'spec', 'targetNamespace');
  const folder = chartFolderOf(object);
  const tree = folder === undefined ? undefined : filesOfChart(deployment, folder);
  const isLocal = tree !== undefined;
  const named = listAt(object, 'spec', 'chart', 'spec', 'valuesFiles').map((file) => normalPath(textOf(file)));
  const chartValues = isLocal ? named.map((file) => readValues(tree, file) ?? {}) : [];
  const { values, parameters, settings, missing } = referredValues(deployment);
  const unread = [...missing, ...(isLocal ? [] : named.filter((file) => posix.basename(file) !== 'values.yaml'))];
  const inline = valueAt(object, fluxValues);
  const request: ReleaseRequest = {
    id: idOf(object),
    chartName: posix.basename(
      textAt(object, 'spec', 'chart', 'spec', 'chart') || textAt(object, 'spec', 'chartRef', 'name'),
    ),
    isRemote: !isLocal,
    load: () => (isLocal && folder ? loadChart({ folder }, tree, scope.context) : loadRemote(deployment)),
    inlinePath: fluxValues,
    valuesFiles: isLocal ? named : [],
    options: {
      releaseName: textAt(object, 'spec', 'releaseName') || [targetNamespace, name].filter(Boolean).join('-'),
      namespace: targetNamespace || namespace,
      values: [...chartValues, ...values, isRecord(inline) ? inline : {}],
      parameters,
    },
    incomplete: unread[0]
      ? {
          cause: `HelmRelease ${name} was rendered without the values of ${unread[0]}, which cannot be read from these files.`,
          fix: 'Nothing, if those do not set the image.',
        }
      : undefined,
  };
  const rendered = await withPostRenderers(object, await renderRelease(deployment, request));
  return { ...inNamespace(rendered, request.options.namespace), settings };
}
