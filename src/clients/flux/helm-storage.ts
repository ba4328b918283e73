import { gunzipWithinBudget, parseJsonWithinBudget } from '../../base/costly-input.ts';
import { valueAt } from '../../base/json.ts';
import { ifEverAvailable } from '../../base/problem.ts';
import { takeTurn } from '../../base/tenant.ts';
import { type FluxDeployer, failedRelease } from '../../model/api/flux.ts';
import { readBody } from '../http/client.ts';
import type { Cluster } from '../kube/cluster.ts';
import { secretValue } from '../kube/secrets.ts';

const largestRelease = 32 * 2 ** 20;

/**
 * What a HelmRelease last tried to install, packed, from the Secret in which Helm keeps that release. Once Flux has
 * rolled back, nothing else shows it. Nothing without the right to read it.
 */
export async function attemptedRelease(cluster: Cluster, release: FluxDeployer): Promise<string | undefined> {
  const record = failedRelease(release);
  const { status } = release;
  if (!record) return undefined;
  const named = { namespace: status?.storageNamespace, name: `sh.helm.release.v1.${record.name}.v${record.version}` };
  const secret = await ifEverAvailable(cluster.secrets.get(named));
  return secret?.type === 'helm.sh/release.v1' ? secretValue(secret, 'release') : undefined;
}

/** All that Helm keeps of a packed release. `undefined` where it is broken. */
export async function recordIn(packed: string): Promise<unknown> {
  const what = "Helm's record of the release";
  const json = await readBody(gunzipWithinBudget(Buffer.from(packed, 'base64'), what), largestRelease).catch(() => '');
  await takeTurn();
  return parseJsonWithinBudget(String(json), what);
}

/** The objects of a packed release, as YAML. Empty where it is broken. */
export async function manifestIn(packed: string): Promise<string> {
  const manifest = valueAt(await recordIn(packed), ['manifest']);
  return typeof manifest === 'string' ? manifest : '';
}
