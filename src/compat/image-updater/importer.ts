import type { Problem } from '../../base/problem.ts';
import { type Application, applications } from '../../clients/argocd/application.ts';
import { groupOf } from '../../clients/kube/resource.ts';
import { apiVersion } from '../../model/api/fields.ts';
import type { ConfigMap, KubeObject } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { Imported, Importer } from '../../runtime/feature.ts';
import { updaterGroup } from './options.ts';
import { isExact, selectorOf, type UpdaterSelector } from './refs.ts';
import { type ImageUpdater, imageUpdaters } from './resource.ts';
import { configMapName, settingsFrom, templateKey } from './settings.ts';
import { translate } from './translate.ts';

const carriedKeys = ['interval', 'git.user', 'git.email', 'git.commit-sign-off', templateKey];

/** A file may leave the namespace to whoever applies it. */
function beside<T extends KubeObject>(all: readonly KubeObject[], kind: string, { metadata }: KubeObject): T[] {
  const isNear = ({ metadata: { namespace } }: KubeObject): boolean =>
    !namespace || !metadata.namespace || namespace === metadata.namespace;
  return all.filter((object) => object.kind === kind && isNear(object)) as T[];
}

const isSettings = ({ kind, metadata }: KubeObject): boolean => kind === 'ConfigMap' && metadata.name === configMapName;
const dropped = (field: string, { cause, fix }: Problem): Imported['dropped'][number] => ({
  field,
  why: `${cause} ${fix}`,
});

function rolloutFor(app: Application, selectors: readonly UpdaterSelector[], all: readonly KubeObject[]): Imported {
  const { data = {} } = (all.find(isSettings) ?? {}) as Partial<ConfigMap>;
  const { defaults } = settingsFrom({ flags: {}, env: {}, configMap: data });
  const { spec, refused, notes } = translate({ ...app, spec: app.spec ?? {} }, selectors, defaults);
  const { name, namespace } = app.metadata;
  const rollout = { apiVersion, kind: 'ImageRollout', metadata: { name, namespace }, spec };
  return {
    objects: spec && !spec.dryRun ? [rollout] : [],
    dropped: [
      ...refused.map((problem) => dropped(`image ${problem.name}`, problem)),
      ...notes.map((note) => dropped('a setting', note)),
    ],
  };
}

const applicationImporter: Importer = {
  group: groupOf(applications),
  kind: applications.kind,
  convert(app, all) {
    const selectors = beside<ImageUpdater>(all, imageUpdaters.kind, app).map(selectorOf);
    const imported = rolloutFor(app as unknown as Application, selectors, all);
    if (imported.objects.length + imported.dropped.length > 0) return imported;
    return { objects: [], dropped: [], passedOver: 'no annotation and no ImageUpdater names an image for it' };
  },
};

/** Applications that are given import themselves. One that is only named needs no more than its name. */
const updaterImporter: Importer = {
  group: updaterGroup,
  kind: imageUpdaters.kind,
  convert(object, all) {
    const selector = selectorOf(object as unknown as ImageUpdater);
    if (selector.fault) return { objects: [], dropped: [dropped('all', selector.fault)] };
    const apps = beside<Application>(all, applications.kind, object);
    const selectors = beside<ImageUpdater>(all, imageUpdaters.kind, object).map(selectorOf);
    const parts = selector.updater.spec.applicationRefs.map((ref): Imported => {
      const name = ref.namePattern;
      if (apps.some((app) => selector.refFor(app) === ref || app.metadata.name === name))
        return { objects: [], dropped: [] };
      const named = { metadata: { name, namespace: object.metadata.namespace }, spec: {} };
      if (isExact(ref) && selector.refFor(named) === ref) {
        const first = selectors.find((other) => other.refFor(named)?.namePattern === name);
        return first?.updater === selector.updater ? rolloutFor(named, selectors, all) : { objects: [], dropped: [] };
      }
      const why = `it applies to no Application that was given. Give those too: ${kubectl.exportUpdaterResources()}`;
      return { objects: [], dropped: [{ field: `applicationRef ${name}`, why }] };
    });
    return { objects: parts.flatMap(({ objects }) => objects), dropped: parts.flatMap((part) => part.dropped) };
  },
};

const settingsImporter: Importer = {
  group: '',
  kind: 'ConfigMap',
  convert(object) {
    if (!isSettings(object)) return { objects: [], dropped: [], passedOver: `only ${configMapName} is read` };
    const keys = Object.keys((object as ConfigMap).data ?? {}).filter((key) => !carriedKeys.includes(key));
    const why = "it is a setting of the controller, and belongs in Landfall's flags or configuration";
    return { objects: [], dropped: keys.map((field) => ({ field, why })) };
  },
};

export const imageUpdaterImporters = [applicationImporter, updaterImporter, settingsImporter];
