import { hour, minute, second } from '../../base/duration.ts';
import { orRefusal, type Problem, Refusal } from '../../base/problem.ts';
import { type LoginFault, loginFault } from '../../clients/logins/login-fault.ts';
import { type PullSecrets, pullSecretsToJudge } from '../../clients/logins/pull-secrets.ts';
import { streamOfRepository } from '../../clients/openshift/image-streams.ts';
import { loginsFor } from '../../clients/registry/keyring.ts';
import { anonymous, type Login } from '../../clients/registry/login.ts';
import { Lookup } from '../../clients/registry/lookup.ts';
import { isWaived } from '../../model/api/waivers.ts';
import { isDown } from '../../model/diagnose/placement.ts';
import { isLoginFault } from '../../model/diagnose/pull-error.ts';
import { needsNoPull } from '../../model/diagnose/pull-evidence.ts';
import { nameOf, pullSecretNames, type Workload } from '../../model/diagnose/workload.ts';
import {
  joinReference,
  parseReference,
  type Reference,
  sameRepository,
  shortDigests,
  splitReference,
} from '../../model/image/reference.ts';
import { eventsOf } from '../../observe/evidence.ts';
import type { PullOutcome } from '../../ports/puller.ts';
import type { Move } from '../../ports/target.ts';
import type { Pass } from '../ports.ts';
import { neverPulls, noPullNeeded, type PullAnswer, type PullQuestion, withoutTrial } from './pull-answers.ts';
import { streamHome } from './streams.ts';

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
  if (!node || request.spec.dryRun || observation.readOnly || isWaived(request.spec, 'Pull')) return undefined;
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

/** What the registry says to the pods' logins, where that is no clear yes. */
interface Doubt {
  /** `inCluster` is OpenShift's own registry, which often has no route from outside. */
  doubt: 'refused' | 'outOfReach' | 'inCluster';
  problem: Problem;
}

/** Asks the registry as the pods would. A refusal settles nothing, as the kubelet goes on to the node's own logins. */
async function askAsPods(pass: Pass, { spec, to }: Move, digest: string, logins: Login[]): Promise<PullAnswer | Doubt> {
  const reference = parseReference(to);
  // The kubelet goes without a login only when none matches, so a stale one breaks even a public image.
  const tried = logins.length > 0 ? logins : [anonymous];
  const asPods = new Lookup(pass.ports.services.catalog, { logins: async () => tried, maxAgeMs: 2 * second });
  const answer = await orRefusal(asPods.confirm(reference, digest));
  if (!(answer instanceof Refusal)) return { can: 'yes', login: asPods.loginUsed ?? anonymous.label };
  const { problem } = answer;
  if (problem.reason === 'RegistryDenied') return { doubt: 'refused', problem };
  if (problem.reason === 'RegistryUnreachable' && (await streamOfRepository(streamHome(pass), reference)))
    return { doubt: 'inCluster', problem };
  // Some registries hide what a login may not read, and some limit or fail only the requests that have none.
  const own = pass.lookup({ ...spec, isFresh: true });
  if ((await orRefusal(own.confirm(reference, digest))) instanceof Refusal) return { can: 'no', problem };
  const shared = tried.find(({ label }) => label === own.loginUsed);
  if (shared) return { can: 'yes', login: shared.label };
  return { doubt: problem.reason === 'DigestNotFound' ? 'refused' : 'outOfReach', problem };
}

function faultOf({ move, workload }: PullQuestion, secrets: PullSecrets): LoginFault {
  const { namespace, template } = workload;
  const pods = `the pods of ${nameOf(workload)}`;
  return loginFault({ image: move.to, namespace, identity: template.spec, secrets, pods });
}

