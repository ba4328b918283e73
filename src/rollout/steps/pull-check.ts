import { hour, minute, second } from '../../base/duration.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { type PullSecrets, readPullSecrets } from '../../clients/logins/pull-secrets.ts';
import { streamOfRepository } from '../../clients/openshift/image-streams.ts';
import { loginsFor } from '../../clients/registry/keyring.ts';
import { anonymous, type Login } from '../../clients/registry/login.ts';
import { Lookup } from '../../clients/registry/lookup.ts';
import type { Node } from '../../model/api/objects.ts';
import { isDown } from '../../model/diagnose/placement.ts';
import { createSecretCommand } from '../../model/diagnose/pull-error.ts';
import { nameOf, pullSecretNames, type Workload } from '../../model/diagnose/workload.ts';
import {
  joinReference,
  parseReference,
  type Reference,
  repositoryName,
  sameRepository,
  splitReference,
} from '../../model/image/reference.ts';
import { eventsOf } from '../../observe/evidence.ts';
import type { PullOutcome } from '../../ports/puller.ts';
import type { Move } from '../../ports/target.ts';
import type { Pass } from '../ports.ts';
import { streamHome } from './streams.ts';

export interface PullQuestion {
  move: Move;
  workload: Workload;
  /** Where its pods could run. */
  nodes: Node[];
  unresolved?: Problem;
}

export type PullAnswer = { can: 'yes'; login: string } | { can: 'no' | 'unknown' | 'trying'; problem: Problem };

function noLoginProblem({ move, workload }: PullQuestion, secrets: PullSecrets, logins: Login[]): Problem {
  const { namespace, template } = workload;
  const repository = repositoryName(parseReference(move.to));
  const pods = `the pods of ${nameOf(workload)}`;
  if (logins.length > 0) {
    const cause = `${repository} refuses every login of ${pods}: ${listed(logins.map(({ label }) => label))}.`;
    return { reason: 'PullDenied', cause, fix: 'Renew that Secret, or give its account pull access.' };
  }
  const create = createSecretCommand(namespace, secrets.missing[0] ?? 'registry-login', move.to);
  if (secrets.missing.length > 0) {
    const cause = `${repository} wants a login, and the pull secret ${listed(secrets.missing)} of ${pods} does not exist.`;
    return { reason: 'PullSecretMissing', cause, fix: create };
  }
  const has = secrets.names.length > 0 ? `have none for it in ${listed(secrets.names)}` : 'have no pull secret';
  const patch = `kubectl -n ${namespace} patch serviceaccount ${template.spec.serviceAccountName ?? 'default'} -p '{"imagePullSecrets":[{"name":"registry-login"}]}'`;
  const fix = secrets.names.length > 0 ? `Add a Secret to their imagePullSecrets: ${create}` : `${create} && ${patch}`;
  return { reason: 'PullSecretMissing', cause: `${repository} wants a login, and ${pods} ${has}.`, fix };
}

/** Only a pod with no pull secret shows that its node has a login. Another may have used a Secret that has since broken. */
async function pulledWithNodeLogin(pass: Pass, { namespace, pods }: Workload, reference: Reference): Promise<boolean> {
  const bare = new Set(
    pods.filter(({ spec }) => pullSecretNames(spec).length === 0).map(({ metadata }) => metadata.uid),
  );
  if (bare.size === 0) return false;
  return (await eventsOf(pass.observation.cluster, namespace, { reason: 'Pulled' })).some((event) => {
    const image = /^Successfully pulled image "([^"]+)"/.exec(event.message ?? '')?.[1] ?? '';
    const recent = pass.now - Date.parse(event.lastTimestamp ?? '') < hour;
    return recent && bare.has(event.involvedObject.uid) && sameRepository(image, reference);
  });
}

function trialNode({ workload, nodes }: PullQuestion): string | undefined {
  const usable = nodes
    .filter((node) => !isDown(node) && !node.spec.unschedulable)
    .map(({ metadata }) => metadata.name)
    .sort();
  const inUse = workload.pods.flatMap(({ spec }) => spec.nodeName ?? []).sort();
  return nodes.length === 0 ? inUse[0] : (inUse.find((name) => usable.includes(name)) ?? usable[0]);
}

