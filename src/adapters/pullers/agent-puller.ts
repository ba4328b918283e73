import { getOrCreate } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import type { Signals } from '../../base/signals.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import type { Informer } from '../../clients/kube/informer.ts';
import { readPullSecrets } from '../../clients/logins/pull-secrets.ts';
import { loginsFor } from '../../clients/registry/keyring.ts';
import type { NodeImageSet } from '../../model/api/node-image-set.ts';
import { formatReference, parseReference } from '../../model/image/reference.ts';
import type { Ended, Puller, PullTask } from '../../ports/puller.ts';
import { AgentLink, type LinkSettings } from './agent-link.ts';
import { PullPods } from './pod-puller.ts';
import { failedPull, runtimeDown, timedOut } from './problems.ts';
import { PullRuns } from './runs.ts';

export interface AgentPullerSettings extends LinkSettings {
  signals: Signals;
  sets: Informer<NodeImageSet>;
  /** The administrator's list. `*` is every namespace. */
  namespaces: readonly string[];
}

/** `undefined` leaves the task to a pod. */
async function askAgent(
  link: AgentLink,
  cluster: Cluster,
  task: PullTask,
  signal: AbortSignal,
): Promise<Ended | undefined> {
  const { namespace, digest, policy, sandbox } = task;
  const secrets = await readPullSecrets(cluster, namespace, task.as, 'fresh');
  if (secrets.incomplete || secrets.malformed.length > 0) return undefined;
  const reference = parseReference(task.image);
  const credentials = await Promise.all(loginsFor(secrets.entries, reference).map((login) => login.credential()));
  const request = {
    ...{ namespace, digest, policy, sandbox },
    // In full, as CRI-O has its own ideas of short names.
    image: formatReference({ ...reference, tag: reference.digest ? undefined : (reference.tag ?? 'latest') }),
    timeoutSeconds: Math.ceil(task.timeoutMs / second),
    batch: fingerprint([namespace, task.batch]),
  };
  const logins = credentials.flatMap((login) => (login ? { username: login.username, password: login.password } : []));
  const result = await link.ask(request, logins, signal);
  if (!result) return undefined;
  const { state, imageId = '', message = '' } = result;
  if (state === 'Pulled') return { state: 'pulled', imageId };
  if (state === 'TimedOut') return timedOut(task);
  if (state === 'RuntimeDown') return runtimeDown(task, message);
  const outcome = failedPull(task, message, secrets.names);
  // The kubelet may have a login that the runtime lacks, and some registries answer 404 to a stranger.
  const mayNeedLogin = ['PullDenied', 'PullSecretMissing', 'TagNotFound', 'DigestNotFound'];
  return outcome.state === 'failed' && mayNeedLogin.includes(outcome.problem.reason) ? undefined : outcome;
}

/** Pulls through each node's agent, and with a pod wherever the agent cannot. */
export function agentPuller(settings: AgentPullerSettings): Puller {
  const { api, sets, namespaces, signals } = settings;
  const links = new Map<string, AgentLink>();
  const linkTo = (node: string): AgentLink =>
    getOrCreate(links, node, () => new AgentLink(settings, () => sets.store.get(node)));
  sets.onChange((_before, after, { metadata: { name } }) => {
    links.get(name)?.changed();
    if (!after) links.delete(name);
  });
  // Withdraws what an earlier controller asked for and did not live to see.
  for (const { metadata, spec } of sets.store.all()) if (spec.tasks) void linkTo(metadata.name).write();
  const pods = new PullPods();
  return new PullRuns(signals, async (cluster, task, signal) => {
    const isServed = cluster.api === api && (namespaces.includes('*') || namespaces.includes(task.namespace));
    // A task in no batch is preflight's question whether a pod could pull, which only a pod can answer.
    const link = isServed && task.batch && sets.store.get(task.node) ? linkTo(task.node) : undefined;
    const answer = link?.hasAgent ? await askAgent(link, cluster, task, signal) : undefined;
    return answer ?? pods.run(cluster.api, task, signal);
  });
}
