import { minute } from '../../base/duration.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { missingIn } from '../../base/programs.ts';
import { oneLine, sentence } from '../../base/text.ts';
import * as tools from '../../model/commands/tools.ts';
import { rateLimited } from './rate-limit.ts';
import { type GitUrl, withoutLogins } from './url.ts';

export interface GitErrorContext {
  url: GitUrl;
  /** Such as `Secret shop/git`. Absent: a person's own, or none. */
  credentialsFrom?: string;
  isPerson: boolean;
  pushing?: boolean;
}

const noise =
  /^(hint:|To |Done$|@@@|error: failed to push some refs|Please make sure you have|and the repository exists|fatal: Could not read from remote|Warning: Permanently added)/;

export function scrub(text: string, secrets: readonly string[]): string {
  return secrets.reduce((left, secret) => left.replaceAll(secret, '***'), withoutLogins(text));
}

/** What git and the server said, without git's advice. */
export function wordsOf(stderr: string): string {
  const lines = stderr
    .split(/[\r\n]+/)
    .filter((line) => !noise.test(line))
    .map((line) => line.replace(/^(remote:\s*)?((fatal|error):\s*)?/, '').trim());
  return sentence(oneLine([...new Set(lines.filter(Boolean))].join(' '), 400) || 'git ended without a word');
}

function hostKeyProblem({ url, credentialsFrom, isPerson }: GitErrorContext, stderr: string): Problem {
  const changed = /HAS CHANGED|has changed/.test(stderr);
  const scan = tools.scanHostKey(url.host ?? 'HOST', url.port);
  const where =
    isPerson && !credentialsFrom ? '~/.ssh/known_hosts' : `the knownHosts of ${credentialsFrom ?? 'git.secretRef'}`;
  const cause = `The SSH host key of ${url.host} ${changed ? 'differs from the known one' : 'is not known'}, so Landfall did not log in.`;
  const fix = `Check the key that \`${scan}\` prints against the one that the server's owner publishes, then put it in ${where}.`;
  return { reason: 'HostKeyUnknown', cause, fix };
}

function deniedProblem({ url, credentialsFrom, isPerson, pushing }: GitErrorContext, stderr: string): Problem {
  const ownLogin = isPerson ? 'your Git login' : 'a visitor with no login';
  const login = credentialsFrom ? `the login in ${credentialsFrom}` : ownLogin;
  const access = pushing ? 'write' : 'read';
  const ownFix = `Get \`${tools.tryGit(pushing ? 'push' : 'ls-remote', url.shown)}\` to work without a prompt.`;
  const keys = url.transport === 'ssh' ? 'an sshPrivateKey with no passphrase' : 'a username and password';
  return {
    reason: pushing ? 'WriteRejected' : 'GitDenied',
    cause:
      url.transport === 'file'
        ? `${url.shown} is no Git repository that Landfall can ${access}: ${wordsOf(stderr)}`
        : `${url.shown} does not let ${login} ${access}${pushing ? '' : ', or does not exist'}: ${wordsOf(stderr)}`,
    fix:
      isPerson && !credentialsFrom
        ? ownFix
        : `Check the URL, and put ${keys} that may ${access} in ${credentialsFrom ?? 'a Secret that git.secretRef names'}.`,
  };
}

function noPushOptions(url: GitUrl): Problem {
  const cause = `${url.shown} does not take push options, so nothing was pushed.`;
  const fix = `Drop --git-push-option, or git.pushOptions. Or turn them on in the repository on the server: ${tools.allowPushOptions()}`;
  return { reason: 'WriteRejected', cause, fix };
}

const denied =
  /Authentication failed|could not read (Username|Password)|returned error: 40[134]|HTTP 40[13]|Permission (to .* )?denied|access denied|not (allowed|authorized)|unauthorized|repository .*not found|Cannot find repository|could not be found|does not appear to be a git repository|marked as read.only|does not have write|dubious ownership/i;

export const isRedirected = (stderr: string): boolean => /returned error: 30[1278]/.test(stderr);

/** For a talk with the server that broke off. `retryAt` is set where it may work later, or may have taken effect. */
export function failureOf(stderr: string, context: GitErrorContext): Refusal {
  const { url, credentialsFrom, isPerson } = context;
  const missing = missingIn(stderr);
  if (missing) return missing;
  if (/Host key verification failed/.test(stderr)) return new Refusal(hostKeyProblem(context, stderr));
  if (/the receiving end does not support push options/.test(stderr)) return new Refusal(noPushOptions(url));
  if (/returned error: 429|HTTP 429|^remote: .*\brate limit/im.test(stderr))
    return rateLimited(`${url.shown} limits how often it is asked: ${wordsOf(stderr)}`, Date.now() + minute);
  if (denied.test(stderr)) return new Refusal(deniedProblem(context, stderr));
  const unreachable = (fix: string): Problem => ({
    reason: 'GitUnreachable',
    cause: `${url.shown} cannot be reached: ${wordsOf(stderr)}`,
    fix,
  });
  if (isRedirected(stderr))
    return new Refusal(unreachable('It redirects, and not to a repository. Use the final URL, and check the login.'));
  if (/certificate|CAfile/i.test(stderr)) {
    const where =
      isPerson && !credentialsFrom ? "git's http.sslCAInfo" : `the ca.crt of ${credentialsFrom ?? 'git.secretRef'}`;
    return new Refusal(unreachable(`For a private CA, give its certificate in ${where}.`));
  }
  return new Refusal(unreachable('Check the URL, the server and the network.'), { retryAt: 0 });
}