function trialPull(pass: Pass, question: PullQuestion, round: string): PullOutcome | undefined {
  const { request, ports, observation } = pass;
  const { move, workload } = question;
  const node = trialNode(question);
  if (!node || request.spec.dryRun || observation.readOnly) return undefined;
  const { digest } = move.version;
  const { serviceAccountName, imagePullSecrets, tolerations } = workload.template.spec;
  return ports.puller.pull(observation.cluster, {
    namespace: workload.namespace,
    node,
    // By digest, since moving a node's tag changes running pods at their next restart.
    image: digest ? joinReference({ name: splitReference(move.to).name, digest }) : move.to,
    policy: digest ? 'Always' : 'IfNotPresent',
    as: { serviceAccountName, imagePullSecrets, tolerations },
    timeoutMs: 5 * minute,
    round,
    owner:
      workload.namespace === request.namespace && observation.cluster.api === ports.cluster.api
        ? request.owner
        : undefined,
  });
}

/** Would a new pod of the workload get the image? Landfall's own logins have no say in this. */
export async function canPull(pass: Pass, question: PullQuestion): Promise<PullAnswer> {
  const { move, workload, unresolved } = question;
  const reference = parseReference(move.to);
  const secrets = await readPullSecrets(pass.observation.cluster, workload.namespace, workload.template.spec, 'fresh');
  if (secrets.malformed.length > 0) {
    const cause = `The pull secret ${listed(secrets.malformed)} of ${nameOf(workload)} is malformed, which fails every pull.`;
    const fix = `Delete it, then: ${createSecretCommand(workload.namespace, secrets.malformed[0] ?? '', move.to)}`;
    return { can: 'no', problem: { reason: 'PullDenied', cause, fix } };
  }
  const logins = loginsFor(secrets.entries, reference);
  const { digest } = move.version;
  let outOfReach: Problem | undefined;
  if (digest) {
    // The kubelet goes without a login only when none matches, so a stale one breaks even a public image.
    const asPods = new Lookup(pass.ports.services.catalog, {
      logins: async () => (logins.length > 0 ? logins : [anonymous]),
      maxAgeMs: 2 * second,
    });
    const answer = await orRefusal(asPods.confirm(reference, digest));
    if (!(answer instanceof Refusal)) return { can: 'yes', login: asPods.loginUsed ?? anonymous.label };
    // OpenShift's own registry often has no route from outside, so a node must try it.
    if (refusedWith(answer, 'RegistryUnreachable') && (await streamOfRepository(streamHome(pass), reference)))
      outOfReach = answer.problem;
    else if (!refusedWith(answer, 'RegistryDenied')) return { can: 'no', problem: answer.problem };
    if (secrets.names.length === 0 && !secrets.incomplete && (await pulledWithNodeLogin(pass, workload, reference))) {
      return { can: 'yes', login: "the node's own login, seen in a recent pull" };
    }
  }
  const suspected = unresolved ?? noLoginProblem(question, secrets, logins);
  const trial = trialPull(pass, question, [...secrets.names, ...logins.map(({ id }) => id)].join(' '));
  if (trial?.state === 'pulled') return { can: 'yes', login: `a trial pull on ${trialNode(question)}` };
  if (trial?.state === 'pulling') {
    const cause = `Trying one pull on ${trialNode(question)}, as no known login works and nodes may have their own.`;
    return { can: 'trying', problem: { reason: 'TrialPull', cause, fix: 'Wait for the trial pull.' } };
  }
  if (trial?.state === 'failed') {
    const confirms =
      unresolved || (['PullDenied', 'PullSecretMissing'].includes(trial.problem.reason) && !secrets.incomplete);
    const cause = `${suspected.cause} A trial pull on ${trialNode(question)} failed too.`;
    return { can: 'no', problem: confirms ? { ...suspected, cause } : trial.problem };
  }
  const untried = trial?.problem.cause ?? 'No trial pull was made.';
  if (outOfReach) {
    const cause = `The pods' login was not tried, as ${reference.registry} has no route from here. ${untried}`;
    const fix = 'Nothing to do: the pods are verified after the write.';
    return { can: 'unknown', problem: { ...outOfReach, cause, fix } };
  }
  const runsIt = workload.pods.length > 0 && sameRepository(move.from, reference) && secrets.names.length === 0;
  if (secrets.incomplete && !unresolved) {
    const cause = `The pull secrets of ${nameOf(workload)} may not be read, so its pods may fail to pull. ${untried}`;
    const fix = 'Grant get on secrets and serviceaccounts.';
    return { can: 'unknown', problem: { reason: 'Forbidden', cause, fix } };
  }
  // Pods that run from that repository with no secret got it somehow.
  const cause = `${suspected.cause} ${untried}${runsIt ? ' Their nodes may have a login of their own.' : ''}`;
  return { can: runsIt && !unresolved ? 'unknown' : 'no', problem: { ...suspected, cause } };
}
