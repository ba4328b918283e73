import type { Problem } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import { oneLine } from '../../base/text.ts';
import * as kubectl from '../commands/kubectl.ts';
import { diskFull, loginRefused, malformedSecret, type PullCause, pullCauses } from './pull-causes.ts';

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
  /** The cause only quotes the node. */
  isUnknown?: boolean;
}

function refusedLogin({ image, secrets, namespace }: PullFailure): Problem {
  if (secrets.length === 0) {
    const cause = 'the registry wants a login, or has no such repository, and the pod has no pull secret';
    const fix = `Create one and list it in imagePullSecrets: ${kubectl.createPullSecret(namespace, 'registry-login', image)}`;
    return { reason: 'PullSecretMissing', cause, fix };
  }
  const cause = `${loginRefused.cause} (pull secrets: ${secrets.join(', ')})`;
  const fix = `Check that ${secrets.map((name) => shell`${name}`).join(' or ')} exists in ${namespace} and holds a working login for that registry.`;
  return { reason: 'PullDenied', cause, fix };
}

/** A registry chooses its own words, and the patterns must stay quick on them. */
const longestMessage = 4000;
const longestQuote = 300;

/** What the kubelet and the runtimes put around every error. CRI-O also tries each image as an artifact. */
const wrappers = [
  /(Back-off pulling|Failed to pull( and unpack)?) image "[^"]*":?|(ErrImagePull|ImagePullBackOff):/gi,
  /rpc error: code = (Unknown|NotFound) desc =/g,
  /unable to pull image( or OCI artifact: pull image err)?:|; artifact err: .*?(?=; |, unable to pull|$)/g,
];

/** Names may hold any word, such as "denied", so only the text around them is read. */
function wordsOf(message: string, image: string): string {
  const isName = (word: string): boolean =>
    word === image || (/\/|[a-z0-9][.:@][a-z0-9]/i.test(word) && !/^(i\/o|text\/html)$/.test(word));
  return message
    .replace(/"[^"\s]*"|(?<=reading manifest )\S+ in |(?<=lookup )[^\s:]+/g, ' ')
    .replace(/([^\s[\](),;]+?)(?=:?(?:[\s[\](),;]|$))/g, (word) => (isName(word) ? ' ' : word))
    .toLowerCase();
}

function causeIn(message: string, image: string): { known: PullCause; cause: string } | undefined {
  const words = wordsOf(message, image);
  const known = pullCauses.find((one) => one.words.test(words));
  const detail = known?.words.exec(words)?.[1];
  return known && { known, cause: detail ? `${known.cause} (${detail})` : known.cause };
}

/** Go puts the cause of an error last, so it is the start that is cut. */
function quoted(message: string): string {
  return message.length > longestQuote ? `…${message.slice(-longestQuote)}` : message;
}

/** The cause is a clause, for the caller to say whose pull failed. */
export function diagnosePull(failure: PullFailure): PullDiagnosis {
  const { image } = failure;
  const unwrapped = wrappers.reduce(
    (text, wrapper) => text.replace(wrapper, ''),
    oneLine(failure.message, longestMessage),
  );
  // CRI-O lists what each mirror said before what the registry itself did.
  const mirrors = /\(Mirrors also failed: (.*?)\]\):/;
  const message = oneLine(unwrapped.replace(mirrors, ''), longestMessage);
  const found = causeIn(message, image);
  if (!found) {
    const cause = message ? `the node reported: ${quoted(message)}` : 'the node gave no cause';
    const fix = 'Mend what the node reported.';
    return { problem: { reason: 'ImagePullFailing', cause, fix }, permanent: false, isUnknown: true };
  }
  const { reason, fix, permanent = false } = found.known;
  const isPinned = reason === 'TagNotFound' && image.includes('@');
  const problem: Problem =
    found.known === loginRefused
      ? refusedLogin(failure)
      : { reason: isPinned ? 'DigestNotFound' : reason, cause: found.cause, fix };
  const atMirror = causeIn(mirrors.exec(unwrapped)?.[1] ?? '', image);
  if (!atMirror) return { problem, permanent };
  const cause = `${problem.cause}; and at the node's mirror, ${atMirror.cause}`;
  return { problem: { ...problem, cause }, permanent: permanent && atMirror.known.permanent === true };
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

/** For a Secret that it cannot read, the kubelet gives its error in place of a reason. */
export function isPullFailure(waitingReason = ''): boolean {
  return pullReasons.has(waitingReason) || malformedSecret.test(waitingReason);
}

export function isLoginFault({ reason }: Problem): boolean {
  return reason === 'PullDenied' || reason === 'PullSecretMissing';
}

export function isDiskFull(message: string): boolean {
  return diskFull.test(message.toLowerCase());
}
