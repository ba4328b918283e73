import { minute, second } from '../../base/duration.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { loginFault } from '../../clients/logins/login-fault.ts';
import { pullSecretsToJudge } from '../../clients/logins/pull-secrets.ts';
import { loginsFor } from '../../clients/registry/keyring.ts';
import { Lookup } from '../../clients/registry/lookup.ts';
import type { Services } from '../../clients/services.ts';
import type { Pod } from '../../model/api/objects.ts';
import { parseReference } from '../../model/image/reference.ts';
import type { Puller } from '../../ports/puller.ts';

export interface ProofContext {
  cluster: Cluster;
  services: Services;
  /** Absent in a dry run, which makes no pod. */
  puller?: Puller;
}

type Proof = 'works' | 'trying' | Problem;

/** Would a new pod get the image with its ServiceAccount's secrets? Landfall's own logins have no say in this. */
export async function proveSecrets(context: ProofContext, pod: Pod, image: string): Promise<Proof> {
  const { cluster, services, puller } = context;
  const { name, namespace = '' } = pod.metadata;
  const { serviceAccountName, nodeName: node, tolerations } = pod.spec;
  const reference = parseReference(image);
  const identity = { serviceAccountName };
  const secrets = await pullSecretsToJudge(cluster, namespace, identity);
  const logins = loginsFor(secrets.entries, reference);
  const { kind, problem: suspected } = loginFault({ image, namespace, identity, secrets, pods: 'a new pod' });
  const fails = ({ reason, cause, fix }: Problem): Problem => {
    const would = kind === 'unreadable' ? 'may' : 'would';
    return { reason, cause: `Pod ${name} missed its pull secret, but a new pod ${would} fail too: ${cause}`, fix };
  };
  if (kind !== 'refused' && kind !== 'unreadable') return fails(suspected);
  const lookup = new Lookup(services.catalog, { logins: async () => logins, maxAgeMs: 5 * second });
  const answer = await orRefusal(lookup.confirmReference(reference));
  if (!(answer instanceof Refusal)) return 'works';
  // Where Landfall has no route to the registry, or may not read the secrets, the pod's node can still tell.
  if (puller && node && (secrets.incomplete || refusedWith(answer, 'RegistryUnreachable'))) {
    const round = [...secrets.names, ...logins.map(({ id }) => id)].join(' ');
    const as = { serviceAccountName, tolerations };
    const trial = puller.pull(cluster, { namespace, node, image, policy: 'Always', as, timeoutMs: 5 * minute, round });
    if ('problem' in trial) return fails(trial.problem);
    return trial.state === 'pulled' ? 'works' : 'trying';
  }
  return fails(secrets.incomplete || refusedWith(answer, 'RegistryDenied') ? suspected : answer.problem);
}
