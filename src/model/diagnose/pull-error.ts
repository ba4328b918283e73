import type { Problem, Reason } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { splitHost, splitReference } from '../image/reference.ts';

export interface PullFailure {
  image: string;
  /** The kubelet's or the runtime's own words. */
  message: string;
  /** The pull secrets that the pod lists. */
  secrets: readonly string[];
  namespace: string;
}

export interface PullDiagnosis {
  problem: Problem;
  /** Trying again will not help until someone changes something. */
  permanent: boolean;
}

type PullErrorRule = [pattern: RegExp, reason: Reason, permanent: boolean, cause: string, fix: string];

const useResolve = 'Roll out a tag or digest that exists; landfall resolve prints one.';

/**
 * The kubelet tries each login and joins the errors, so the last is often a mere anonymous refusal. The attempt
 * that got furthest is the one that matters, and comes first here.
 */
const rules: PullErrorRule[] = [
  [
    /no space left on device|disk quota exceeded/,
    'ImagePullFailing',
    false,
    "the node's disk is full",
    'Free disk space on the node.',
  ],
  [/unexpected media type|octet-stream/, 'NotAManifest', true, 'that digest is a blob, not a manifest', useResolve],
  [
    /no match for platform|no matching manifest|no image found in (manifest list|image index)/,
    'PlatformMissing',
    true,
    "it has no build for the node's platform",
    'Build it for that platform, or keep the pods off that node.',
  ],
  [
    /invalid reference format|couldn't parse image/,
    'InvalidReference',
    true,
    'that is not an image reference',
    'Correct the image.',
  ],
  [
    /: not found|manifest unknown|name unknown|404 not found/,
    'TagNotFound',
    true,
    'the registry does not have it',
    useResolve,
  ],
  [
    /toomanyrequests|too many requests|rate limit|qps exceeded/,
    'RateLimited',
    false,
    'pulls are being rate-limited',
    'Wait, or give the pods a login with a higher limit.',
  ],
  [
    /x509|certificate|http response to https/,
    'RegistryUnreachable',
    true,
    "the node does not trust the registry's TLS",
    "Add the registry's CA to the node's runtime.",
  ],
  [
    /no such host|connection refused|connection reset|i\/o timeout|unreachable|deadline exceeded|\b50[0-4] [a-z]/,
    'RegistryUnreachable',
    false,
    'the node cannot reach the registry',
    'Check the registry, and the route and DNS from the node to it.',
  ],
  [
    /unauthorized|forbidden|denied|authentication required|no basic auth|insufficient_scope|authorization failed/,
    'PullDenied',
    true,
    '',
    '',
  ],
  [
    /pull policy of never/,
    'ImagePullFailing',
    true,
    'it is not on the node, and the pull policy is Never',
    'Put it on the node, or change imagePullPolicy.',
  ],
];

export function createSecretCommand(namespace: string, name: string, image: string): string {
  const server = splitHost(splitReference(image).name).host || 'docker.io';
  const login = `--docker-server=${server} --docker-username=USER --docker-password=PASSWORD`;
  return `kubectl -n ${namespace} create secret docker-registry ${name} ${login}`;
}

function refusedLogin({ image, secrets, namespace }: PullFailure): Problem {
  if (secrets.length === 0) {
    const cause = 'the registry wants a login, or has no such repository, and the pod has no pull secret';
    const fix = `Create one and list it in imagePullSecrets: ${createSecretCommand(namespace, 'registry-login', image)}`;
    return { reason: 'PullSecretMissing', cause, fix };
  }
  const cause = `the registry refused the credentials (pull secrets: ${secrets.join(', ')})`;
  const fix = `Check that ${secrets.join(' or ')} exists in ${namespace} and holds a working login for that registry.`;
  return { reason: 'PullDenied', cause, fix };
}

/** The cause is a clause, for the caller to say whose pull failed. */
export function diagnosePull(failure: PullFailure): PullDiagnosis {
  // Names may hold any word, such as "denied", so only the text around them is read.
  const words = failure.message
    .replaceAll(failure.image, '')
    .replace(/"[^"\s]*"|\S+\/\S*[^\s:]/g, '')
    .toLowerCase();
  const rule = rules.find(([pattern]) => pattern.test(words));
  if (!rule) {
    const cause = oneLine(failure.message, 300) || 'the runtime gave no cause';
    return { problem: { reason: 'ImagePullFailing', cause, fix: 'Mend what the node reported.' }, permanent: false };
  }
  const [, reason, permanent, cause, fix] = rule;
  if (reason === 'PullDenied') return { problem: refusedLogin(failure), permanent };
  const pinned = reason === 'TagNotFound' && failure.image.includes('@');
  return { problem: { reason: pinned ? 'DigestNotFound' : reason, cause, fix }, permanent };
}

const pullReasons = new Set([
  'ErrImagePull',
  'ImagePullBackOff',
  'ErrImageNeverPull',
  'InvalidImageName',
  'ImageInspectError',
  'RegistryUnavailable',
  'SignatureValidationFailed',
]);

export function isPullFailure(waitingReason: string | undefined): boolean {
  return pullReasons.has(waitingReason ?? '');
}

export function isLoginFault({ reason }: Problem): boolean {
  return reason === 'PullDenied' || reason === 'PullSecretMissing';
}
