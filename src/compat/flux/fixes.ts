import { type Reason, Refusal } from '../../base/problem.ts';

/** The shared clients' fixes name a rollout's fields. These name Flux's. */
const fixes: Partial<Record<Reason, string>> = {
  RegistryDenied: "Check the ImageRepository's spec.image. Then name a pull secret in its spec.secretRef.",
  BranchNotFound: 'Name one that it has, in spec.git.checkout.ref or in the GitRepository.',
  GitDenied:
    "Check the URL, and put a login that may push in the GitRepository's Secret. An SSH key must have no passphrase.",
  SigningFailed: 'Check the key and its passphrase in the Secret of spec.git.commit.signingKey.',
  WriteRejected:
    "Mend what the server reported. The GitRepository's login must be one that may push, and a protected branch needs another in spec.git.push.branch.",
};

/** For the work of a shared client. */
export async function withFluxFixes<T>(work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const fix = error instanceof Refusal && fixes[error.problem.reason];
    throw fix ? new Refusal({ ...error.problem, fix }, { retryAt: error.retryAt }) : error;
  }
}
