import { parseJson, valueAt } from '../../base/json.ts';
import { messageOf, type Problem, Refusal } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { groupOf, qualifiedName, type Resource } from './resource.ts';

export interface ApiCall {
  verb: string;
  resource?: Resource;
  namespace?: string;
  subresource?: string;
  /** Of the one object that is asked for. */
  name?: string;
}

/** The API server's refusal. `status` is 0 when it did not answer. */
export class ApiError extends Refusal {
  constructor(
    readonly status: number,
    /** The server's own words. */
    readonly detail: string,
    problem: Problem,
  ) {
    super(problem, { retryAt: [0, 401, 409, 410, 429].includes(status) || status >= 500 ? 0 : undefined });
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Gives `undefined` where the API server answers with one of these statuses. */
export function unlessStatus<T>(work: Promise<T>, ...statuses: number[]): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  });
}

/** A fault on the way to the API server says nothing of the work in hand, which is tried again. */
export function isPassingFault(error: unknown): boolean {
  return error instanceof ApiError && error.retryAt !== undefined;
}

function checkCluster(storedIn: string | undefined): string {
  if (storedIn) return `Check the server in ${storedIn}, and that it can be reached from where Landfall runs.`;
  return `Check that ${kubectl.version()} works with the same --kubeconfig and --context.`;
}

export function unreachable(server: string, error: unknown, storedIn?: string): ApiError {
  const cause = `The API server at ${server} cannot be reached: ${sentence(messageOf(error))}`;
  return new ApiError(0, messageOf(error), { reason: 'ClusterUnreachable', cause, fix: checkCluster(storedIn) });
}

/** Whom RBAC refused, from the server's words. */
export function deniedUser(detail: string): string {
  // The server quotes the name as Go does, so `CORP\jane` has its backslash doubled.
  const user = parseJson(/User ("(?:[^"\\]|\\.)+") cannot/.exec(detail)?.[1] ?? '');
  return typeof user === 'string' ? user : 'USER';
}

function grant({ verb, resource, namespace, subresource, name: object }: ApiCall, detail: string): string {
  if (!resource) return 'Ask an administrator for that right.';
  const name = ['landfall', verb, resource.plural, subresource].filter(Boolean).join('-');
  const granted = `${qualifiedName(resource)}${subresource ? `/${subresource}` : ''}`;
  const user = deniedUser(detail);
  const scope = resource.namespaced ? namespace : undefined;
  // One pull secret is no reason to open all the others.
  const resourceName = resource.plural === 'secrets' ? object : undefined;
  return `Grant the right: ${kubectl.grant(scope, { name, verb, resource: granted, resourceName, user })}`;
}

function problemFor(status: number, detail: string, call: ApiCall, storedIn: string | undefined): Problem {
  const cause = sentence(detail);
  const { verb, resource } = call;
  // A right for the anonymous user would be one for everybody.
  if (storedIn && (status === 401 || (status === 403 && deniedUser(detail) === 'system:anonymous'))) {
    const fault = status === 401 ? 'refused the login in' : 'got no login from';
    const fix = `Put a token of that cluster that has not expired, such as a ServiceAccount's, into the kubeconfig in ${storedIn}.`;
    return { reason: 'ClusterUnreachable', cause: `The API server ${fault} ${storedIn}.`, fix };
  }
  if (status === 401) {
    const fix = 'Log in again, so that kubectl works with this context.';
    return { reason: 'ClusterUnreachable', cause: 'The API server refused the login.', fix };
  }
  // Admission answers 403 too, and no role mends that.
  const isRead = ['get', 'list', 'watch'].includes(verb);
  if (status === 403 && (isRead || /\bcannot [a-z]+ resource\b/.test(detail))) {
    const where = storedIn ? `In the cluster of ${storedIn}: ` : '';
    return { reason: 'Forbidden', cause, fix: `${where}${grant(call, detail)}` };
  }
  if (status === 404 && resource && (isRead || /could not find the requested|page not found/.test(detail))) {
    const missing = `The cluster does not serve ${qualifiedName(resource)}.`;
    if (groupOf(resource) === 'landfall.dev') {
      return { reason: 'NotInstalled', cause: missing, fix: landfall.installCrds() };
    }
    return { reason: 'UnknownKind', cause: missing, fix: `See the kinds that it serves: ${kubectl.listKinds()}` };
  }
  if (status >= 500 || status === 429 || status === 410 || status < 400) {
    return {
      reason: 'ClusterUnreachable',
      cause: `The API server answered ${status}: ${cause}`,
      fix: checkCluster(storedIn),
    };
  }
  if (isRead) return { reason: 'InvalidArgument', cause, fix: 'Correct the name or selector.' };
  const fix = 'Mend what the API server reported, then try again.';
  return { reason: 'WriteRejected', cause: `The API server refused the write: ${cause}`, fix };
}

/** `body` is a Status object, or whatever a proxy sent instead. */
export function apiError(status: number, body: unknown, call: ApiCall, storedIn?: string): ApiError {
  const message = valueAt(body, ['message']) ?? body;
  const detail = typeof message === 'string' && message !== '' ? message : `status ${status}`;
  return new ApiError(status, detail, problemFor(status, detail, call, storedIn));
}
