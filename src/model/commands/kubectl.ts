import { fingerprint } from '../../base/json.ts';
import { shell } from '../../base/shell.ts';
import { splitHost, splitReference } from '../image/reference.ts';

/** The kubectl commands that fixes name. A word in capitals is for the reader to fill in. */

type Namespace = string | undefined;

/** One pod by its name, or several by their labels. */
export type Pods = { name: string } | { selector: string };

const within = (namespace: Namespace): string[] => (namespace ? ['-n', namespace] : []);
const podWords = (pods: Pods): string[] => ('name' in pods ? [pods.name] : ['-l', pods.selector]);

export const version = (): string => 'kubectl version';
export const exportContext = (): string => 'kubectl config view --minify --flatten';
export const listKinds = (): string => 'kubectl api-resources';
export const listNodes = (): string => 'kubectl get nodes';
export const listNamespaces = (): string => 'kubectl get namespaces';
export const listClasses = (): string => 'kubectl get managedappclasses';
export const listAccounts = (namespace: string): string => shell`kubectl -n ${namespace} get serviceaccounts`;
export const listPodsWithNodes = (namespace: string): string => shell`kubectl -n ${namespace} get pods -o wide`;
export const describeQuotas = (namespace: string): string => shell`kubectl -n ${namespace} describe resourcequota`;
export const exportUpdaterResources = (): string => 'kubectl get applications,imageupdaters -o yaml';

export function listWorkloadLabels(
  namespace: Namespace,
  resources = ['deployments', 'statefulsets', 'daemonsets', 'cronjobs'],
): string {
  return shell`kubectl ${within(namespace)} get ${resources.join(',')} ${namespace ? [] : ['-A']} --show-labels`;
}

export function get(namespace: Namespace, resource: string, name?: string): string {
  return shell`kubectl ${within(namespace)} get ${resource} ${name}`;
}

/** `resource` is a kind where there is a `name`, and else `kind/name`. So it is for `edit` and `patch`. */
export function describe(namespace: Namespace, resource: string, name?: string): string {
  return shell`kubectl ${within(namespace)} describe ${resource} ${name}`;
}

export function edit(namespace: Namespace, resource: string, name?: string): string {
  return shell`kubectl ${within(namespace)} edit ${resource} ${name}`;
}

/** A list is a JSON patch, and an object a merge patch. */
export function patch(namespace: Namespace, body: object, resource: string, name?: string): string {
  const type = Array.isArray(body) ? 'json' : 'merge';
  return shell`kubectl ${within(namespace)} patch ${resource} ${name} --type ${type} -p ${JSON.stringify(body)}`;
}

export function remove(namespace: Namespace, resource: string, names: readonly string[]): string {
  return shell`kubectl ${within(namespace)} delete ${resource} ${names}`;
}

/** `null` removes an annotation. */
export function annotate(
  namespace: Namespace,
  resource: string,
  name: string,
  changes: [key: string, value: string | null][],
): string {
  const words = changes.map(([key, value]) => (value === null ? `${key}-` : `${key}=${value}`));
  return shell`kubectl ${within(namespace)} annotate ${resource} ${name} --overwrite ${words}`;
}

/** Gives an annotation a new value each time that it is run. */
export function steerApp(namespace: Namespace, name: string, key: string, removing: string[] = []): string {
  const removals = removing.map((other) => `${other}-`);
  return shell`kubectl ${within(namespace)} annotate --overwrite managedapp ${name} ${key}="$(date +%s)" ${removals}`;
}

export function describePods(namespace: Namespace, pods: Pods): string {
  return shell`kubectl ${within(namespace)} describe pod ${podWords(pods)}`;
}

export function logs(namespace: Namespace, pods: Pods, container: string, { previous = false } = {}): string {
  const options = [
    ...(previous ? ['--previous'] : []),
    ...('selector' in pods ? ['--tail=50', '--ignore-errors'] : []),
  ];
  return shell`kubectl ${within(namespace)} logs ${podWords(pods)} -c ${container} ${options}`;
}

/** Admission gives a pod its account's pull secrets only as it is made. */
export function recreatePod(namespace: Namespace, name: string): string {
  return shell`kubectl ${within(namespace)} replace --force -f ${name}.yaml`;
}

export function rollout(namespace: Namespace, verb: 'status' | 'restart' | 'resume', workload: string): string {
  return shell`kubectl ${within(namespace)} rollout ${verb} ${workload}`;
}

export function createAccount(namespace: string, name: string): string {
  return shell`kubectl -n ${namespace} create serviceaccount ${name}`;
}

export function createPullSecret(namespace: string, name: string, image: string): string {
  const server = splitHost(splitReference(image).name).host || 'docker.io';
  return shell`kubectl -n ${namespace} create secret docker-registry ${name} --docker-server=${server} --docker-username=USER --docker-password=PASSWORD`;
}

/** Replaces the account's list, so it is for one that has no pull secret. */
export function giveAccountPullSecret(namespace: string, account: string, name: string): string {
  const body = JSON.stringify({ imagePullSecrets: [{ name }] });
  return shell`kubectl -n ${namespace} patch serviceaccount ${account} -p ${body}`;
}

/** Keeps the account's list, so it is for one that has a pull secret. */
export function addAccountPullSecret(namespace: string, account: string, name: string): string {
  return patch(namespace, [{ op: 'add', path: '/imagePullSecrets/-', value: { name } }], 'serviceaccount', account);
}

export function createSecret(namespace: string, name: string, values: Record<string, string>): string {
  const literals = Object.entries(values).map(([key, value]) => `--from-literal=${key}=${value}`);
  return shell`kubectl -n ${namespace} create secret generic ${name} ${literals}`;
}

export function createFileSecret(namespace: string, name: string, key: string): string {
  return shell`kubectl -n ${namespace} create secret generic ${name} --from-file=${key}=FILE`;
}

export function createKeySecret(namespace: string, name: string, key: string | undefined): string {
  return shell`kubectl -n ${namespace} create secret generic ${name} --from-file=${key ? `${key}=cosign.pub` : 'cosign.pub'}`;
}

export interface Grant {
  /** Starts the name of the role and of its binding. */
  name: string;
  /** One, or several with commas between. */
  verb: string;
  resource: string;
  /** Limits the right to one object. */
  resourceName?: string;
  user: string;
}

/** In the whole cluster, where there is no namespace. */
export function grant(namespace: Namespace, { name: prefix, verb, resource, resourceName, user }: Grant): string {
  // Another user may have been granted the same, and `create` refuses a name that is taken.
  const name = `${prefix}-${fingerprint([user, resource, resourceName], 8)}`;
  const only = resourceName ? [`--resource-name=${resourceName}`] : [];
  const role = namespace ? 'role' : 'clusterrole';
  const create = shell`kubectl ${within(namespace)} create ${role} ${name} --verb=${verb} --resource=${resource} ${only}`;
  const bind = shell`kubectl ${within(namespace)} create ${role}binding ${name} --${role}=${name} --user=${user}`;
  return `${create} && ${bind}`;
}
