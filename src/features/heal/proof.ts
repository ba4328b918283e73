import { minute, second } from '../../base/duration.ts';
import { orRefusal, type Problem, type Reason, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { nameToCreate, readPullSecrets } from '../../clients/logins/pull-secrets.ts';
import { loginsFor } from '../../clients/registry/keyring.ts';
import { Lookup } from '../../clients/registry/lookup.ts';
import type { Services } from '../../clients/services.ts';
import type { Pod } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { parseReference, repositoryName } from '../../model/image/reference.ts';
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
  const secrets = await readPullSecrets(cluster, namespace, { serviceAccountName }, 'fresh');
  const logins = loginsFor(secrets.entries, reference);
  const fails = (reason: Reason, why: string, fix: string): Problem => ({
    reason,
    cause: `Pod ${name} missed its pull secret, but a new pod would fail too: ${why}`,
    fix,
  });
  const repository = repositoryName(reference);
  const create = kubectl.createPullSecret(namespace, nameToCreate(secrets), image);
  if (secrets.malformed.length > 0)
    return fails('PullDenied', `Secret ${listed(secrets.malformed)} is malformed.`, `Delete it, then: ${create}`);
  if (logins.length === 0 && !secrets.incomplete)
    return fails('PullSecretMissing', `there is no login for ${repository} in ${listed(secrets.names)}.`, create);
  const lookup = new Lookup(services.catalog, { logins: async () => logins, maxAgeMs: 5 * second });
  const answer = await orRefusal(lookup.confirmReference(reference));
  if (!(answer instanceof Refusal)) return 'works';
  // Where Landfall has no route to the registry, or may not read the secrets, the pod's node can still tell.
  if (puller && node && (secrets.incomplete || refusedWith(answer, 'RegistryUnreachable'))) {
    const round = [...secrets.names, ...logins.map(({ id }) => id)].join(' ');
    const as = { serviceAccountName, tolerations };
    const trial = puller.pull(cluster, { namespace, node, image, policy: 'Always', as, timeoutMs: 5 * minute, round });
    if ('problem' in trial) return fails(trial.problem.reason, trial.problem.cause, trial.problem.fix);
    return trial.state === 'pulled' ? 'works' : 'trying';
  }
  if (secrets.incomplete)
    return fails('Forbidden', 'for all that is known, as the secrets may not be read.', 'Grant get on secrets.');
  if (!refusedWith(answer, 'RegistryDenied'))
    return fails(answer.problem.reason, answer.problem.cause, answer.problem.fix);
  const refused = listed(logins.map(({ label }) => label));
  const fix = 'Renew that Secret, or give its account pull access.';
  return fails('PullDenied', `${repository} refuses ${refused}.`, fix);
}
