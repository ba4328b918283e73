import { LRUCache } from 'lru-cache';
import { groupBy } from '../../../base/collections.ts';
import { hour, second } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { cacheBytes } from '../../../base/memory.ts';
import { orRefusal, Refusal } from '../../../base/problem.ts';
import { type AppSource, comparedRevision, sourcesOf } from '../../../clients/argocd/application.ts';
import { trimWorkload } from '../../../clients/kube/trim.ts';
import type { Labels, WorkloadObject } from '../../../model/api/objects.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import { renderView, type SourceType } from '../../../render/argocd/source.ts';
import type { Rendered, RenderedImage } from '../../../render/contract.ts';
import { type ApplicationContext, type DeclaredSource, withSourceFiles } from './checkouts.ts';
import type { HelmKeys } from './declared.ts';
import { type NamedValues, traceNamedValues } from './named-values.ts';
import { type SourceView, viewOf } from './source-view.ts';

export interface ObjectId {
  kind: string;
  namespace: string;
  name: string;
}

/** An object that a source renders, and that holds images. */
export interface DesiredObject extends ObjectId {
  apiVersion: string;
  images: RenderedImage[];
  /** Set for a Job that exists only during a sync. */
  hook?: WorkloadObject;
}

export interface DesiredSource {
  /** With its override files applied. Absent where they could not be read. */
  effective?: AppSource;
  /** What it renders, or why that is not known. */
  objects: DesiredObject[] | Refusal;
  named?: NamedValues;
  type?: SourceType;
}

/** One for each of the Application's sources. */
export type DesiredSources = DesiredSource[];

const renderedSources = (): LRUCache<string, Promise<DesiredSource>> =>
  new LRUCache({ max: 10_000, maxSize: cacheBytes(32), ttl: hour });

function sizeOf({ effective, objects }: DesiredSource): number {
  const images = objects instanceof Refusal ? [] : objects.flatMap((object) => object.images);
  return 1000 + JSON.stringify(effective ?? null).length + 600 * images.length;
}

export function desiredObjects({ objects, images }: Rendered, defaultNamespace: string): DesiredObject[] {
  const byKind = groupBy(images, ({ object }) => `${object.kind}/${object.namespace ?? ''}`);
  const byName = groupBy(images, ({ object }) => `${object.kind}/${object.namespace ?? ''}/${object.name}`);
  return (objects as unknown as WorkloadObject[]).flatMap((object): DesiredObject[] => {
    const { apiVersion = '', kind = '' } = object;
    const { name = '', namespace, annotations = {} as Labels } = object.metadata ?? {};
    const own =
      (name ? byName.get(`${kind}/${namespace ?? ''}/${name}`) : byKind.get(`${kind}/${namespace ?? ''}`)) ?? [];
    const hook = annotations['argocd.argoproj.io/hook'] ?? annotations['helm.sh/hook'];
    // Argo CD never runs a chart's tests, and a hook that is a bare Pod leaves nothing to follow.
    if (own.length === 0 || (hook && (kind !== 'Job' || /test|skip|delete|rollback/i.test(hook)))) return [];
    const found = { apiVersion, kind, name, namespace: namespace ?? defaultNamespace, images: own };
    return [hook ? { ...found, hook: trimWorkload(object) } : found];
  });
}

async function renderSource(source: DeclaredSource, keys: HelmKeys[]): Promise<DesiredSource> {
  const read = async (view: SourceView): Promise<DesiredSource> => {
    const rendered = await orRefusal(renderView(view));
    if (rendered instanceof Refusal) return { effective: view.source, type: view.type, objects: rendered };
    const objects = desiredObjects(rendered, view.appContext.app.spec.destination?.namespace ?? '');
    return { effective: view.source, objects, named: await traceNamedValues(view, keys) };
  };
  const result = await orRefusal(withSourceFiles(source, (files) => read(viewOf(files))));
  return result instanceof Refusal ? { objects: result } : result;
}

async function cachedSource(source: DeclaredSource, keys: HelmKeys[]): Promise<DesiredSource> {
  const { appContext, index, declared } = source;
  // A source that only lends its files to others renders nothing.
  if (declared.ref && !declared.path && !declared.chart) return { objects: [] };
  const { app, services } = appContext;
  const cache = services.shared(renderedSources);
  const revisions = sourcesOf(app).map((_source, position) => comparedRevision(app, position));
  const { sourceType, sourceTypes } = app.status ?? {};
  const key = fingerprint([app.metadata.uid, app.spec, index, revisions, sourceType, sourceTypes, keys], 32);
  const known = cache.get(key);
  if (known) return known;
  const work = renderSource(source, keys);
  cache.set(key, work, { size: 1000, ttl: 30 * second });
  const result = await work;
  // A fault may be mended, and a branch may move, with no change to the Application.
  const isLasting = !(result.objects instanceof Refusal) && revisions.every(Boolean);
  cache.set(key, Promise.resolve(result), { size: sizeOf(result), ttl: isLasting ? hour : 30 * second });
  return result;
}

/** Renders each source at the revision that Argo CD compared. That is done once for each spec and revision. */
export function readDesired(appContext: ApplicationContext, images: readonly ImageSpec[]): Promise<DesiredSources> {
  const keys = images.flatMap(
    ({ at, fallback, optional }) => at?.helm ?? (optional ? undefined : fallback?.helm) ?? [],
  );
  return Promise.all(
    sourcesOf(appContext.app).map((declared, index) => cachedSource({ appContext, index, declared }, keys)),
  );
}
