import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { parseJson, valueAt } from '../../base/json.ts';
import { ifEverAvailable } from '../../base/problem.ts';
import { type FluxDeployer, failedRelease } from '../../model/api/flux.ts';
import type { Cluster } from '../kube/cluster.ts';
import { secretValue } from '../kube/secrets.ts';

const largestRelease = 32 * 2 ** 20;

/**
 * The objects that a HelmRelease last tried to install, from the Secret in which Helm keeps that release. Once Flux has
 * rolled back, nothing else shows them. Nothing without the right to read it.
 */
export async function attemptedManifest(cluster: Cluster, release: FluxDeployer): Promise<string | undefined> {
  const record = failedRelease(release);
  const { status } = release;
  if (!record) return undefined;
  const named = { namespace: status?.storageNamespace, name: `sh.helm.release.v1.${record.name}.v${record.version}` };
  const secret = await ifEverAvailable(cluster.secrets.get(named));
  const packed = secret?.type === 'helm.sh/release.v1' ? secretValue(secret, 'release') : undefined;
  if (!packed) return undefined;
  const unpacking = promisify(gunzip)(Buffer.from(packed, 'base64'), { maxOutputLength: largestRelease });
  const manifest = valueAt(parseJson(String(await unpacking.catch(() => ''))), ['manifest']);
  return typeof manifest === 'string' ? manifest : undefined;
}
