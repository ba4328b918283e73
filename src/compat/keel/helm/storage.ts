import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { isoTime, second } from '../../../base/duration.ts';
import { isRecord, withValue } from '../../../base/json.ts';
import { recordIn } from '../../../clients/flux/helm-storage.ts';
import type { KubeApi } from '../../../clients/kube/api.ts';
import { defineResource, secrets } from '../../../clients/kube/builtin.ts';
import { secretValue } from '../../../clients/kube/secrets.ts';
import type { KubeObject, Secret } from '../../../model/api/objects.ts';
import { type HelmRecord, nextRevision, type Update } from './release.ts';

/** Helm keeps each revision of a release in a Secret. */

/** Only their names and labels stay in memory. */
export const revisions = defineResource<KubeObject>('v1', 'Secret', {
  trim: ({ metadata: { name, namespace, uid, resourceVersion, labels } }) => ({
    metadata: { name, namespace, uid, resourceVersion, labels },
  }),
});

export const liveRevisions = {
  labelSelector: 'owner=helm,status notin (superseded,uninstalled)',
  fieldSelector: 'type=helm.sh/release.v1',
};

export const versionOf = ({ metadata }: KubeObject): number => Number(metadata.labels?.version) || 0;
export const statusOf = ({ metadata }: KubeObject): string => metadata.labels?.status ?? '';

/** `undefined` where it is broken. */
export async function unpack(secret: Secret): Promise<HelmRecord | undefined> {
  const record = await recordIn(secretValue(secret, 'release') ?? '');
  return isRecord(record) ? record : undefined;
}

async function pack(record: unknown): Promise<Secret['data']> {
  const packed = (await promisify(gzip)(JSON.stringify(record))).toString('base64');
  return { release: Buffer.from(packed).toString('base64') };
}

/** Adds a revision as an upgrade does. If Helm has taken that number meanwhile, it fails with 409 and changes nothing. */
export async function addRevision(
  api: KubeApi,
  deployed: { secret: Secret; record: HelmRecord },
  updates: readonly Update[],
  version: number,
): Promise<void> {
  const { secret, record } = deployed;
  const { namespace, labels = {} } = secret.metadata;
  const now = Date.now();
  const seconds = String(Math.floor(now / second));
  const next: Secret = {
    metadata: {
      name: `sh.helm.release.v1.${labels.name}.v${version}`,
      namespace,
      labels: { ...labels, version: String(version), modifiedAt: seconds },
    },
    type: secret.type,
    data: await pack(nextRevision(record, updates, version, isoTime(now))),
  };
  await api.create(secrets, next);
  // Should this fail, Helm takes the later of two deployed revisions.
  await api.replace(secrets, {
    ...secret,
    metadata: { ...secret.metadata, labels: { ...labels, status: 'superseded', modifiedAt: seconds } },
    data: await pack(withValue(record, ['info', 'status'], 'superseded')),
  });
}