function answerFromTrial(
  pass: Pass,
  question: PullQuestion,
  secrets: PullSecrets,
  trial: PullOutcome | undefined,
  asked?: Doubt,
): PullAnswer {
  const { unresolved } = question;
  const suspected = unresolved ?? faultOf(question, secrets).problem;
  const node = trialNode(question);
  if (trial?.state === 'pulled') return { can: 'yes', login: `a trial pull on ${node}` };
  if (trial?.state === 'pulling') {
    const cause = `Trying one pull on ${node}, as no known login works and nodes may have their own.`;
    return { can: 'trying', problem: { reason: 'TrialPull', cause, fix: 'Wait for the trial pull.' } };
  }
  if (trial?.state === 'failed') {
    const confirms = unresolved || (isLoginFault(trial.problem) && !secrets.incomplete);
    const cause = `${suspected.cause} A trial pull on ${node} failed too.`;
    return { can: 'no', problem: confirms ? { ...suspected, cause } : trial.problem };
  }
  const untried = trial?.problem.cause ?? 'No trial pull was made.';
  const { spec } = pass.request;
  const noTrial = { untried, isDryRun: spec.dryRun, isWaived: isWaived(spec, 'Pull') };
  if (!asked || asked.doubt === 'refused') return withoutTrial(question, secrets, { ...noTrial, suspected });
  const unanswered = {
    ...asked.problem,
    cause: `The pods' login could not be tried from here. ${asked.problem.cause}`,
  };
  if (asked.doubt === 'outOfReach')
    return withoutTrial(question, secrets, { ...noTrial, suspected: unanswered, isOutOfReach: true });
  const fix = 'Nothing to do: the pods are verified after the write.';
  return { can: 'unknown', problem: { ...unanswered, cause: `${unanswered.cause} ${untried}`, fix } };
}

/** Has a node try the image, as only it knows its own logins, mirrors and routes. */
function askNode(pass: Pass, question: PullQuestion, secrets: PullSecrets, asked?: Doubt): PullAnswer {
  const logins = loginsFor(secrets.entries, parseReference(question.move.to));
  const trial = trialPull(pass, question, [...secrets.names, ...logins.map(({ id }) => id)].join(' '));
  const leftPod = trial && 'leftPod' in trial ? trial.leftPod : undefined;
  return { ...answerFromTrial(pass, question, secrets, trial, asked), leftPod };
}

/** Follows the kubelet's order: the pods' Secrets, then the node's own logins, and none only where none matches. */
async function tryLogins(pass: Pass, question: PullQuestion): Promise<PullAnswer> {
  const { move, workload } = question;
  const [reference, { digest }] = [parseReference(move.to), move.version];
  const secrets = await pullSecretsToJudge(pass.observation.cluster, workload.namespace, workload.template.spec);
  if (secrets.malformed.length > 0) return { can: 'no', problem: faultOf(question, secrets).problem };
  if (!digest) return askNode(pass, question, secrets);
  const answer = await askAsPods(pass, move, digest, loginsFor(secrets.entries, reference));
  if ('can' in answer) return answer;
  if (secrets.names.length === 0 && !secrets.incomplete && (await pulledWithNodeLogin(pass, workload, reference)))
    return { can: 'yes', login: "the node's own login, seen in a recent pull" };
  return askNode(pass, question, secrets, answer);
}

/** Would a new pod of the workload get the image? Landfall's own logins have no say in this. */
export async function canPull(pass: Pass, question: PullQuestion): Promise<PullAnswer> {
  const { move, workload, slot, nodes } = question;
  if (move.version.digest && neverPulls(slot)) {
    const cause = `Container ${slot.name} of ${nameOf(workload)} has the pull policy Never, so its nodes must hold ${shortDigests(move.to)}.`;
    const fix = 'Unless they do, pre-pull it with --pre-pull eligible or prePull.nodes, or change imagePullPolicy.';
    return { can: 'unknown', problem: { reason: 'ImagePullFailing', cause, fix } };
  }
  const answer = await tryLogins(pass, question);
  if (answer.can !== 'no' || !isLoginFault(answer.problem) || !needsNoPull(move.to, question, nodes)) return answer;
  const cause = `${answer.problem.cause} ${noPullNeeded}`;
  return { ...answer, can: 'unknown', problem: { ...answer.problem, cause } };
}
