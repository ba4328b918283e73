import { minute } from '../../base/duration.ts';
import type { KubeApi } from './api.ts';
import { hasStatus } from './errors.ts';
import type { Resource } from './resource.ts';

const answers = new WeakMap<KubeApi, Map<string, { at: number; plurals: Promise<string[]> }>>();

async function pluralsOf(api: KubeApi, apiVersion: string): Promise<string[]> {
  try {
    const list = await api.json<{ resources?: { name: string }[] }>({
      verb: 'get',
      method: 'GET',
      path: `/apis/${apiVersion}`,
    });
    return list.resources?.map(({ name }) => name) ?? [];
  } catch (error) {
    if (hasStatus(error, 403, 404)) return [];
    throw error;
  }
}

/** Whether the cluster has an optional kind. A no is remembered too, for a minute, and a fault is never taken for one. */
export async function serves(api: KubeApi, { apiVersion, plural }: Resource): Promise<boolean> {
  const known = answers.get(api) ?? new Map<string, { at: number; plurals: Promise<string[]> }>();
  answers.set(api, known);
  let answer = known.get(apiVersion);
  if (!answer || Date.now() - answer.at > minute) {
    answer = { at: Date.now(), plurals: pluralsOf(api, apiVersion) };
    known.set(apiVersion, answer);
    answer.plurals.catch(() => known.delete(apiVersion));
  }
  return (await answer.plurals).includes(plural);
}
