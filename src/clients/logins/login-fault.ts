import type { Problem, Reason } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { pullSecretNames } from '../../model/diagnose/workload.ts';
import { parseReference, repositoryName } from '../../model/image/reference.ts';
import { loginsFor } from '../registry/keyring.ts';
import { mendMalformed, nameToCreate, type PullIdentity, type PullSecrets } from './pull-secrets.ts';

export interface LoginFacts {
  image: string;
  namespace: string;
  identity: PullIdentity;
  secrets: PullSecrets;
  /** Whose they are, as "the pods of deployment/api". */
  pods: string;
  /** The field that a new Secret belongs in, where that is not the pods' own. */
  list?: string;
}

export interface LoginFault {
  kind: 'malformed' | 'unreadable' | 'refused' | 'missing' | 'none';
  problem: Problem;
}

/** A new Secret is of no use until it is listed where the pods take theirs from. */
function createAndList({ namespace, identity, secrets, list }: LoginFacts, create: string): string {
  const [name, account] = [nameToCreate(secrets), identity.serviceAccountName ?? 'default'];
  if (list || pullSecretNames(identity).length > 0)
    return `Add ${name} to ${list ?? 'their imagePullSecrets'}, after: ${create}`;
  const patch = secrets.names.length > 0 ? kubectl.addAccountPullSecret : kubectl.giveAccountPullSecret;
  return `${create} && ${patch(namespace, account, name)}`;
}

/** What is wrong with the pods' logins, if the registry does not serve them the image. The first that fits decides. */
export function loginFault(facts: LoginFacts): LoginFault {
  const { image, namespace, identity, secrets, pods } = facts;
  const { names, missing, malformed } = secrets;
  const reference = parseReference(image);
  const repository = repositoryName(reference);
  const create = kubectl.createPullSecret(namespace, nameToCreate(secrets), image);
  const fault = (kind: LoginFault['kind'], reason: Reason, cause: string, fix: string): LoginFault => ({
    kind,
    problem: { reason, cause, fix },
  });
  if (malformed[0]) {
    const cause = `The pull secret ${listed(malformed)} of ${pods} is malformed, which fails every pull.`;
    return fault('malformed', 'PullDenied', cause, mendMalformed(namespace, malformed[0]));
  }
  if (secrets.incomplete) {
    const cause = `The pull secrets of ${pods} may not be read, so no login for ${repository} is known to work.`;
    return fault('unreadable', 'Forbidden', cause, secrets.incomplete.fix);
  }
  const absent = `pull secret ${listed(missing)} does not exist`;
  const refused = loginsFor(secrets.entries, reference).map(({ label }) => label);
  if (refused.length > 0) {
    const cause = `${repository} refuses every login of ${pods}: ${listed(refused)}.`;
    const more = missing.length > 0 ? ` The ${absent}.` : '';
    return fault('refused', 'PullDenied', cause + more, 'Renew that Secret, or give its account pull access.');
  }
  const wants = `${repository} wants a login from ${pods}, and`;
  if (missing.length > 0) return fault('missing', 'PullSecretMissing', `${wants} the ${absent}.`, create);
  const lack =
    names.length > 0
      ? `the pull secret ${listed(names)} holds none for it`
      : `neither the template nor ServiceAccount ${identity.serviceAccountName ?? 'default'} lists a pull secret`;
  return fault('none', 'PullSecretMissing', `${wants} ${lack}.`, createAndList(facts, create));
}
