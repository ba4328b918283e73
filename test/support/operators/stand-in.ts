import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../../../src/clients/kube/errors.ts';
import { installMissingCrds } from '../peers.ts';

/** A CRD that takes any fields. The first version is the stored one. */
export function looseCrd(group: string, kind: string, { plural = `${kind.toLowerCase()}s`, ...options } = {}) {
  const { versions = ['v1alpha1'], scope = 'Namespaced', shortNames, status = true } = options;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      ...{ group, scope, names: { kind, plural, shortNames } },
      versions: versions.map((name, position) => ({
        ...{ name, served: true, storage: position === 0, subresources: status ? { status: {} } : undefined },
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      })),
    },
  };
}

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }) {
  return [{ apiVersion, kind, name, uid, controller: true }];
}

/** Installs the CRDs, then reconciles each object of those kinds in the site's namespace until the test ends. */
export async function startStandIn(site, crds, reconcilers) {
  await installMissingCrds(site.sandbox, crds);
  const operator = { paused: false };
  let stopped = false;
  const pass = async () => {
    for (const [type, reconcile] of Object.entries(reconcilers)) {
      const { apiVersion, kind } = await site.resource(type);
      for (const object of await site.list(type)) {
        if (!operator.paused) await reconcile({ ...object, apiVersion, kind });
      }
    }
  };
  const loop = (async () => {
    for (; !stopped; await sleep(250)) {
      await pass().catch((error) => hasStatus(error, 404, 409) || console.error('A stand-in failed:', error));
    }
  })();
  site.onClose(() => {
    stopped = true;
    return loop;
  });
  return operator;
}

/** Sets the first container's image, in a pod or in a workload's template. */
export async function setFirstImage(site, kind: string, object, image: string) {
  const copy = structuredClone(object);
  const [first] = (copy.spec.template ?? copy).spec.containers;
  if (first.image === image) return;
  first.image = image;
  await site.api.replace(await site.resource(kind), copy);
}
